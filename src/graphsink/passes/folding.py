"""Constant folding."""

from graphsink import ops
from graphsink.ir import Node, Op, Value, dims, dtypes
from graphsink.ops.sources import Constant, Dims
from graphsink.ops.static import FREELY_FOLDED, fold
from graphsink.ops.views import Broadcast
from graphsink.passes.rewrite import rule


@rule(Op)
def fold_constants(node: Node, *inputs: Value) -> Value | None:
    """Computes a node whose inputs are all known, unless that would make the file much larger."""
    if isinstance(node.op, Constant | Dims):
        return None
    if not all(isinstance(value.op, Constant | Dims) for value in inputs):
        return None
    if isinstance(node.op, Broadcast) and not dims.at_most(node.output.size, FREELY_FOLDED):
        return None
    array = fold(node, [value.op.reference() for value in inputs])
    if array is None or (array.dtype == object and node.output.dtype != dtypes.INT64):
        return None
    return ops.constant(array)


RULES = [fold_constants]
