"""Recognises attention: two matrix products around a softmax, with any elementwise scoring."""

from graphsink import ops
from graphsink.ir import Graph, Node, Parameter, Type, Value, dtypes
from graphsink.ir.graph import ancestors
from graphsink.ops.compound import Softmax
from graphsink.ops.elementwise import Pointwise
from graphsink.ops.products import Attention, MatMul
from graphsink.ops.views import Reshape, Transpose
from graphsink.passes.matching import operands, scalar_of, scaled
from graphsink.passes.rewrite import rule

LONGEST_SCORING = 16


def _regroups_batch(value: Value) -> bool:
    return isinstance(value.op, Reshape) and value.shape[-2:] == value.inputs[0].shape[-2:]


def _is_scoring(value: Value) -> bool:
    return isinstance(value.op, Pointwise) or _regroups_batch(value)


def _without_nan_guard(weights: Value) -> Value:
    """The `p` of `where(is_nan(p), 0, p)`, or else `weights`."""
    match operands(weights, "where"):
        case (test, zero, p) if scalar_of(zero) == 0 and p.shape == weights.shape:
            negated = operands(test, "not")
            if negated and operands(negated[0], "equal") == (p, p) and p.uses <= 2:
                return p
    return weights


def _find_product(logits: Value) -> Value | None:
    """The nearest matrix product that `logits` follows element by element."""
    pending = [logits]
    for value in pending:
        if isinstance(value.op, MatMul):
            return value
        if len(pending) < LONGEST_SCORING and _is_scoring(value):
            pending += [x for x in value.inputs if x.size == value.size]
    return None


def _unscaled(x: Value) -> tuple[Value, float]:
    """Takes a constant factor off an operand, so that the kernel can read it where it lies."""
    if isinstance(x.op, Transpose | Reshape):
        inner, factor = _unscaled(x.inputs[0])
        return (x.op(inner), factor) if factor != 1 else (x, 1)
    inner, factor = scaled(x)
    return (inner, factor) if 1e-4 < abs(factor) < 1e4 else (x, 1)


def _scoring(product: Value, logits: Value, scores: Value) -> tuple[Value, dict[Value, Value]]:
    """Rebuilds `logits` on `scores`. Also gives the other values read, with their parameters."""
    copies, extras = {product: scores}, dict[Value, Value]()
    for node in ancestors([logits], since=product.node.serial):
        if _is_scoring(node.outputs[0]) and any(x in copies for x in node.inputs):
            x, factor = scaled(node.output)
            if x in copies and 1e-30 < abs(factor) < 1e30:
                copies[node.output] = copies[x] * factor
                continue
            for x in node.inputs:
                if x not in copies and x not in extras:
                    extras[x] = Parameter("extra", x.type)()
            copies[node.output] = node.op(*(copies.get(x) or extras[x] for x in node.inputs))
    return copies[logits], extras


@rule(MatMul)
def attention(node: Node, weights: Value, v: Value) -> Value | None:
    """Scales move onto the scores and the softmax divides last, so rounding changes."""
    guarded = weights.inputs[0] if _regroups_batch(weights) else weights
    p = _without_nan_guard(guarded)
    if p.op != Softmax(p.rank - 1) or p.dtype != dtypes.FLOAT32 or guarded.uses > 1:
        return None
    product = _find_product(p.inputs[0])
    if product is None or product.dtype != p.dtype or product.shape[-2:] != p.shape[-2:]:
        return None
    if (batch := weights.shape[:-2]) != node.output.shape[:-2]:
        return None
    (q, q_factor), (kt, k_factor) = map(_unscaled, product.inputs)

    def regroup(x: Value) -> Value:
        x = ops.broadcast(x, (*product.shape[:-2], *x.shape[-2:]))
        return ops.reshape(x, (*batch, *x.shape[-2:]))

    scores = Parameter("scores", Type(p.dtype, weights.shape))()
    raw = scores if q_factor * k_factor == 1 else scores * (q_factor * k_factor)
    logits, extras = _scoring(product, p.inputs[0], ops.reshape(raw, product.shape))
    score = Graph((scores, *extras.values()), (ops.reshape(logits, weights.shape),))
    return Attention(score, zero_nan=p is not guarded)(regroup(q), regroup(kt), v, *extras)


RULES = [attention]
