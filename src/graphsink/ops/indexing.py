"""Primitives that pick each element from one of several places: pad, concat, take, scatter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.errors import ModelError
from graphsink.ir import Array, Dim, Op, Operand, Requirement, Type, Value, dims, dtypes
from graphsink.ops.elementwise import FUNCTIONS, as_value, cast, elementwise, full, widen
from graphsink.ops.sources import require
from graphsink.ops.views import axis_of, broadcast, replaced, reshape, slice_axis


@dataclass(frozen=True)
class Pad(Op):
    """Surrounds the first input with the second, a scalar. `widths` are (before, after) pairs."""

    widths: tuple[tuple[Any, Any], ...]

    def infer(self, x: Value, fill: Value) -> Type:
        pairs = zip(x.shape, self.widths, strict=True)
        return Type(x.dtype, tuple(before + dim + after for dim, (before, after) in pairs))

    def reference(self, x: Array, fill: Array) -> Array:
        pairs = list(zip(x.shape, self.widths, strict=True))
        result = np.full([before + dim + after for dim, (before, after) in pairs], fill, x.dtype)
        result[tuple(slice(before, before + dim) for dim, (before, _) in pairs)] = x
        return result


@dataclass(frozen=True)
class Concat(Op):
    axis: int

    def infer(self, *parts: Value) -> Type:
        length = sum(part.shape[self.axis] for part in parts)
        return Type(parts[0].dtype, replaced(parts[0].shape, self.axis, length))

    def reference(self, *parts: Array) -> Array:
        return np.concatenate(parts, self.axis)


@dataclass(frozen=True)
class Take(Op):
    """Replaces `axis` by the axes of the second input: int64 positions, known to be in range."""

    axis: int

    def infer(self, x: Value, positions: Value) -> Type:
        return Type(x.dtype, (*x.shape[: self.axis], *positions.shape, *x.shape[self.axis + 1 :]))

    def requirements(self, x: Value, positions: Value) -> list[Requirement]:
        margin = dims.maximum(x.shape[self.axis] - 1, -positions.size)
        return [Requirement(margin, "cannot take elements from an empty axis")]

    def reference(self, x: Array, positions: Array) -> Array:
        return np.asarray(np.take(x, positions, self.axis), x.dtype)


@dataclass(frozen=True)
class Scatter(Op):
    """A copy of matrix `x` in which row `rows[i]` takes `updates[i]`, in order of `i`.

    `combine` names the elementwise function that joins old and new; None overwrites.
    """

    combine: str | None

    def infer(self, x: Value, rows: Value, updates: Value) -> Type:
        return x.type

    def requirements(self, x: Value, rows: Value, updates: Value) -> list[Requirement]:
        margin = dims.maximum(x.shape[0] - 1, -rows.size)
        return [Requirement(margin, "cannot put elements into an empty axis")]

    def reference(self, x: Array, rows: Array, updates: Array) -> Array:
        result = x.copy()
        if self.combine:
            FUNCTIONS[self.combine].reference.at(result, rows, updates)  # type: ignore[attr-defined]
        else:
            result[rows] = updates
        return result


def expect_shape(x: Value, shape: Sequence[Dim], what: str = "an operand") -> Value:
    """`x` with the dims of `shape` in its type. If they differ in value, that is an error."""
    pairs = list(zip(x.shape, shape, strict=False))
    if x.rank != len(shape) or any(isinstance(a - b, int) and a != b for a, b in pairs):
        raise ModelError(f"{what} has shape {list(x.shape)}, but must have {list(shape)}")
    for have, want in pairs:
        x = require(x, Requirement.equal(have, want, what + " has a dim of {}, but must have {}"))
    for axis, (_, want) in enumerate(pairs):
        x = slice_axis(x, axis, 0, want)
    return x


def pad(x: Value, widths: Sequence[tuple[Dim, Dim]], fill: Operand = 0) -> Value:
    """A negative width crops."""
    if len(widths) != x.rank:
        raise ModelError(f"{len(widths)} pairs of pads do not fit rank {x.rank}")
    grown = tuple((dims.maximum(before, 0), dims.maximum(after, 0)) for before, after in widths)
    shape = [before + dim + after for dim, (before, after) in zip(x.shape, widths, strict=True)]
    if any(pair != (0, 0) for pair in grown):
        scalar = reshape(as_value(fill, x.dtype), ())
        padded = Pad(grown)(x, scalar)
        x = full(padded.shape, scalar, x.dtype) if x.size == 0 else padded
    for axis, ((before, _), (kept, _)) in enumerate(zip(widths, grown, strict=True)):
        x = slice_axis(x, axis, kept - before, shape[axis])
    return x


def pad_axis(x: Value, axis: int, before: Dim, after: Dim, fill: Operand = 0) -> Value:
    axis = axis_of(axis, x.rank)
    return pad(x, [(before, after) if a == axis else (0, 0) for a in range(x.rank)], fill)


def concat(parts: Sequence[Value], axis: int) -> Value:
    first = parts[0]
    axis = axis_of(axis, first.rank)
    if any(part.rank != first.rank for part in parts):
        raise ModelError(f"cannot join {' and '.join(str(list(part.shape)) for part in parts)}")
    # Equal dims may have different formulas. The result takes the simplest.
    columns = zip(*(part.shape for part in parts), strict=True)
    shape = tuple(min(c, key=lambda d: (dims.complexity(d), dims.sort_key(d))) for c in columns)
    fitted = [
        expect_shape(as_value(part, first.dtype), replaced(shape, axis, part.shape[axis]), "a part")
        for part in parts
    ]
    fitted = [part for part in fitted if part.shape[axis] != 0] or fitted[:1]
    return Concat(axis)(*fitted) if len(fitted) > 1 else fitted[0]


def wrap_index(index: Value, length: Operand) -> Value:
    """`index` as an int64 position: a negative one counts from the end, one outside is an error."""
    if not dtypes.is_integer(index.dtype):
        raise ModelError(f"indices must be integers, not {index.dtype}")
    return elementwise("wrap_index", cast(index, dtypes.INT64), length)


def take(x: Value, index: Value, axis: int = 0) -> Value:
    """NumPy's `take`. The index is checked."""
    axis = axis_of(axis, x.rank)
    return Take(axis)(x, wrap_index(index, x.shape[axis]))


def scatter(x: Value, index: Value, updates: Value, combine: str | None = None) -> Value:
    """`x` with `x[index] = updates`, along axis 0. The index is checked; `updates` broadcasts."""
    width = dims.product(x.shape[1:])
    rows = reshape(wrap_index(index, x.shape[0]), (index.size,))
    updates = broadcast(as_value(updates, x.dtype), (*index.shape, *x.shape[1:]))
    matrix, updates = reshape(x, (x.shape[0], width)), reshape(updates, (index.size, width))
    if combine:
        matrix, updates = widen(matrix), widen(updates)
    return reshape(cast(Scatter(combine)(matrix, rows, updates), x.dtype), x.shape)
