"""Exact int32 products of 8-bit tensors, on the float32 kernels.

float32 holds every integer up to 2**24. The depth is cut into chunks whose sums cannot pass that,
in any order, and the chunks are added in int32.
"""

from typing import NamedTuple

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Value, dims, dtypes
from graphsink.ops.composites.convolution import convolve
from graphsink.ops.composites.pooling import Window


class Centred(NamedTuple):
    """Codes less their zero point, in float32, and the largest magnitude that they can have."""

    value: Value
    reach: int


def centred(codes: Value, zero: Value | None) -> Centred:
    if codes.dtype not in (dtypes.INT8, dtypes.UINT8):
        raise ModelError(f"the operands must be int8 or uint8, not {codes.dtype}")
    zero = ops.as_value(0 if zero is None else zero, codes.dtype)
    low, high = dtypes.finite_range(codes.dtype)
    known = ops.known_or_none(zero)
    points = [low, high] if known is None else known.ravel().tolist()
    reach = max((max(point - low, high - point) for point in points), default=1)
    offset = ops.broadcast(ops.cast(zero, dtypes.FLOAT32), codes.shape)
    return Centred(ops.cast(codes, dtypes.FLOAT32) - offset, reach)


def _longest_exact_sum(a: Centred, b: Centred) -> int:
    return 2**24 // (a.reach * b.reach)


def _chunked(x: Value, axis: int, longest: int) -> Value:
    """Splits `axis` into chunks and their elements. Zeros fill the last chunk."""
    axis = ops.axis_of(axis, x.rank)
    depth = x.shape[axis]
    count = dims.ceil_div(depth, longest)
    size = dims.ceil_div(depth, count) if isinstance(depth, int) else longest
    x = ops.pad_axis(x, axis, 0, count * size - depth)
    return ops.reshape(x, (*x.shape[:axis], count, size, *x.shape[axis + 1 :]))


def matmul(a: Centred, b: Centred) -> Value:
    left, right, longest = a.value, b.value, _longest_exact_sum(a, b)
    if 0 in (left.rank, right.rank) or dims.at_most(left.shape[-1], longest):
        return ops.cast(ops.matmul(left, right), dtypes.INT32)
    if right.rank == 1:
        return ops.squeeze(matmul(a, b._replace(value=ops.unsqueeze(right, 1))), -1)
    if left.rank == 1:
        return ops.squeeze(matmul(a._replace(value=ops.unsqueeze(left, 0)), b), -2)
    if left.shape[-1] != right.shape[-2]:
        left = ops.expect_shape(left, (*left.shape[:-1], right.shape[-2]), "the left operand")
        return matmul(a._replace(value=left), b)
    rows = ops.move_axis(_chunked(left, -1, longest), -2, -3)
    partial_sums = ops.matmul(rows, _chunked(right, -2, longest))
    return ops.reduce(ops.cast(partial_sums, dtypes.INT32), "add", [-3], keep=False)


def conv(x: Centred, weights: Centred, window: Window, groups: int) -> Value:
    """Each chunk of a group's channels becomes a group of its own."""
    image, kernel = x.value, weights.value
    whole = convolve(image, kernel, window, groups, exact=True)  # also checks the shapes
    (batch, _, *space), (filters, depth, *taps) = image.shape, kernel.shape
    longest = _longest_exact_sum(x, weights) // dims.fixed(dims.product(taps))
    if dims.at_most(depth, longest):
        return ops.cast(whole, dtypes.INT32)
    if longest == 0:  # even one channel's window is too large
        return convolve(
            ops.cast(image, dtypes.INT32), ops.cast(kernel, dtypes.INT32), window, groups
        )
    image = _chunked(ops.reshape(image, (batch, groups, depth, *space)), 2, longest)
    kernel = _chunked(ops.reshape(kernel, (groups, filters // groups, depth, *taps)), 2, longest)
    count, size = image.shape[2:4]
    sums = convolve(
        ops.reshape(image, (batch, groups * count * size, *space)),
        ops.reshape(ops.move_axis(kernel, 2, 1), (count * filters, size, *taps)),
        window,
        groups * dims.fixed(count),
        exact=True,
    )
    sums = ops.reshape(sums, (batch, groups, count, filters // groups, *whole.shape[2:]))
    return ops.reshape(ops.reduce(ops.cast(sums, dtypes.INT32), "add", [2]), whole.shape)
