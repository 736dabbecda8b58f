"""Recognises attention: two matrix products around a softmax, with any elementwise scoring."""

from dataclasses import replace

from graphsink import ops
from graphsink.ir import Graph, Node, Parameter, Type, Value, dims, dtypes
from graphsink.ir.graph import ancestors
from graphsink.ops.compound import Softmax
from graphsink.ops.elementwise import Pointwise
from graphsink.ops.products import Attention, MatMul
from graphsink.ops.views import Reshape, Transpose
from graphsink.passes.matching import either_order, operands, scalar_of, scaled
from graphsink.passes.rewrite import rule

LONGEST_SCORING = 16
MASKED = -1e38  # no finite product of sane size lifts such a score to a weight above 0
FEWEST_SKIPPING_ROWS = 48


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


def _visible(logits: Value, inputs: dict[Value, Value]) -> Value | None:
    """Which keys a mask leaves, if it is the last step of the scoring. `inputs` has the extras."""
    if sum(extra.size != 1 for extra in inputs) > 1:
        return None  # another mask may hide all that this one leaves, and then the rest counts
    for _, mask in either_order(logits, "add"):
        if mask in inputs:
            return ~(inputs[mask] <= MASKED)  # NaN is no mask
    match operands(logits, "where"):
        case (test, a, b) if test in inputs:
            for fill, kept in (a, ~inputs[test]), (b, inputs[test]):
                if (number := scalar_of(inputs.get(fill, fill))) is not None and number <= MASKED:
                    return kept
    return None


@rule(Attention)
def skip_masked_keys(node: Node, q: Value, kt: Value, v: Value, *extras: Value) -> Value | None:
    """Finds each row's span in a mask that varies by row, once for all layers. Exact."""
    op, (rows, keys) = node.op, (q.shape[-2], kt.shape[-1])
    assert isinstance(op, Attention)
    if op.spans or dims.at_most(rows, FEWEST_SKIPPING_ROWS):
        return None
    [logits] = op.score.outputs
    visible = _visible(logits, dict(zip(op.score.inputs[1:], extras, strict=True)))
    if visible is None or visible.shape[-2:] != (rows, keys):
        return None
    places = ops.cast(ops.iota(keys), dtypes.INT32)
    first = ops.reduce(ops.where(visible, places, dims.LARGEST_DIM), "min", [-1])
    last = ops.reduce(ops.where(visible, places, -1), "max", [-1])
    first, end = (ops.cast(x, dtypes.INT64) for x in (first, last + 1))
    # A row that sees no key weighs them all alike.
    spans = ops.concat([ops.where(last < 0, 0, first), ops.where(last < 0, keys, end)], -1)
    return replace(op, spans="hints")(q, kt, v, ops.with_rank(spans, q.rank), *extras)


RULES = [attention, skip_masked_keys]
