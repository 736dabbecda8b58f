"""Slices, and operators that read or write by index."""

from __future__ import annotations

from functools import partial

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.dataflow.operators.arithmetic import one_axis
from graphsink.frontends.dataflow.operators.shapes import fill, fixed
from graphsink.frontends.dataflow.registry import operator
from graphsink.ir import Dim, Value, dims, dtypes
from graphsink.ops.composites import gathering, selection, slicing
from graphsink.ops.composites.gathering import along, positions
from graphsink.ops.composites.sizes import integers, known_dim

FAR = 2**62  # a bound that lies beyond the end of any axis


@operator("Slice")
def slice_(x: Value, begin: Value, size: Value) -> Value:
    for axis, start, count in zip(range(x.rank), integers(begin), integers(size), strict=True):
        length = x.shape[axis]
        first = ops.to_dim(start, 0, length)
        count = ops.where(ops.equal(count, -1), length - first, count)
        x = ops.slice_axis(x, axis, first, ops.to_dim(count, 0, length))
    return x


@operator("StridedSlice")
def strided_slice(
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """Python's indexing. Bit k of each mask says what kind of index the k-th one is."""
    entries = list(zip(integers(begin), integers(end), integers(strides), strict=True))
    every = (1 << len(entries)) - 1
    spare = x.rank - (every & ~ellipsis_mask & ~new_axis_mask).bit_count()
    if ellipsis_mask.bit_count() > 1 or spare < 0:
        raise ModelError(f"its indices do not fit the shape {list(x.shape)}")
    axis = 0
    for k, (start, stop, step) in enumerate(entries):
        if ellipsis_mask >> k & 1:
            axis += spare
        elif new_axis_mask >> k & 1:
            x, axis = ops.unsqueeze(x, axis), axis + 1
        elif shrink_axis_mask >> k & 1:
            x = _element(x, axis, start)
        else:
            forward = ops.clamp(step, -1, 1)
            start = forward * -FAR if begin_mask >> k & 1 else start
            stop = forward * FAR if end_mask >> k & 1 else stop
            x, axis = _python_slice(x, axis, start, stop, step), axis + 1
    return x


def _element(x: Value, axis: int, index: Value) -> Value:
    if (position := known_dim(index)) is None or not isinstance(position, int):
        return gathering.gather(x, index, axis=axis)
    return ops.select(x, axis, position + x.shape[axis] if position < 0 else position)


def _python_slice(x: Value, axis: int, start: Value, stop: Value, step: Value) -> Value:
    """A backward slice from before the first element is empty. In ONNX it has that element."""
    ahead = known_dim(step)
    if ahead is None or not dims.at_most(0, ahead):
        first = known_dim(start)
        if first is None or not dims.at_most(0, first):
            stop = ops.where((step < 0) & (start < -x.shape[axis]), 0, stop)
    return slicing.clamped_slice(x, axis, start, stop, step)


def _from_start(index: Value, lengths: Dim | Value) -> Value:
    """TensorFlow does not count from the end, so a negative index is moved out of range."""
    if not dtypes.is_integer(index.dtype):
        raise ModelError(f"indices must be integers, not {index.dtype}")
    index = ops.cast(index, dtypes.INT64)
    return ops.where(index < 0, ops.minimum(index, -1 - lengths), index)


def _tuples(x: Value, index: Value, bad_indices_policy: str) -> Value:
    if bad_indices_policy not in ("", "DEFAULT", "ERROR"):
        raise UnsupportedError(f"bad_indices_policy '{bad_indices_policy}' is not supported")
    [width] = fixed(index.shape[-1:], "the length of an index")
    return _from_start(index, ops.constant(x.shape[:width], dtypes.INT64))


@operator("Gather", "GatherV2")
def gather(x: Value, index: Value, axis: Value | None = None, *, batch_dims: int = 0) -> Value:
    along_ = 0 if axis is None else one_axis(axis, x.rank)
    batch_dims += index.rank if batch_dims < 0 else 0
    if not 0 <= batch_dims <= min(along_, index.rank):
        raise ModelError(f"batch_dims must be from 0 to the axis {along_}, not {batch_dims}")
    index = _from_start(index, x.shape[along_])
    if not batch_dims:
        return gathering.gather(x, index, axis=along_)
    moved = ops.move_axis(x, along_, batch_dims)
    y = gathering.gather_nd(moved, ops.unsqueeze(index, -1), batch_dims=batch_dims)
    between = range(index.rank, index.rank + along_ - batch_dims)
    picked = range(batch_dims, index.rank)
    return ops.transpose(y, (*range(batch_dims), *between, *picked, *range(between.stop, y.rank)))


@operator("GatherNd")
def gather_nd(x: Value, index: Value, *, bad_indices_policy: str = "") -> Value:
    return gathering.gather_nd(x, _tuples(x, index, bad_indices_policy))


def _scatter(
    how: str | None, x: Value, index: Value, updates: Value, *, bad_indices_policy: str = ""
) -> Value:
    return gathering.scatter_nd(x, _tuples(x, index, bad_indices_policy), updates, how)


for _name, _how in {"Update": None, "Add": "add", "Max": "max", "Min": "min"}.items():
    operator(f"TensorScatter{_name}")(partial(_scatter, _how))


@operator("ScatterNd")
def scatter_nd(
    index: Value, updates: Value, shape: Value, *, bad_indices_policy: str = ""
) -> Value:
    zeros = fill(shape, ops.constant(0, updates.dtype))
    return _scatter("add", zeros, index, updates, bad_indices_policy=bad_indices_policy)


@operator("OneHot")
def one_hot(index: Value, depth: Value, on: Value, off: Value, *, axis: int = -1) -> Value:
    index = ops.unsqueeze(ops.cast(index, dtypes.INT64), axis)
    classes = along(ops.iota(ops.to_dim(depth)), ops.axis_of(axis, index.rank), index.rank)
    return ops.where(ops.equal(index, classes), on, off)


operator("Where")(lambda x: selection.non_zero(x, 1))


@operator("MatrixBandPart")
def band_part(x: Value, below: Value, above: Value) -> Value:
    """A negative count keeps that whole triangle."""
    [below], [above] = integers(below), integers(above)
    offset = positions(x.shape[-2:], 1) - positions(x.shape[-2:], 0)
    inside = ((below < 0) | (-offset <= below)) & ((above < 0) | (offset <= above))
    return ops.where(inside, x, 0)
