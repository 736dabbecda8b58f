"""Slices with clamped bounds, tiling, and padding with the tensor's own elements."""

from collections.abc import Sequence

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Dim, Value, dims
from graphsink.ir.dims import LARGEST_DIM
from graphsink.ops.composites.sizes import count_steps, known_dim
from graphsink.ops.views import replaced


def clamped_slice(x: Value, axis: int, start: Value, end: Value, step: Value) -> Value:
    """`x[start:end:step]` along `axis`, for int64 scalars. Bounds past an end move to that end."""
    if known_dim(step) == 0:
        raise ModelError("a step must not be 0")
    length = x.shape[axis]
    step = ops.clamp(step, -LARGEST_DIM, LARGEST_DIM)
    lowest = ops.clamp(step, -1, 0)  # a backward slice ends at -1, and starts one place earlier
    first = ops.to_dim(ops.clamp(_from_start(start, length), 0, lowest + length), -1, length)
    end = ops.maximum(ops.minimum(_from_start(end, length), lowest + length), lowest)
    count = ops.to_dim(count_steps(ops.constant(first), end, step), 0, length)
    return ops.slice_axis(x, axis, first, count, ops.to_dim(step, -LARGEST_DIM))


def _from_start(bound: Value, length: Dim) -> Value:
    """`bound`, plus `length` if it is negative."""
    dim = known_dim(bound)
    if isinstance(dim, int) and (abs(dim) >= 2**62 or dim == LARGEST_DIM):  # "to the very end"
        return ops.constant(length if dim > 0 else -1)
    if dim is not None and dims.at_most(length - 1, dim):
        return bound  # which is negative only if `length` is 0
    return bound - ops.clamp(bound, -1, 0) * length


def repeat(x: Value, axis: int, times: Dim, *, each: bool) -> Value:
    """Repeats each element along `axis`, or else the whole axis."""
    if times == 1:
        return x
    spread = ops.unsqueeze(x, axis + each)
    spread = ops.broadcast(spread, replaced(spread.shape, axis + each, times))
    return ops.reshape(spread, replaced(x.shape, axis, x.shape[axis] * times))


def extend(x: Value, axis: int, before: Dim, after: Dim, mode: str) -> Value:
    """Pads in the mode "edge", "reflect" or "wrap". A negative width crops, before any padding."""
    x = ops.pad_axis(x, axis, dims.minimum(before, 0), dims.minimum(after, 0))
    before, after, length = dims.maximum(before, 0), dims.maximum(after, 0), x.shape[axis]
    if before == after == 0:
        return x
    if margins := _margins(x, axis, before, after, mode):
        return ops.concat([margins[0], x, margins[1]], axis)
    position = ops.iota(before + length + after) - before
    if mode == "edge":
        return ops.take(x, ops.clamp(position, 0, length - 1), axis)
    period = dims.maximum(length if mode == "wrap" else 2 * length - 2, 1)
    if mode == "wrap":
        return ops.take(x, ops.remainder(position, period), axis)  # negative ones count backwards
    phase = ops.remainder(ops.absolute(position), period)
    return ops.take(x, ops.minimum(phase, period - phase), axis)


def _margins(x: Value, axis: int, before: Dim, after: Dim, mode: str) -> Sequence[Value]:
    """The two margins as views, or nothing if one of them may go round more than once."""
    length = x.shape[axis]
    if mode == "edge" and not dims.symbols(before, after):
        edges = (0, before), (length - 1, after)
        return [repeat(ops.slice_axis(x, axis, at, 1), axis, n, each=True) for at, n in edges]
    if not dims.at_most(dims.maximum(before, after), length - 1) or mode == "edge":
        return ()
    starts, step = ((length - before, 0), 1) if mode == "wrap" else ((before, length - 2), -1)
    pairs = zip(starts, (before, after), strict=True)
    return [ops.slice_axis(x, axis, start, count, step) for start, count in pairs]
