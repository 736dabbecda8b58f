"""Local clean-ups of views, casts and arithmetic. None loses NaN, infinity or the sign of zero."""

import math

import numpy as np

from graphsink import ops
from graphsink.ir import Array, Node, Value, dtypes
from graphsink.ops.elementwise import Cast, Pointwise
from graphsink.ops.sources import Constant
from graphsink.ops.views import Broadcast, Reshape, Transpose
from graphsink.passes.matching import scalar_of
from graphsink.passes.rewrite import rule


@rule(Reshape)
def merge_reshapes(node: Node, x: Value) -> Value | None:
    """Only the last shape counts. Exact."""
    return ops.reshape(x.inputs[0], node.output.shape) if isinstance(x.op, Reshape) else None


@rule(Transpose)
def merge_transposes(node: Node, x: Value) -> Value | None:
    """Two permutations compose into one. Exact."""
    if isinstance(x.op, Transpose) and isinstance(node.op, Transpose):
        return ops.transpose(x.inputs[0], [x.op.perm[axis] for axis in node.op.perm])
    return None


@rule(Cast)
def merge_casts(node: Node, x: Value) -> Value | None:
    """A cast that loses nothing can be skipped by the next one. Exact."""
    if not isinstance(x.op, Cast):
        return None
    source, target = x.inputs[0], node.output.dtype
    narrow = dtypes.arithmetic_type(source.dtype) != source.dtype
    same_kind = dtypes.is_float(source.dtype) == dtypes.is_float(x.dtype)
    if narrow or (same_kind and x.dtype in (*dtypes.FLOATS, *dtypes.INTEGERS)):
        if source.dtype == target and (narrow or np.can_cast(source.dtype, x.dtype)):
            return source
        direct = not narrow and dtypes.arithmetic_type(target) == target
        if direct and np.can_cast(source.dtype, x.dtype):
            return ops.cast(source, target)
    return None


def _without_repeats(array: Array) -> Array:
    bits = array.view(f"u{array.itemsize}")
    for axis, length in enumerate(array.shape):
        ahead = (slice(None),) * axis
        first = (*ahead, slice(1))
        # The second slice settles nearly every case cheaply.
        if length > 1 and all((bits[(*ahead, slice(n))] == bits[first]).all() for n in (2, None)):
            array, bits = array[first], bits[first]
    return array


def _compact(x: Value) -> Value:
    if isinstance(x.op, Constant) and (array := _without_repeats(x.op.array)).shape != x.shape:
        return ops.constant(array)
    if isinstance(x.op, Broadcast):
        pairs = zip(x.inputs[0].shape, x.shape, strict=True)
        if all(have in (1, want) for have, want in pairs):
            return x.inputs[0]
    return x


@rule(Pointwise)
def broadcast_last(node: Node, *inputs: Value) -> Value | None:
    """Computes each distinct element once, and repeats the result. Exact."""
    compact = tuple(map(_compact, inputs))
    if compact == inputs or node.output.size == 0:
        return None
    return ops.broadcast(node.op(*compact), node.output.shape)


def _leaves_alone(name: str, number: float, x: Value) -> bool:
    if dtypes.is_float(x.dtype) and name in ("add", "sub"):  # -0.0 + 0.0 is 0.0
        return number == 0 and (math.copysign(1, number) < 0) == (name == "add")
    if name == "and":
        return x.dtype == dtypes.BOOL and bool(number)
    return number == (1 if name in ("mul", "div", "pow") else 0)


@rule("add", "sub", "mul", "div", "pow", "and", "or")
def drop_identity(node: Node, a: Value, b: Value) -> Value | None:
    """x * 1, x - 0 and their like are x. Exact."""
    name = vars(node.op)["name"]
    for x, other in [(a, b)] if name in ("sub", "div", "pow") else [(a, b), (b, a)]:
        if (number := scalar_of(other)) is not None and _leaves_alone(name, number, x):
            return ops.broadcast(x, node.output.shape)
    return None


@rule("where")
def settle_where(node: Node, condition: Value, chosen: Value, otherwise: Value) -> Value | None:
    """A constant condition picks one operand. Exact."""
    if (flag := scalar_of(condition)) is None:
        return None
    return ops.broadcast(chosen if flag else otherwise, node.output.shape)


@rule("div")
def multiply_by_reciprocal(node: Node, x: Value, divisor: Value) -> Value | None:
    """The reciprocal of a power of two needs no rounding. Exact."""
    number = scalar_of(divisor)
    power_of_two = isinstance(number, float) and abs(math.frexp(number)[0]) == 0.5
    return x * (1 / divisor) if power_of_two and 1e-30 < abs(number) < 1e30 else None


@rule("pow")
def expand_power(node: Node, x: Value, exponent: Value) -> Value | None:
    """Small constant powers are products or roots. May round twice."""
    number = scalar_of(exponent)
    x = ops.broadcast(x, node.output.shape) if number is not None else x
    if number in (2, 3, 4):
        square = x * x
        return square if number == 2 else square * (x if number == 3 else square)
    if dtypes.is_float(x.dtype) and number in (0.5, -0.5, -1):
        root = ops.where(ops.equal(x, -math.inf), math.inf, ops.absolute(ops.sqrt(x)))
        return root if number == 0.5 else 1 / (x if number == -1 else root)
    return None


RULES = [
    merge_reshapes,
    merge_transposes,
    merge_casts,
    broadcast_last,
    drop_identity,
    settle_where,
    multiply_by_reciprocal,
    expand_power,
]
