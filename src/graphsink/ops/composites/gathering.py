"""Reading and writing elements by index. Each component of an index is checked on its own."""

from collections.abc import Sequence

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Dim, Value, dims, dtypes
from graphsink.ops.indexing import Take
from graphsink.ops.views import replaced


def along(x: Value, axis: int, rank: int) -> Value:
    """A vector laid along `axis` of a tensor of that rank."""
    return ops.reshape(x, replaced((1,) * rank, axis, x.size))


def positions(shape: Sequence[Dim], axis: int) -> Value:
    """Each element's position along `axis`, in a tensor that broadcasts to `shape`."""
    axis = ops.axis_of(axis, len(shape))
    return along(ops.iota(shape[axis]), axis, len(shape))


def gather(x: Value, index: Value, *, axis: int) -> Value:
    """NumPy's `take`. Evenly spaced constant indices give a view."""
    axis = ops.axis_of(axis, x.rank)
    if (progression := _progression(index, x.shape[axis])) is None:
        return ops.take(x, index, axis)
    picked = ops.slice_axis(x, axis, progression[0], index.size, progression[1])
    return ops.reshape(picked, (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :]))


def _progression(index: Value, length: Dim) -> tuple[Dim, int] | None:
    """The first position and the step, if the indices have them and may be in range."""
    array = ops.known_or_none(index)
    if array is None or not array.size or not dtypes.is_integer(index.dtype):
        return None
    if array.dtype == object:
        only = array.flat[0]
        forward = dims.at_most(0, only) or only == length - 1
        return (only, 1) if array.size == 1 and forward else None
    flat = array.astype(np.int64).ravel()
    low, high, longest = int(flat.min()), int(flat.max()), dims.bounds(length)[1]
    step = int(flat[1]) - int(flat[0]) if flat.size > 1 else 1
    if low < 0 <= high or low < -longest or high >= longest:
        return None
    even = step and (np.diff(flat) == step).all()
    return (int(flat[0]) + (length if low < 0 else 0), step) if even else None


def flat_index(components: Sequence[Value], shape: Sequence[Dim]) -> Value:
    """The row-major offsets of positions that are in range."""
    offset = components[0] if components else ops.constant(0)
    for component, length in zip(components[1:], shape[1:], strict=True):
        offset = offset * length + component
    return offset


def _rows(x: Value, axes: int) -> Value:
    """`x` with its first `axes` axes merged."""
    return ops.reshape(x, (dims.product(x.shape[:axes]), *x.shape[axes:]))


def _element_offsets(x: Value, index: Value, axis: int) -> Value:
    if index.rank != x.rank:
        raise ModelError(f"the indices have rank {index.rank}, but the data has rank {x.rank}")
    axis = ops.axis_of(axis, x.rank)
    components = [index if a == axis else positions(index.shape, a) for a in range(x.rank)]
    pairs = zip(components, x.shape, strict=True)
    return flat_index([ops.wrap_index(component, n) for component, n in pairs], x.shape)


def _tuple_offsets(x: Value, index: Value, batch_axes: int) -> tuple[Value, int]:
    """The rows that the tuples in the last axis of `index` name, and how many axes they span."""
    if not 0 <= batch_axes < index.rank:
        raise ModelError(f"{batch_axes} batch axes do not fit indices of rank {index.rank}")
    *places, width = index.shape
    if not isinstance(width, int) or batch_axes + width > x.rank:
        raise ModelError(f"index tuples of length {width} do not fit data of rank {x.rank}")
    places[:batch_axes] = x.shape[:batch_axes]
    index = ops.expect_shape(index, (*places, width), "the index tensor")
    components = [positions(places, axis) for axis in range(batch_axes)]
    for k in range(width):
        components.append(ops.wrap_index(ops.select(index, -1, k), x.shape[batch_axes + k]))
    axes = len(components)
    return ops.broadcast(flat_index(components, x.shape[:axes]), places), axes


def gather_elements(x: Value, index: Value, *, axis: int) -> Value:
    """NumPy's `take_along_axis`, except that the other axes of `index` may be shorter."""
    return Take(0)(_rows(x, x.rank), _element_offsets(x, index, axis))


def gather_nd(x: Value, index: Value, *, batch_dims: int = 0) -> Value:
    offsets, axes = _tuple_offsets(x, index, batch_dims)
    return Take(0)(_rows(x, axes), offsets)


def scatter_elements(x: Value, index: Value, updates: Value, axis: int, how: str | None) -> Value:
    """`how` is "add", "mul", "max", "min", "mean" (with the old value), or None to replace."""
    return _scatter(x, x.rank, _element_offsets(x, index, axis), updates, how)


def scatter_nd(x: Value, index: Value, updates: Value, how: str | None) -> Value:
    offsets, axes = _tuple_offsets(x, index, 0)
    return _scatter(x, axes, offsets, updates, how)


def _scatter(x: Value, axes: int, offsets: Value, updates: Value, how: str | None) -> Value:
    rows = _rows(x, axes)
    updates = ops.as_value(updates, x.dtype)
    updates = ops.expect_shape(updates, (*offsets.shape, *rows.shape[1:]), "the update tensor")
    if how == "mean":
        return ops.reshape(_scatter_mean(rows, offsets, updates), x.shape)
    if x.dtype == dtypes.BOOL and how in ("add", "mul"):
        how = "max" if how == "add" else "min"
    return ops.reshape(ops.scatter(rows, offsets, updates, how), x.shape)


def _scatter_mean(rows: Value, offsets: Value, updates: Value) -> Value:
    if rows.dtype == dtypes.BOOL:
        raise ModelError("cannot take the mean of bool values")
    ones = ops.full(rows.shape[:1], 1, dtypes.INT64)
    counts = along(ops.scatter(ones, offsets, ops.constant(1), "add"), 0, rows.rank)
    is_float = dtypes.is_float(rows.dtype)
    wide = dtypes.FLOAT64 if is_float else dtypes.UINT64 if rows.dtype.kind == "u" else dtypes.INT64
    old, new, counts = (ops.cast(part, wide) for part in (rows, updates, counts))
    if is_float:
        return ops.cast(ops.scatter(old, offsets, new, "add") / counts, rows.dtype)
    # Quotients and remainders are summed apart, since the plain sum may overflow.
    shares = ops.take(counts, offsets)
    whole = ops.scatter(old / counts, offsets, new / shares, "add")
    rest = ops.scatter(ops.remainder(old, counts), offsets, ops.remainder(new, shares), "add")
    floored = whole + rest / counts - ops.cast(ops.remainder(rest, counts) < 0, wide)
    return ops.cast(floored, rows.dtype)
