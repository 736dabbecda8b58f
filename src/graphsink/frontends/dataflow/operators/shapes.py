"""Operators that make tensors, read their shapes, or rearrange, join and pad them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.dataflow.nodes import Unreadable
from graphsink.frontends.dataflow.operators.arithmetic import one_axis
from graphsink.frontends.dataflow.registry import operator
from graphsink.ir import Array, Dim, DType, Requirement, Value, dims, dtypes
from graphsink.ops import control
from graphsink.ops.composites import reshaping, selection
from graphsink.ops.composites.attributes import check_choice
from graphsink.ops.composites.sizes import progression, sizes

Declared = Sequence[int] | None  # a shape attribute; -1 is an open dim


def fixed(shape: Sequence[Dim], what: str) -> list[int]:
    if dims.symbols(*shape):
        raise UnsupportedError(f"{what} must be known at build time, but is {list(shape)}")
    return [*map(dims.fixed, shape)]


@operator("Const")
def const(*, value: Array | Unreadable, dtype: Any = None) -> Value | Unreadable:
    if isinstance(value, Unreadable):
        return value
    if not isinstance(value, np.ndarray):
        raise ModelError("its value must be a tensor")
    if dtype is not None and value.dtype != dtype:
        raise ModelError(f"its dtype is {dtype}, but its value is {value.dtype}")
    if value.size > 1 and not any(value.strides):  # one number, which must not be stored many times
        return ops.broadcast(ops.constant(value.flat[0]), value.shape)
    return ops.constant(value)


@operator("Placeholder")
def placeholder(*, dtype: DType, shape: Declared = None) -> Value:
    raise ModelError("nothing can feed it")  # an input of its graph is never built by this table


@operator("PlaceholderWithDefault")
def default_value(x: Value, *, dtype: DType, shape: Declared = None) -> Value:
    return ensure_shape(ops.as_value(x, dtype), shape=shape)


@operator("Identity", "Snapshot", "StopGradient")
def identity(x: Value) -> Value:
    return x


@operator("PreventGradient")
def prevent_gradient(x: Value, *, message: str = "") -> Value:
    return x


@operator("IdentityN")
def identities(*inputs: Value) -> list[Value]:
    return list(inputs)


@operator("EnsureShape")
def ensure_shape(x: Value, *, shape: Declared) -> Value:
    if shape is None:
        return x
    pairs = zip(shape, x.shape, strict=True)
    return ops.expect_shape(x, [own if size < 0 else size for size, own in pairs], "the input")


@operator("CheckNumerics")
def check_numerics(x: Value, *, message: str) -> Value:
    finite = ops.reduce(ops.absolute(x) < math.inf, "min", range(x.rank), keep=False)
    return control.guard(x, finite, f"{message}: the tensor holds NaN or infinity")


@operator("Shape")
def shape_of(x: Value, *, out_type: DType = dtypes.INT32) -> Value:
    return ops.cast(ops.constant(x.shape, dtypes.INT64), out_type)


@operator("ShapeN")
def shapes_of(*inputs: Value, out_type: DType = dtypes.INT32) -> list[Value]:
    return [shape_of(x, out_type=out_type) for x in inputs]


@operator("Size")
def size_of(x: Value, *, out_type: DType = dtypes.INT32) -> Value:
    return ops.cast(ops.constant(x.size), out_type)


@operator("Rank")
def rank_of(x: Value) -> Value:
    return ops.constant(x.rank, dtypes.INT32)


@operator("Fill")
def fill(shape: Value, value: Value) -> Value:
    return ops.broadcast(ops.reshape(value, ()), sizes(shape))


operator("ZerosLike")(lambda x: ops.full(x.shape, 0, x.dtype))
operator("OnesLike")(lambda x: ops.full(x.shape, 1, x.dtype))
operator("BroadcastTo")(lambda x, shape: ops.broadcast(x, sizes(shape)))


@operator("Range")
def range_(start: Value, limit: Value, delta: Value) -> Value:
    """Counts in the range's own type. In float64, there are 4 float32 steps of 0.1 up to 0.3."""
    wide = dtypes.arithmetic_type(start.dtype)
    return progression(start, limit, delta, computing=wide, counting=wide)


operator("Reshape")(lambda x, shape: reshaping.reshape(x, shape, allowzero=1))
operator("Tile")(reshaping.tile)


@operator("Squeeze")
def squeeze(x: Value, *, squeeze_dims: Sequence[int] = ()) -> Value:
    axes = sorted({ops.axis_of(axis, x.rank) for axis in squeeze_dims})
    return reshaping.squeeze(x, axes=axes or None)


@operator("ExpandDims")
def expand_dims(x: Value, axis: Value) -> Value:
    return ops.unsqueeze(x, one_axis(axis, x.rank + 1))


@operator("Transpose")
def transpose(x: Value, perm: Value) -> Value:
    return ops.transpose(x, ops.known_numbers(perm, "the permutation"))


@operator("ReverseV2")
def reverse(x: Value, axes: Value) -> Value:
    for axis in ops.axes_of(ops.known_numbers(axes, "the axes"), x.rank):
        x = ops.flip(x, axis)
    return x


@operator("ConcatV2")
def concat(*inputs: Value) -> Value:
    *parts, axis = inputs
    return ops.concat(parts, one_axis(axis, parts[0].rank))


@operator("Pack")
def pack(*parts: Value, axis: int = 0) -> Value:
    return selection.stack(parts, axis)


@operator("Unpack")
def unpack(x: Value, *, num: int, axis: int = 0) -> list[Value]:
    length = x.shape[ops.axis_of(axis, x.rank)]
    x = ops.require(x, Requirement.equal(length, num, "the axis has {} elements, not {}"))
    return [ops.select(x, axis, position) for position in range(num)]


@operator("Split")
def split_evenly(axis: Value, x: Value, *, num_split: int) -> list[Value]:
    if num_split < 1:
        raise ModelError("num_split must be positive")
    return reshaping.split(x, axis=one_axis(axis, x.rank), slots=num_split)


@operator("SplitV")
def split(x: Value, lengths: Value, axis: Value, *, num_split: int) -> list[Value]:
    along, given = one_axis(axis, x.rank), sizes(lengths)
    rest = x.shape[along] - sum(length for length in given if length != -1)
    parts = [rest if length == -1 else length for length in given]
    return reshaping.split(x, axis=along, slots=num_split, split=parts)


def _pairs(widths: Value, count: int) -> list[tuple[Dim, Dim]]:
    flat = sizes(ops.expect_shape(widths, (count, 2), "the table of pads"))
    if any(dims.bounds(width)[1] < 0 for width in flat):
        raise ModelError(f"the pads {flat} must not be negative")
    return list(zip(flat[::2], flat[1::2], strict=True))


@operator("Pad", "PadV2")
def pad(x: Value, widths: Value, value: Value | None = None) -> Value:
    return ops.pad(x, _pairs(widths, x.rank), 0 if value is None else value)


@operator("MirrorPad")
def mirror_pad(x: Value, widths: Value, *, mode: str) -> Value:
    check_choice("mode", mode, ("REFLECT", "SYMMETRIC"))
    skipped = int(mode == "REFLECT")
    for axis, (before, after) in enumerate(_pairs(widths, x.rank)):
        head = ops.slice_axis(x, axis, skipped, before)
        tail = ops.slice_axis(x, axis, x.shape[axis] - skipped - after, after)
        x = ops.concat([ops.flip(head, axis), x, ops.flip(tail, axis)], axis)
    return x


def _blocks(block_shape: Value) -> list[int]:
    if min(blocks := ops.known_numbers(block_shape, "the block shape")) < 1:
        raise ModelError(f"the block shape {blocks} must be positive")
    return blocks


@operator("SpaceToBatchND")
def space_to_batch(x: Value, block_shape: Value, widths: Value) -> Value:
    count = len(blocks := _blocks(block_shape))
    x = ops.pad(x, [(0, 0), *_pairs(widths, count), *[(0, 0)] * (x.rank - 1 - count)])
    batch, rest = x.shape[0], x.shape[count + 1 :]
    space = [dim // block for dim, block in zip(x.shape[1:], blocks, strict=False)]
    x = ops.reshape(
        x, (batch, *(d for pair in zip(space, blocks, strict=True) for d in pair), *rest)
    )
    last = 2 * count + 1
    x = ops.transpose(x, (*range(2, last, 2), 0, *range(1, last, 2), *range(last, x.rank)))
    return ops.reshape(x, (batch * math.prod(blocks), *space, *rest))


@operator("BatchToSpaceND")
def batch_to_space(x: Value, block_shape: Value, crops: Value) -> Value:
    count = len(blocks := _blocks(block_shape))
    batch, space, rest = x.shape[0] // math.prod(blocks), x.shape[1:][:count], x.shape[count + 1 :]
    x = ops.reshape(x, (*blocks, batch, *space, *rest))
    mixed = (axis for k in range(count) for axis in (count + 1 + k, k))
    x = ops.transpose(x, (count, *mixed, *range(2 * count + 1, x.rank)))
    x = ops.reshape(x, (batch, *(d * b for d, b in zip(space, blocks, strict=True)), *rest))
    for axis, (before, after) in enumerate(_pairs(crops, count), 1):
        x = ops.slice_axis(x, axis, before, x.shape[axis] - before - after)
    return x
