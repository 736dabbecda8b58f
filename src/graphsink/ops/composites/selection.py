"""Selections whose size depends on the data."""

from collections.abc import Sequence
from typing import NamedTuple

from graphsink import ops
from graphsink.ir import Shape, Value, dims
from graphsink.ir.dtypes import BOOL, INT32, INT64
from graphsink.ops.control import Turn
from graphsink.ops.indexing import Take
from graphsink.ops.suppression import Suppression

FIRST_COLUMNS = 8


def true_positions(mask: Value) -> Value:
    """The row-major offsets of the true elements, in order."""
    mask = ops.reshape(mask, (mask.size,))
    count = ops.to_dim(ops.reduce(ops.cast(mask, INT64), "add", [0]), 0, mask.size)
    return ops.argsort(mask, 0, descending=True, count=count)


def coordinates(offsets: Value, shape: Shape) -> list[Value]:
    """For each axis, the positions that the row-major `offsets` stand for."""
    result: list[Value] = []
    for length in reversed(shape[1:]):
        result.insert(0, ops.remainder(offsets, dims.maximum(length, 1)))
        offsets = offsets / dims.maximum(length, 1)
    return [offsets, *result] if shape else []


def stack(parts: Sequence[Value], axis: int) -> Value:
    return ops.concat([ops.unsqueeze(part, axis) for part in parts], axis)


def non_zero(x: Value, axis: int) -> Value:
    """A matrix of where `x` is not 0, in which the coordinates of one element lie along `axis`."""
    found = true_positions(ops.cast(x, BOOL))
    if x.rank == 0:
        return ops.full((found.size, 0) if axis else (0, found.size), 0, INT64)
    return stack(coordinates(found, x.shape), axis)


class Distinct(NamedTuple):
    firsts: Value  # where each distinct row first occurs
    groups: Value  # for each row, which distinct row it is
    counts: Value


def distinct_rows(x: Value, *, ascending: bool) -> Distinct:
    """Groups the equal rows of a matrix, by value or else by first occurrence. NaNs are equal."""
    length = x.shape[0]
    order = _row_order(x)
    is_new = ~_repeats(x, order) | ops.equal(ops.iota(length), 0)
    starts = true_positions(is_new)
    ends = ops.pad_axis(starts, 0, -1, 1, length)
    groups = ops.scatter(order, order, ops.cumulative(ops.cast(is_new, INT64), "add", 0) - 1)
    firsts, counts = Take(0)(order, starts), ends - starts
    if ascending:
        return Distinct(firsts, groups, counts)
    by_first = ops.argsort(firsts, 0)
    renamed = ops.scatter(by_first, by_first, ops.iota(by_first.size))
    return Distinct(Take(0)(firsts, by_first), Take(0)(renamed, groups), Take(0)(counts, by_first))


def _repeats(x: Value, order: Value) -> Value:
    """With the rows in that order, whether each equals the one before it. The first does."""
    before = Take(0)(order, ops.maximum(ops.iota(order.size) - 1, 0))
    rows, above = Take(0)(x, order), Take(0)(x, before)
    same = ops.equal(rows, above) | (ops.is_nan(rows) & ops.is_nan(above))
    return ops.reduce(same, "min", [1], keep=False)


def _row_order(x: Value) -> Value:
    """The stable lexicographic order of rows. Their first few columns usually settle it."""
    length, width = x.shape
    if x.size == 0:
        return ops.iota(length)
    if width == 1:
        return ops.argsort(ops.squeeze(x, 1), 0)
    if dims.at_most(width, FIRST_COLUMNS):
        return _order_by_columns(x)

    def try_more_columns(_: Value, states: Sequence[Value]) -> Turn:
        count = ops.minimum(states[1], width)
        head = ops.slice_axis(x, 1, 0, ops.to_dim(count, 0, width))
        order = _order_by_columns(head)
        tied = ops.reduce(_repeats(head, order) & ~_repeats(x, order), "max", [0])
        return tied, [order, count * FIRST_COLUMNS], []

    first = [ops.iota(length), ops.constant(FIRST_COLUMNS)]
    return ops.loop(None, True, first, try_more_columns)[0][0]


def _order_by_columns(x: Value) -> Value:
    """One stable sort for each column, from the last."""
    length, width = x.shape

    def sort_by_column(turn: Value, states: Sequence[Value]) -> Turn:
        keys = Take(0)(Take(1)(x, ops.constant(width - 1) - turn), states[0])
        return True, [Take(0)(states[0], ops.argsort(keys, 0))], []

    return ops.loop(width, True, [ops.iota(length)], sort_by_column)[0][0]


def non_max_suppression(
    corners: Value, scores: Value, eligible: Value, most: Value, overlap: Value
) -> Value:
    """Rows of (image, class, box) for the `most` best boxes of each class; see `Suppression`."""
    if scores.size == 0:
        return ops.full((0, 3), 0, INT64)
    # Exporters write "no limit" as a huge number, which must not size the table.
    candidates = ops.reduce(ops.cast(eligible, INT32), "add", [2])
    needed = ops.cast(ops.reduce(candidates, "max", [0, 1, 2], keep=False), INT64)
    count = ops.to_dim(ops.maximum(ops.minimum(most, needed), 0), 0, scores.shape[2])
    table = Suppression(count)(corners, scores, eligible, overlap)
    found = true_positions(table >= 0)
    image, label, _ = coordinates(found, table.shape)
    return stack([image, label, Take(0)(ops.reshape(table, (table.size,)), found)], 1)
