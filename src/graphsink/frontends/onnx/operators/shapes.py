"""Operators that read shapes, or rearrange, cut, join and pad tensors."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import accumulate

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Dim, Requirement, Value, dims, dtypes
from graphsink.ops.composites import slicing
from graphsink.ops.composites.sizes import integers, known_dim, sizes


def check_choice(name: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        raise ModelError(f"its {name} is '{given}', but must be one of {', '.join(choices)}")


def chosen_axes(axes: Sequence[int] | None, rank: int, count: int, what: str) -> Sequence[int]:
    """The axes, by default all, to which `count` values of an operand belong."""
    chosen = range(rank) if axes is None else ops.axes_of(axes, rank)
    if count != len(chosen):
        raise ModelError(f"it has {count} {what} for {len(chosen)} axes")
    return chosen


def _axes(axes: Value | None) -> list[int] | None:
    return None if axes is None else ops.known_numbers(axes, "the axes")


@operator("Shape")
def shape(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return ops.constant(x.shape[start:end], dtypes.INT64)


@operator("Size")
def size(x: Value) -> Value:
    return ops.constant(x.size)


@operator("Reshape", since=5)
def reshape(x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    items = integers(shape)
    given = [known_dim(item) for item in items]
    if given.count(-1) > 1 or (allowzero and 0 in given and -1 in given):
        raise ModelError(f"the shape {given} leaves its -1 undecided")
    if not allowzero and 0 in given[x.rank :]:
        raise ModelError(f"the shape {given} copies a dim that {list(x.shape)} lacks")
    # An open dim is taken at its word, even when it is 0 in some run: shapes then stay exact.
    for axis, dim in enumerate(given[: 0 if allowzero else x.rank]):
        if dim in (0, None):
            copied = ops.where(ops.equal(items[axis], 0), x.shape[axis], items[axis])
            items[axis] = ops.constant(x.shape[axis]) if dim == 0 else copied
    if None in given and -1 not in given:
        others = ops.constant(1)
        for item in items:
            others = others * ops.absolute(item)
        rest = x.size / ops.maximum(others, 1)
        for axis in (axis for axis, dim in enumerate(given) if dim is None):
            items[axis] = ops.where(ops.equal(items[axis], -1), rest, items[axis])
    limits = (1, x.size) if dims.at_most(1, x.size) else (0, dims.LARGEST_DIM)
    return ops.reshape(x, [ops.to_dim(item, *limits) for item in items])


@operator("Flatten")
def flatten(x: Value, *, axis: int) -> Value:
    axis = axis if axis == x.rank else ops.axis_of(axis, x.rank)
    return ops.reshape(x, (dims.product(x.shape[:axis]), dims.product(x.shape[axis:])))


@operator("Squeeze")
def squeeze_by_attribute(x: Value, *, axes: Sequence[int] | None = None) -> Value:
    if axes is None:
        axes = [axis for axis, dim in enumerate(x.shape) if dim == 1]
        message = "an open dim is 1, which would change the rank: name the axes to squeeze"
        for dim in (dim for dim in x.shape if not isinstance(dim, int)):
            x = ops.require(x, Requirement(dims.maximum(dim - 2, -dim), message))
    for axis in ops.axes_of(axes, x.rank):
        x = ops.require(x, Requirement.equal(x.shape[axis], 1, "a squeezed dim is {}, not {}"))
    return ops.squeeze(x, *axes)


@operator("Squeeze", since=13)
def squeeze(x: Value, axes: Value | None = None) -> Value:
    return squeeze_by_attribute(x, axes=_axes(axes))


@operator("Unsqueeze")
def unsqueeze_by_attribute(x: Value, *, axes: Sequence[int]) -> Value:
    return ops.unsqueeze(x, *axes)


@operator("Unsqueeze", since=13)
def unsqueeze(x: Value, axes: Value) -> Value:
    return ops.unsqueeze(x, *ops.known_numbers(axes, "the axes"))


@operator("Transpose")
def transpose(x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return ops.transpose(x, range(x.rank)[::-1] if perm is None else perm)


@operator("Concat", since=4)
def concat(*parts: Value, axis: int) -> Value:
    return ops.concat(parts, axis)


def _split(x: Value, axis: int, lengths: Sequence[Dim], slots: int) -> list[Value]:
    if len(lengths) != slots:
        raise ModelError(f"it splits into {len(lengths)} parts, but has {slots} outputs")
    *starts, total = accumulate(lengths, initial=0)
    message = "the parts add up to {}, but the axis has {} elements"
    x = ops.require(x, Requirement.equal(total, x.shape[axis], message))
    return [ops.slice_axis(x, axis, *part) for part in zip(starts, lengths, strict=True)]


@operator("Split", since=2)
def split_by_attribute(
    x: Value, *, axis: int, slots: int, split: Sequence[Dim] | None = None
) -> list[Value]:
    axis = ops.axis_of(axis, x.rank)
    return _split(x, axis, split or [x.shape[axis] // slots] * slots, slots)


@operator("Split", since=13)
def split(
    x: Value, split: Value | None = None, *, axis: int, slots: int, num_outputs: int | None = None
) -> list[Value]:
    length = x.shape[ops.axis_of(axis, x.rank)]
    if num_outputs is None:
        lengths = None if split is None else sizes(split, 0, length)
        return split_by_attribute(x, axis=axis, slots=slots, split=lengths)
    if split is not None or num_outputs != slots:
        raise ModelError(f"num_outputs must be {slots}, and excludes the input 'split'")
    lengths = [dims.ceil_div(length, slots)] * (slots - 1)
    return _split(x, axis, [*lengths, length - sum(lengths)], slots)


@operator("Slice")
def slice_by_attributes(
    x: Value, *, starts: Sequence[int], ends: Sequence[int], axes: Sequence[int] | None = None
) -> Value:
    return slice_(x, *(ops.constant(part) for part in (starts, ends, axes) if part is not None))


@operator("Slice", since=10)
def slice_(
    x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None
) -> Value:
    firsts, lasts = integers(starts), integers(ends)
    strides = [ops.constant(1)] * len(firsts) if steps is None else integers(steps)
    chosen = ops.axes_of(_axes(axes) or range(len(firsts)), x.rank)
    if {len(firsts), len(lasts), len(strides)} != {len(chosen)}:
        raise ModelError("starts, ends, axes and steps must have the same length")
    for axis, start, end, step in zip(chosen, firsts, lasts, strides, strict=True):
        x = slicing.clamped_slice(x, axis, start, end, step)
    return x


@operator("Expand")
def expand(x: Value, shape: Value) -> Value:
    return ops.broadcast(x, ops.broadcast_shapes(x.shape, tuple(sizes(shape))))


@operator("Tile", since=6)
def tile(x: Value, repeats: Value) -> Value:
    counts = sizes(repeats)
    for axis in chosen_axes(None, x.rank, len(counts), "repeats"):
        x = slicing.repeat(x, axis, counts[axis], each=False)
    return x


@operator("Pad", since=2)
def pad_by_attributes(x: Value, *, mode: str, pads: Sequence[int], value: float) -> Value:
    return pad(x, ops.constant(pads), ops.constant(value, x.dtype), mode=mode)


@operator("Pad", since=11)
def pad(
    x: Value, pads: Value, fill: Value | None = None, axes: Value | None = None, *, mode: str
) -> Value:
    check_choice("mode", mode, ("constant", "reflect", "edge", "wrap"))
    flat = sizes(pads, -dims.LARGEST_DIM)
    half, odd = divmod(len(flat), 2)
    if odd:
        raise ModelError(f"pads come in pairs, but there are {len(flat)}")
    chosen = chosen_axes(_axes(axes), x.rank, half, "pairs of pads")
    widths = {axis: (flat[i], flat[half + i]) for i, axis in enumerate(chosen)}
    if mode == "constant":
        pairs = [widths.get(axis, (0, 0)) for axis in range(x.rank)]
        return ops.pad(x, pairs, 0 if fill is None or fill.size == 0 else fill)
    for axis, (before, after) in widths.items():
        x = slicing.extend(x, axis, before, after, mode)
    return x


@operator("CenterCropPad")
def center_crop_pad(x: Value, shape: Value, *, axes: Sequence[int] | None = None) -> Value:
    lengths = sizes(shape)
    for axis, want in zip(chosen_axes(axes, x.rank, len(lengths), "dims"), lengths, strict=True):
        growth = want - x.shape[axis]
        before = dims.maximum(growth, 0) // 2 - dims.maximum(-growth, 0) // 2
        x = ops.pad_axis(x, axis, before, growth - before)
    return x


def _check_blocks(x: Value, blocksize: int, mode: str) -> None:
    check_choice("mode", mode, ("DCR", "CRD"))
    if x.rank != 4 or blocksize < 1:
        raise ModelError(f"blocks of size {blocksize} do not fit the shape {list(x.shape)}")


@operator("DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    _check_blocks(x, blocksize, mode)
    n, depth, h, w = x.shape
    b, c = blocksize, depth // blocksize**2
    if mode == "DCR":
        x = ops.transpose(ops.reshape(x, (n, b, b, c, h, w)), (0, 3, 4, 1, 5, 2))
    else:
        x = ops.transpose(ops.reshape(x, (n, c, b, b, h, w)), (0, 1, 4, 2, 5, 3))
    return ops.reshape(x, (n, c, h * b, w * b))


@operator("SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    _check_blocks(x, blocksize, mode)
    n, c, height, width = x.shape
    b, h, w = blocksize, height // blocksize, width // blocksize
    perm = (0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4)
    return ops.reshape(
        ops.transpose(ops.reshape(x, (n, c, h, b, w, b)), perm), (n, c * b * b, h, w)
    )
