"""Operators that make tensors, and those that rearrange elements by position."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from graphsink import ops
from graphsink.frontends.torch.registry import operator
from graphsink.frontends.torch.tensors import converted
from graphsink.ir import Dim, Operand, Type, Value, dims, dtypes
from graphsink.ops.composites import slicing
from graphsink.ops.composites.gathering import positions


def with_axis(x: Value) -> Value:
    """torch lets axis 0 and axis -1 name the one element of a scalar."""
    return x if x.rank else ops.reshape(x, (1,))


def _from_start(position: Dim, length: Dim) -> Dim:
    return position - dims.minimum(dims.maximum(position, -1), 0) * length


def _first(start: Dim | None, length: Dim) -> Dim:
    return dims.minimum(dims.maximum(_from_start(start or 0, length), 0), length)


@operator("alias", "clone", "detach", "lift_fresh_copy", "_to_copy", moves=True)
@operator("prims.convert_element_type", moves=True)
def same(x: Value, dtype: Any = None) -> Value:
    return x


@operator("copy.default", moves=True)
def copy(x: Value, source: Operand, non_blocking: bool) -> Value:
    return ops.broadcast(converted(source, x.dtype), x.shape)


@operator("view.default", "squeeze", "unsqueeze", moves=True)
def view(x: Value, *shape: Any, out: Type) -> Value:
    return ops.reshape(x, out.shape)


@operator("expand", moves=True)
def expand(x: Value, shape: Any, *, out: Type) -> Value:
    return ops.broadcast(x, out.shape)


operator("permute", moves=True)(ops.transpose)


@operator("full.default", "full_like", "fill.Scalar", moves=True)
def full(like: Any, fill: Operand, *, out: Type) -> Value:
    return ops.broadcast(converted(fill, out.dtype), out.shape)


@operator("empty.memory_format", "empty_permuted", "empty_strided")
def empty(*layout: Any, out: Type) -> Value:
    return ops.full(out.shape, 0, out.dtype)


@operator("scalar_tensor")
def scalar_tensor(number: Operand, *, out: Type) -> Value:
    return converted(number, out.dtype)


@operator("arange.start_step")
def arange(start: Operand, end: Operand, step: Operand, *, out: Type) -> Value:
    wide = dtypes.FLOAT64 if dtypes.is_float(out.dtype) else dtypes.INT64
    return ops.cast(ops.iota(out.shape[0]), wide) * converted(step, wide) + converted(start, wide)


@operator("slice.Tensor", moves=True)
def slice_(x: Value, axis: int, start: Dim | None, end: Any, step: Dim, *, out: Type) -> Value:
    return ops.slice_axis(x, axis, _first(start, x.shape[axis]), out.shape[axis], step)


@operator("select.int", moves=True)
def select(x: Value, axis: int, position: Dim) -> Value:
    return ops.select(x, axis, _from_start(position, x.shape[axis]))


@operator("split_with_sizes", moves=True)
def split(x: Value, lengths: Sequence[Dim], axis: int) -> list[Value]:
    starts = itertools.accumulate(lengths, initial=0)
    return [ops.slice_axis(x, axis, *part) for part in zip(starts, lengths, strict=False)]


@operator("slice_scatter", moves=True)
def slice_scatter(
    x: Value, part: Value, axis: int, start: Dim | None, end: Any, step: Dim
) -> Value:
    axis, part = ops.axis_of(axis, x.rank), ops.cast(part, x.dtype)
    length, count = x.shape[axis], part.shape[axis]
    first = _first(start, length)
    if step == 1:
        rest = ops.slice_axis(x, axis, first + count, length - first - count)
        return ops.concat([ops.slice_axis(x, axis, 0, first), part, rest], axis)
    offset = positions(x.shape, axis) - first
    hit = (offset >= 0) & (offset < count * step) & ops.equal(ops.remainder(offset, step), 0)
    spread = slicing.repeat(part, axis, step, each=True)
    return ops.where(hit, ops.pad_axis(spread, axis, first, length - first - count * step), x)


@operator("cat.default", moves=True)
def concatenate(parts: Sequence[Value], axis: int, *, out: Type) -> Value:
    kept = [ops.cast(part, out.dtype) for part in parts if part.shape != (0,)]  # fits any rank
    return ops.concat(kept, axis) if kept else ops.full(out.shape, 0, out.dtype)


@operator("flip", moves=True)
def flip(x: Value, axes: Sequence[int]) -> Value:
    for axis in axes if x.rank else ():
        x = ops.flip(x, axis)
    return x


@operator("repeat", moves=True)
def repeat(x: Value, counts: Sequence[Dim]) -> Value:
    x = ops.with_rank(x, len(counts))
    for axis, count in enumerate(counts):
        x = slicing.repeat(x, axis, count, each=False)
    return x


@operator("constant_pad_nd", moves=True)
def pad(x: Value, widths: Sequence[Dim], fill: Operand) -> Value:
    pairs = list(zip(widths[::2], widths[1::2], strict=True))[::-1]
    return ops.pad(x, [(0, 0)] * (x.rank - len(pairs)) + pairs, converted(fill, x.dtype))


@operator("unfold", moves=True)
def unfold(x: Value, axis: int, length: int, step: int, *, out: Type) -> Value:
    if not x.rank or not length:
        return ops.broadcast(x, out.shape) if length else ops.full(out.shape, 0, x.dtype)
    return ops.windows(x, axis, length, step)


@operator("diagonal.default", moves=True)
def diagonal(x: Value, offset: int, first: int, second: int, *, out: Type) -> Value:
    pair = ops.axes_of((first, second), x.rank)
    x = ops.transpose(x, (*(axis for axis in range(x.rank) if axis not in pair), *pair))
    *leading, rows, columns = x.shape
    start = offset if offset >= 0 else -offset * columns
    flat = ops.reshape(x, (*leading, rows * columns))
    return ops.slice_axis(flat, -1, start, out.shape[-1], columns + 1)
