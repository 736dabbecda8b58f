"""Operators that read or write by index, or compute with the positions of elements."""

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.onnx.registry import operator
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.ir import Requirement, Value, dims, dtypes
from graphsink.ops.composites import gathering
from graphsink.ops.composites.attributes import check_choice
from graphsink.ops.composites.gathering import along, positions
from graphsink.ops.composites.sizes import integers, progression, scalars, to_integer
from graphsink.ops.views import replaced

operator("Gather")(gathering.gather)
operator("GatherElements")(gathering.gather_elements)
operator("GatherND")(gathering.gather_nd)


def _combination(reduction: str) -> str | None:
    check_choice("reduction", reduction, ("none", "add", "mul", "max", "min", "mean"))
    return None if reduction == "none" else reduction


@operator("Scatter", "ScatterElements")
def scatter_elements(
    x: Value, indices: Value, updates: Value, *, axis: int, reduction: str = "none"
) -> Value:
    return gathering.scatter_elements(x, indices, updates, axis, _combination(reduction))


@operator("ScatterND")
def scatter_nd(x: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    return gathering.scatter_nd(x, indices, updates, _combination(reduction))


@operator("TensorScatter")
def tensor_scatter(
    cache: Value, update: Value, starts: Value | None = None, *, axis: int, mode: str
) -> Value:
    check_choice("mode", mode, ("linear", "circular"))
    if (axis := ops.axis_of(axis, cache.rank)) == 0:
        raise ModelError("the sequence axis must not be the batch axis")
    places, length = (*cache.shape[:axis], update.shape[axis]), cache.shape[axis]
    update = ops.expect_shape(update, replaced(cache.shape, axis, places[-1]), "the update")
    message = "an update of {} steps does not fit a cache of {}"
    update = ops.require(update, Requirement(length - places[-1], message, (places[-1], length)))
    target = positions(places, axis)
    if starts is not None:
        starts = ops.expect_shape(starts, cache.shape[:1], "write_indices")
        target = target + along(starts, 0, axis + 1)
    if mode == "circular":
        target = ops.remainder(target, length)
    else:
        target = ops.where(target < 0, target - length, target)  # an error, not a wrap
    components = [*(positions(places, a) for a in range(axis)), ops.wrap_index(target, length)]
    offsets = gathering.flat_index(components, cache.shape[: axis + 1])
    rows = ops.reshape(cache, (dims.product(cache.shape[: axis + 1]), *cache.shape[axis + 1 :]))
    return ops.reshape(ops.scatter(rows, offsets, update), cache.shape)


@operator("ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, batch_axis: int, time_axis: int) -> Value:
    if {batch_axis, time_axis} != {0, 1} or x.rank < 2:
        raise ModelError("batch_axis and time_axis must be the first two axes of the input")
    lengths = ops.expect_shape(lengths, [x.shape[batch_axis]], "sequence_lens")
    lengths, time = along(lengths, batch_axis, 2), positions(x.shape[:2], time_axis)
    # A negative length must not count from the end, so it is moved out of range.
    source = ops.where(time < lengths, lengths - 1 - time, time)
    source = ops.where(lengths < 0, lengths - x.shape[time_axis], source)
    components = {
        time_axis: ops.wrap_index(source, x.shape[time_axis]),
        batch_axis: positions(x.shape[:2], batch_axis),
    }
    offsets = gathering.flat_index([components[0], components[1]], x.shape[:2])
    return ops.take(ops.reshape(x, (x.shape[0] * x.shape[1], *x.shape[2:])), offsets)


@operator("Range")
def range_(start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    wide = dtype_of(stash_type) if start.dtype in dtypes.NARROW_FLOATS else start.dtype
    if dtypes.is_float(start.dtype) and wide not in dtypes.FLOATS:
        raise UnsupportedError(f"stash_type must be float32 or float64, not {wide}")
    return progression(start, limit, delta, computing=wide, counting=dtypes.FLOAT64)


def _diagonals(x: Value) -> Value:
    """For each element of the last two axes, how far above the main diagonal it lies."""
    if x.rank < 2:
        raise ModelError(f"the input needs two axes, but has shape {list(x.shape)}")
    return positions(x.shape[-2:], 1) - positions(x.shape[-2:], 0)


@operator("Trilu")
def trilu(x: Value, k: Value | None = None, *, upper: int) -> Value:
    [edge] = [ops.constant(0)] if k is None else integers(k)
    return ops.where(_diagonals(x) >= edge if upper else _diagonals(x) <= edge, x, 0)


@operator("EyeLike")
def eye_like(x: Value, *, k: int, dtype: int | None = None) -> Value:
    if x.rank != 2:
        raise ModelError(f"the input must be a matrix, but has shape {list(x.shape)}")
    return ops.cast(ops.equal(_diagonals(x), k), x.dtype if dtype is None else dtype_of(dtype))


@operator("OneHot")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int, opset: int) -> Value:
    [classes] = scalars(depth)
    count = ops.to_dim(to_integer(classes))
    off, on = scalars(ops.expect_shape(values, [2], "values"))
    axis = ops.axis_of(axis, indices.rank + 1)
    index = ops.unsqueeze(ops.cast(indices, dtypes.INT64), axis)
    if opset >= 11:
        index = ops.where(index < 0, index + count, index)
    return ops.where(ops.equal(index, along(ops.iota(count), axis, index.rank)), on, off)
