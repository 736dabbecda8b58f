"""Small questions that rules ask about values."""

from collections.abc import Iterator
from typing import Any

from graphsink.ir import Array, Value, dtypes
from graphsink.ops.elementwise import Elementwise
from graphsink.ops.sources import Constant


def operands(value: Value, name: str) -> tuple[Value, ...]:
    """The operands of `value` if it is the elementwise function `name`, else none."""
    return value.inputs if value.op == Elementwise(name) else ()


def either_order(value: Value, name: str) -> Iterator[tuple[Value, ...]]:
    """The operands of a commutative function, both ways round."""
    if pair := operands(value, name):
        yield from (pair, pair[::-1])


def array_of(value: Value) -> Array | None:
    return value.op.array if isinstance(value.op, Constant) else None


def scalar_of(value: Value) -> Any:
    """The number in a constant of one element, else None."""
    return value.op.array.item() if isinstance(value.op, Constant) and value.size == 1 else None


def scaled(value: Value) -> tuple[Value, float]:
    """`value` as another value of its shape times a number, which may be 1."""
    if value.dtype not in dtypes.FLOATS:
        return value, 1
    for x, factor in either_order(value, "mul"):
        if scalar_of(factor) is not None and x.shape == value.shape:
            return x, scalar_of(factor)
    if (pair := operands(value, "div")) and scalar_of(pair[1]) and pair[0].shape == value.shape:
        return pair[0], 1 / scalar_of(pair[1])
    return value, 1
