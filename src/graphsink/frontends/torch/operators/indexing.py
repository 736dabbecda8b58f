"""Operators that read or write by index tensors."""

from collections.abc import Sequence

from graphsink import ops
from graphsink.errors import UnsupportedError
from graphsink.frontends.torch.operators.shapes import with_axis
from graphsink.frontends.torch.registry import operator
from graphsink.frontends.torch.tensors import converted
from graphsink.ir import Dim, Operand, Type, Value, dims, dtypes
from graphsink.ops.composites import gathering
from graphsink.ops.indexing import Take
from graphsink.ops.reductions import identity_of
from graphsink.ops.views import inverse

Indices = Sequence[Value | None]
_MASKS = (dtypes.BOOL, dtypes.UINT8)
_COMBINED = {"sum": "add", "mean": "add", "prod": "mul", "amax": "max", "amin": "min"}
_SUM, _MEAN = 0, 1  # the modes of an embedding bag


def _forward_only(index: Value, length: Dim) -> Value:
    """Puts a negative index out of range, where torch does not count from the end."""
    index = ops.cast(index, dtypes.INT64)
    return ops.where(index < 0, index - length, index)


@operator("embedding", moves=True)
def embedding(table: Value, index: Value, *for_gradients: object) -> Value:
    return ops.take(table, _forward_only(index, table.shape[0]))


@operator("embedding_dense_backward")
def embedding_backward(
    gradient: Value, index: Value, rows: Dim, padding: Dim, by_frequency: bool
) -> Value:
    if by_frequency:
        one = ops.as_value(1, gradient.dtype)
        counts = ops.scatter(ops.full((rows, 1), 0, gradient.dtype), index, one, "add")
        gradient /= ops.take(counts, index)
    if padding != -1:
        gradient = ops.where(ops.unsqueeze(ops.equal(index, padding), -1), 0, gradient)
    zeros = ops.full((rows, gradient.shape[-1]), 0, gradient.dtype)
    return ops.scatter(zeros, index, gradient, "add")


class _Bags:
    """The bag of each index. Padding, and indices past the last bag, go to one extra bag."""

    def __init__(self, index: Value, offsets: Value, count: Dim, mode: int, padding: int) -> None:
        if mode not in (_SUM, _MEAN):
            raise UnsupportedError("the mode 'max' is not supported")
        zeros, one = ops.full((index.size + 1,), 0, dtypes.INT64), ops.constant(1)
        starts = ops.scatter(zeros, _forward_only(offsets, index.size + 1), one, "add")
        self.of = ops.slice_axis(ops.cumulative(starts, "add", 0), 0, 0, index.size) - 1
        self.slots = ops.where(ops.equal(index, padding), count, self.of)
        sizes = ops.scatter(ops.full((count + 1,), 0, dtypes.INT64), self.slots, one, "add")
        self.sizes = ops.slice_axis(sizes, 0, 0, count)
        self.mode = mode

    def shared(self, totals: Value) -> Value:
        sizes = ops.cast(ops.maximum(ops.unsqueeze(self.sizes, 1), 1), totals.dtype)
        return totals / sizes if self.mode == _MEAN else totals


@operator("_embedding_bag", "_embedding_bag_forward_only")
def embedding_bag(
    table: Value,
    index: Value,
    offsets: Value,
    by_frequency: bool,
    mode: int,
    sparse: bool,
    weights: Value | None,
    last_offset_included: bool,
    padding: int,
    *,
    out: Sequence[Type],
) -> list[Value]:
    count, width = out[0].shape
    bags, rows = _Bags(index, offsets, count, mode, padding), embedding(table, index)
    rows = rows if weights is None else rows * ops.unsqueeze(weights, 1)
    totals = ops.scatter(ops.full((count + 1, width), 0, rows.dtype), bags.slots, rows, "add")
    # torch leaves empty the extra results that its own backward pass would compute again.
    extras = zip((bags.of, bags.sizes), out[1:], strict=False)
    return [
        bags.shared(ops.slice_axis(totals, 0, 0, count)),
        *(ops.pad_axis(x, 0, 0, wanted.shape[0] - x.size) for x, wanted in extras),
        ops.full(out[3].shape, 0, out[3].dtype),
    ]


@operator("_embedding_bag_backward")
def embedding_bag_backward(
    gradient: Value,
    index: Value,
    offsets: Value,
    bag_of_index: Value,
    bag_sizes: Value,
    maxima: Value,
    rows: Dim,
    by_frequency: bool,
    mode: int,
    sparse: bool,
    weights: Value | None,
    padding: int,
) -> Value:
    if sparse or by_frequency:
        raise UnsupportedError("sparse and frequency-scaled gradients are not supported")
    bags = _Bags(index, offsets, gradient.shape[0], mode, padding)
    shares = ops.take(ops.pad_axis(bags.shared(gradient), 0, 0, 1), bags.slots)
    shares = shares if weights is None else shares * ops.unsqueeze(weights, 1)
    return embedding_backward(shares, index, rows, -1, False)


@operator("index_select.default", moves=True)
def index_select(x: Value, axis: int, index: Value) -> Value:
    x = with_axis(x)
    return gathering.gather(x, _forward_only(with_axis(index), x.shape[axis]), axis=axis)


@operator("gather.default", moves=True)
def gather(x: Value, axis: int, index: Value, *, sparse_grad: bool, out: Type) -> Value:
    if index.size == 0:
        return ops.full(out.shape, 0, out.dtype)
    x = with_axis(x)
    picked = gathering.gather_elements(x, _forward_only(with_axis(index), x.shape[axis]), axis=axis)
    return ops.reshape(picked, index.shape)


def _scatter(x: Value, axis: int, index: Value, source: Operand, how: str | None) -> Value:
    if index.size == 0:
        return x
    target, index, updates = with_axis(x), with_axis(index), converted(source, x.dtype)
    for position, length in enumerate(index.shape if updates.rank else ()):
        updates = ops.slice_axis(updates, position, 0, length)
    index, updates = _forward_only(index, target.shape[axis]), ops.broadcast(updates, index.shape)
    return ops.reshape(gathering.scatter_elements(target, index, updates, axis, how), x.shape)


@operator("scatter.src", "scatter.value", moves=True)
def scatter(x: Value, axis: int, index: Value, source: Operand) -> Value:
    return _scatter(x, axis, index, source, None)


@operator("scatter.reduce", "scatter.value_reduce")
def scatter_with(x: Value, axis: int, index: Value, source: Operand, *, reduce: str) -> Value:
    return _scatter(x, axis, index, source, "add" if reduce == "add" else "mul")


@operator("scatter_add.default")
def scatter_add(x: Value, axis: int, index: Value, source: Value) -> Value:
    return _scatter(x, axis, index, source, "add")


@operator("scatter_reduce.two")
def scatter_reduce(
    x: Value, axis: int, index: Value, source: Value, reduction: str, *, include_self: bool
) -> Value:
    how = _COMBINED[reduction]
    start = x if include_self else _scatter(x, axis, index, identity_of(how, x.dtype), None)
    total = _scatter(start, axis, index, source, how)
    if reduction != "mean":
        return total
    counts = _scatter(ops.full(x.shape, int(include_self), x.dtype), axis, index, 1, "add")
    counts = ops.maximum(counts, 1)
    if dtypes.is_float(x.dtype):
        return total / counts
    return total / counts - ops.cast(ops.remainder(total, counts) < 0, x.dtype)


def _merged(x: Value, indices: Indices, at: int) -> tuple[Value, Value, list[int]]:
    """`x` with its indexed axes as one at `at`, the offsets along that, and the order of axes."""
    given = {axis: index for axis, index in enumerate(indices) if index is not None}
    if any(index.dtype in _MASKS for index in given.values()):
        raise UnsupportedError("the number of elements that a mask picks depends on data")
    others = [axis for axis in range(x.rank) if axis not in given]
    order, lengths = [*others[:at], *given, *others[at:]], [x.shape[axis] for axis in given]
    shape = [x.shape[axis] for axis in others]
    shape.insert(at, dims.product(lengths))
    offsets = gathering.flat_index(list(map(ops.wrap_index, given.values(), lengths)), lengths)
    return ops.reshape(ops.transpose(x, order), shape), offsets, order


def _place(indices: Indices) -> int:
    """Where the axes of the indices go: in place if they are neighbours, or else first."""
    axes = [axis for axis, index in enumerate(indices) if index is not None]
    return axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0


@operator("index.Tensor", moves=True)
def index(x: Value, indices: Indices) -> Value:
    merged, offsets, _ = _merged(x, indices, at := _place(indices))
    return Take(at)(merged, offsets)


def _with_leading_axes(x: Value, indices: Indices) -> Indices:
    """Spells out the whole axes before neighbouring indices, so that `x` is not transposed.

    A cache can then be updated in place. Single elements are left to the transposition.
    """
    at, given = _place(indices), [index for index in indices if index is not None]
    if at + len(given) == x.rank:
        return indices
    rank = at + max(index.rank for index in given)
    whole = (
        ops.reshape(ops.iota(x.shape[a]), (x.shape[a], *[1] * (rank - a - 1))) for a in range(at)
    )
    return [*whole, *indices[at:]]


@operator("index_put.default", moves=True)
def index_put(x: Value, indices: Indices, values: Value, accumulate: bool) -> Value:
    values, mask = ops.cast(values, x.dtype), indices[-1]
    lone = all(index is None for index in indices[:-1]) and values.size == 1
    if lone and mask is not None and mask.dtype == dtypes.BOOL:
        trailing = x.rank - mask.rank - (len(indices) - 1)
        mask, fill = ops.reshape(mask, mask.shape + (1,) * trailing), ops.reshape(values, ())
        return ops.where(mask, x + fill if accumulate else fill, x)
    indices = _with_leading_axes(x, indices)
    rows, offsets, order = _merged(x, indices, 0)
    at, rest = _place(indices), rows.shape[1:]
    shape = (*rest[:at], *offsets.shape, *rest[at:])
    values = ops.broadcast(ops.reshape(values, values.shape[-len(shape) :] * bool(shape)), shape)
    ahead = range(at, at + offsets.rank)
    values = ops.transpose(values, (*ahead, *(a for a in range(len(shape)) if a not in ahead)))
    how = None if not accumulate else "max" if x.dtype == dtypes.BOOL else "add"
    result = ops.reshape(ops.scatter(rows, offsets, values, how), [x.shape[a] for a in order])
    return ops.transpose(result, inverse(order))
