"""Constant folding."""

from graphsink import ops
from graphsink.ir import Node, Op, Value, dims, dtypes
from graphsink.ops.compound import Compound
from graphsink.ops.elementwise import Cast, Elementwise
from graphsink.ops.quantized import QuantizedArray, QuantizedConstant, quantized_of
from graphsink.ops.reductions import Cumulative, Reduce
from graphsink.ops.sources import Constant, Dims
from graphsink.ops.static import FREELY_FOLDED, budget_of, fold
from graphsink.ops.views import Broadcast, Reshape, Slice, Transpose
from graphsink.options import Options
from graphsink.passes.rewrite import Rule, rule

CORRECTLY_ROUNDED_COST = 10  # of division and square root; the costlier functions approximate


def _viewed(weights: QuantizedArray, op: Op) -> QuantizedArray | None:
    """A view or a widening of quantised weights, if it is quantised too."""
    match op:
        case Transpose():
            return weights.transposed(op.perm)
        case Reshape() if not op.symbols:
            return weights.reshaped(op.shape) or weights.rearranged(op.reference)
        case Slice(start=int(), count=int(), step=1) if op.count:
            return weights.sliced(op.axis, op.start, op.count)
        case Slice() if op.count and not op.symbols:
            return weights.rearranged(op.reference)
        case Cast(dtypes.FLOAT32) if weights.scale.dtype == dtypes.FLOAT32:
            return weights
    return None


@rule(Op)
def fold_constants(node: Node, *inputs: Value) -> Value | None:
    """Computes a node whose inputs are all known, unless that would make the file much larger."""
    if isinstance(node.op, Constant | Dims):
        return None
    if not all(isinstance(value.op, Constant | Dims) for value in inputs):
        return None
    if inputs and (whole := quantized_of(inputs[0])) and (moved := _viewed(whole, node.op)):
        return QuantizedConstant(moved, node.output.dtype)()
    if isinstance(node.op, Broadcast) and not dims.at_most(node.output.size, FREELY_FOLDED):
        return None
    array = fold(node, [value.op.reference() for value in inputs], budget_of(node))
    if array is None or (array.dtype == object and node.output.dtype != dtypes.INT64):
        return None
    return ops.constant(array)


@rule(Op)
def fold_exactly(node: Node, *inputs: Value) -> Value | None:
    """Folds only what a kernel would round alike: another build may have to compute it in one."""
    op = node.op
    approximates = isinstance(op, Elementwise) and op.function.cost > CORRECTLY_ROUNDED_COST
    rounds = approximates or isinstance(op, Reduce | Cumulative | Compound)
    if rounds and node.output.dtype in dtypes.FLOATS:
        return None
    return fold_constants.replace(node, *inputs)


def rules_for(options: Options) -> list[Rule]:
    if "constant_folding" in options.optimizations_off:
        return []
    return [fold_exactly if options.batch_invariant else fold_constants]
