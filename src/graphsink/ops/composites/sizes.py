"""Reads sizes out of shape tensors, so that as few as possible are left to run time."""

from __future__ import annotations

from fractions import Fraction

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Dim, DType, Value, dims, dtypes
from graphsink.ops.elementwise import Cast, Elementwise, Pointwise
from graphsink.ops.indexing import Concat
from graphsink.ops.static import NotKnownError
from graphsink.ops.views import Reshape, Slice

DEEPEST_SEARCH = 12  # nodes; shape arithmetic is shallow, and the search branches
FINEST_FRACTION = 256

Ratio = tuple[Dim, int]


def scalars(x: Value) -> list[Value]:
    """The elements of a short tensor. Some may be known at build time while others are not."""
    if not isinstance(x.size, int):
        raise NotKnownError("the number of dims must be known at build time", x)
    return [_element(x, position, DEEPEST_SEARCH) for position in range(x.size)]


def integers(x: Value) -> list[Value]:
    """`scalars` as int64."""
    if not dtypes.is_integer(x.dtype):
        raise ModelError(f"sizes and positions must be integers, not {x.dtype}")
    return [ops.cast(item, dtypes.INT64) for item in scalars(x)]


def sizes(x: Value, low: int = 0, high: Dim = dims.LARGEST_DIM) -> list[Dim]:
    """The elements as dims. Those that are computed at run time must lie in [low, high]."""
    return [ops.to_dim(item, low, high) for item in integers(x)]


def known_dim(x: Value) -> Dim | None:
    """An integer scalar as a dim, unless it is computed at run time."""
    return None if ops.known_or_none(x) is None else ops.to_dim(x)


def to_integer(x: Value) -> Value:
    """A float scalar truncated to int64. Simple fractions of open dims stay symbolic."""
    return _exact(ops.cast(x, dtypes.INT64))


def count_steps(first: Value, end: Value, step: Value) -> Value:
    """`len(range(first, end, step))` for int64 scalars, in a form that folds on open dims."""
    sign = ops.clamp(step, -1, 1)
    return (ops.maximum((end - first) * sign, 0) + (step * sign - 1)) / (step * sign)


def progression(
    start: Value, limit: Value, delta: Value, *, computing: DType, counting: DType
) -> Value:
    """A range. The number of steps of a float range is a quotient in the type `counting`."""
    dtype = start.dtype
    if any(part.size != 1 or part.dtype != dtype for part in (start, limit, delta)):
        raise ModelError("start, limit and delta must be scalars of one type")
    start, limit, delta = (ops.cast(scalars(part)[0], computing) for part in (start, limit, delta))
    if ops.known_or_none(delta) == 0:
        raise ModelError("delta must not be 0")
    if dtypes.is_float(dtype):
        steps = ops.cast(limit - start, counting) / ops.cast(delta, counting)
        count = ops.maximum(to_integer(ops.ceil(steps)), 0)
    else:
        count = count_steps(*(ops.cast(part, dtypes.INT64) for part in (start, limit, delta)))
    return ops.cast(start + ops.cast(ops.iota(ops.to_dim(count)), computing) * delta, dtype)


def _element(x: Value, position: int, depth: int) -> Value:
    op = x.op
    if depth and ops.known_or_none(x) is None:
        if isinstance(op, Reshape) and x.inputs[0].size == x.size:
            return _element(x.inputs[0], position, depth - 1)
        if x.rank == 1 and all(isinstance(part.size, int) for part in x.inputs):
            if isinstance(op, Slice) and not op.symbols:
                return _element(x.inputs[0], op.start + position * op.step, depth - 1)
            for part in x.inputs if isinstance(op, Concat) else ():
                if position < (length := dims.fixed(part.size)):
                    return _element(part, position, depth - 1)
                position -= length
        if isinstance(op, Pointwise) and all(part.size in (1, x.size) for part in x.inputs):
            parts = (_element(p, 0 if p.size == 1 else position, depth - 1) for p in x.inputs)
            return _exact(op(*parts))
    return ops.select(ops.reshape(x, (x.size,)), 0, position)


def _exact(x: Value) -> Value:
    """Turns a cast of float arithmetic on open dims back into a dim."""
    if isinstance(x.op, Cast) and x.dtype in (dtypes.INT32, dtypes.INT64):
        source = x.inputs[0]
        if source.dtype in dtypes.FLOATS and (ratio := _ratio(source, DEEPEST_SEARCH)):
            return ops.cast(ops.constant(ratio[0], dtypes.INT64) / ratio[1], x.dtype)
    return x


def _ratio(x: Value, depth: int) -> Ratio | None:
    """A scalar as a numerator and a denominator, if floats compute it without a rounding error.

    That holds for dims well below 2**24. An inexact quotient still has the right floor and ceiling.
    """
    if (array := ops.known_or_none(x)) is not None:
        if array.dtype.kind != "f":
            return (array.item(), 1) if array.dtype.kind in "iO" else None
        if not abs(array.item()) < 2**24:
            return None
        fraction = Fraction(array.item())
        simple = fraction.denominator <= FINEST_FRACTION
        return (fraction.numerator, fraction.denominator) if simple else None
    if not (depth and x.dtype in dtypes.FLOATS and isinstance(x.op, Cast | Elementwise)):
        return None
    operands = [ratio for part in x.inputs if (ratio := _ratio(part, depth - 1))]
    if len(operands) < len(x.inputs):
        return None
    match x.op.name if isinstance(x.op, Elementwise) else "cast", operands:
        case "cast", [only]:
            return only
        case "floor", [(a, b)]:
            return a // b, 1
        case "ceil", [(a, b)]:
            return dims.ceil_div(a, b), 1
        case _, [(_, b), (_, d)] if (b * d).bit_count() > 1:
            return None  # an operand has been rounded
        case "add", [(a, b), (c, d)]:
            return a * d + c * b, b * d
        case "sub", [(a, b), (c, d)]:
            return a * d - c * b, b * d
        case "mul", [(a, b), (c, d)]:
            return a * c, b * d
        case "div", [(a, b), (int(c), d)] if c > 0:
            return a * d, b * c
    return None
