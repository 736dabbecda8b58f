"""Col2Im, which assembles images from blocks."""

from collections.abc import Sequence
from functools import reduce

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Dim, Value, dims, dtypes
from graphsink.ir.dtypes import FLOATS
from graphsink.ops.composites.gathering import flat_index, positions
from graphsink.ops.composites.sizes import sizes

MOST_SHIFTS = 49  # taps; unrolling more would be slow to compile


@operator("Col2Im")
def col2im(
    x: Value,
    image_shape: Value,
    block_shape: Value,
    *,
    strides: Sequence[int] = (),
    dilations: Sequence[int] = (),
    pads: Sequence[int] = (),
) -> Value:
    space, block = sizes(image_shape), sizes(block_shape, 1)
    rank = len(space)
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0, 0] * rank
    if {len(block), len(strides), len(dilations), len(pads) / 2} != {rank}:
        raise ModelError(f"block_shape, strides, dilations and pads must each cover {rank} axes")
    if min(*strides, *dilations) < 1 or min(pads) < 0:
        raise ModelError("strides and dilations must be positive, and pads not negative")
    padded = [pads[a] + space[a] + pads[rank + a] for a in range(rank)]
    spans = [(block[a] - 1) * dilations[a] + 1 for a in range(rank)]
    counts = [dims.maximum((padded[a] - spans[a]) // strides[a] + 1, 0) for a in range(rank)]
    taps = dims.product(block)
    images, channels = x.shape[0], x.shape[1] // taps
    x = ops.expect_shape(x, (images, channels * taps, dims.product(counts)), "the input")
    x = ops.reshape(x, (images, channels, *block, *counts))
    if list(block) == list(strides) and max(dilations) == 1:
        canvas = _tiled(x, padded)
    elif max(strides) == 1 and type(taps) is int and taps <= MOST_SHIFTS and x.dtype in FLOATS:
        canvas = _shifted_sum(x, padded, dilations)
    else:
        canvas = _scattered_sum(x, padded, strides, dilations)
    return ops.pad(canvas, [(0, 0), (0, 0), *((-pads[a], -pads[rank + a]) for a in range(rank))])


def _tiled(x: Value, space: Sequence[Dim]) -> Value:
    """Lays blocks [n, c, *block, *places] side by side."""
    rank = len(space)
    x = ops.transpose(x, (0, 1, *(a + side for a in range(2, 2 + rank) for side in (rank, 0))))
    covered = [count * length for count, length in zip(x.shape[2::2], x.shape[3::2], strict=True)]
    spare = ((0, extent - part) for extent, part in zip(space, covered, strict=True))
    return ops.pad(ops.reshape(x, (*x.shape[:2], *covered)), [(0, 0), (0, 0), *spare])


def _shifted_sum(x: Value, space: Sequence[Dim], dilations: Sequence[int]) -> Value:
    """Adds up blocks that lie one place apart, so that each tap is a whole image."""
    for axis, (extent, dilation) in enumerate(zip(space, dilations, strict=True), -len(space)):
        spare = extent - x.shape[axis]
        shifted = (
            ops.pad_axis(ops.select(x, 2, tap), axis, tap * dilation, spare - tap * dilation)
            for tap in range(dims.fixed(x.shape[2]))
        )
        x = reduce(Value.__add__, shifted)
    return x


def _scattered_sum(
    x: Value, space: Sequence[Dim], strides: Sequence[int], dilations: Sequence[int]
) -> Value:
    (images, channels), rank = x.shape[:2], len(space)
    steps = [positions(x.shape[2:], a) * step for a, step in enumerate((*dilations, *strides))]
    offsets = flat_index([steps[a] + steps[rank + a] for a in range(rank)], space)
    # With images and channels last, each scattered row is a long vector.
    updates = ops.transpose(ops.reshape(x, (images, channels, offsets.size)), (2, 0, 1))
    canvas = ops.full((dims.product(space), images, channels), 0, x.dtype)
    combine = "max" if x.dtype == dtypes.BOOL else "add"
    canvas = ops.scatter(canvas, ops.reshape(offsets, (offsets.size,)), updates, combine)
    return ops.reshape(ops.move_axis(canvas, 0, -1), (images, channels, *space))
