"""Recognises layer normalisation and GELU in their decomposed forms."""

import math

from graphsink import ops
from graphsink.ir import Node, Value, dims, dtypes
from graphsink.ops.reductions import Reduce
from graphsink.passes.matching import either_order, operands, scalar_of, scaled
from graphsink.passes.rewrite import rule


def _is_near(number: float, expected: float) -> bool:
    """Equal up to float32's rounding of a constant."""
    return math.isclose(number, expected, rel_tol=3e-7)


def _mean_of(value: Value) -> tuple[Value, tuple[int, ...]] | None:
    total, factor = scaled(value)
    if isinstance(total.op, Reduce) and total.op.combine == "add":
        [x] = total.inputs
        count = dims.product(x.shape[axis] for axis in total.op.axes)
        if isinstance(count, int) and _is_near(factor * count, 1):
            return x, total.op.axes
    return None


def _normalized(offset: Value, deviation: Value) -> Value | None:
    if not (pair := operands(offset, "sub")) or not (root := operands(deviation, "sqrt")):
        return None
    x, centre = pair
    if not (mean := _mean_of(centre)) or mean[0] is not x:
        return None
    for variance, epsilon in either_order(root[0], "add"):
        spread = _mean_of(variance)
        if not spread or scalar_of(epsilon) is None or epsilon.rank > x.rank:
            continue
        if spread[1] == mean[1] and operands(spread[0], "mul") == (offset, offset):
            return ops.normalize(x, mean[1], scalar_of(epsilon))
    return None


@rule("div", "mul")
def layer_norm(node: Node, a: Value, b: Value) -> Value | None:
    """(x - mean) / sqrt(variance + epsilon). Multiplies by a reciprocal, so rounding changes."""
    if operands(node.output, "div"):
        return _normalized(a, b)
    for offset, scale in either_order(node.output, "mul"):
        match operands(scale, "div"):
            case (one, deviation) if scalar_of(one) == 1 and one.rank <= offset.rank:
                return _normalized(offset, deviation)
    return None


def _one_plus(value: Value, name: str) -> Value | None:
    """The `u` of `1 + name(u)`."""
    for one, call in either_order(value, "add"):
        if scalar_of(one) == 1 and (argument := operands(call, name)):
            return argument[0]
    return None


@rule("mul")
def gelu(node: Node, a: Value, b: Value) -> Value | None:
    """0.5 * x * (1 + erf(x / sqrt 2)) or (1 + tanh u), however grouped. Rounding changes."""
    if node.output.dtype != dtypes.FLOAT32:
        return None
    for outer, inner in either_order(node.output, "mul"):
        factors = [outer, *operands(inner, "mul")]
        others = [factor for factor in factors if scalar_of(factor) != 0.5]
        if (len(factors), len(others)) != (3, 2):
            continue
        for x, gate in (others, others[::-1]):
            if u := _one_plus(gate, "tanh"):
                u, factor = scaled(u)
                return ops.broadcast(x * ops.sigmoid(u * (2 * factor)), node.output.shape)
            u = _one_plus(gate, "erf")
            if u and scaled(u)[0] is x and _is_near(scaled(u)[1], math.sqrt(0.5)):
                return ops.broadcast(ops.gelu(x), node.output.shape)
    return None


RULES = [layer_norm, gelu]
