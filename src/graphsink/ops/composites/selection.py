"""Selections whose size depends on the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from graphsink import ops
from graphsink.ir import Shape, Value, dims
from graphsink.ir.dtypes import BOOL, INT64
from graphsink.ops.indexing import Take

Turn = tuple[Value | bool, Sequence[Value], Sequence[Value]]


def true_positions(mask: Value) -> Value:
    """The row-major offsets of the true elements, in order."""
    mask = ops.reshape(mask, (mask.size,))
    ones = ops.cast(mask, INT64)
    count = ops.to_dim(ops.reduce(ones, "add", [0]), 0, mask.size)
    # Slot 0 takes all the false elements.
    slots = ops.cumulative(ones, "add", 0) * ones
    packed = ops.scatter(ops.full((count + 1,), 0, INT64), slots, ops.iota(mask.size))
    return ops.slice_axis(packed, 0, 1, count)


def coordinates(offsets: Value, shape: Shape) -> list[Value]:
    """For each axis, the positions that the row-major `offsets` stand for."""
    result: list[Value] = []
    for length in reversed(shape[1:]):
        result.insert(0, ops.remainder(offsets, dims.maximum(length, 1)))
        offsets = offsets / dims.maximum(length, 1)
    return [offsets, *result] if shape else []


def stack(parts: Sequence[Value], axis: int) -> Value:
    return ops.concat([ops.unsqueeze(part, axis) for part in parts], axis)


class Distinct(NamedTuple):
    firsts: Value  # where each distinct row first occurs
    groups: Value  # for each row, which distinct row it is
    counts: Value


def distinct_rows(x: Value, *, ascending: bool) -> Distinct:
    """Groups the equal rows of a matrix, by value or else by first occurrence. NaNs are equal."""
    length = x.shape[0]
    order = _row_order(x)
    rows = Take(0)(x, order)
    above = Take(0)(rows, ops.maximum(ops.iota(length) - 1, 0))
    same = ops.equal(rows, above) | (ops.is_nan(rows) & ops.is_nan(above))
    is_new = ~ops.reduce(same, "min", [1], keep=False) | ops.equal(ops.iota(length), 0)
    starts = true_positions(is_new)
    ends = ops.pad_axis(starts, 0, -1, 1, length)
    groups = ops.scatter(order, order, ops.cumulative(ops.cast(is_new, INT64), "add", 0) - 1)
    firsts, counts = Take(0)(order, starts), ends - starts
    if ascending:
        return Distinct(firsts, groups, counts)
    by_age = ops.argsort(firsts, 0)
    renamed = ops.scatter(by_age, by_age, ops.iota(by_age.size))
    return Distinct(Take(0)(firsts, by_age), Take(0)(renamed, groups), Take(0)(counts, by_age))


def _row_order(x: Value) -> Value:
    """The stable lexicographic order of rows: one stable sort per column, from the last."""
    length, width = x.shape
    if x.size == 0:
        return ops.iota(length)
    if width == 1:
        return ops.argsort(ops.squeeze(x, 1), 0)

    def sort_by_column(turn: Value, states: Sequence[Value]) -> Turn:
        keys = Take(0)(Take(1)(x, ops.constant(width - 1) - turn), states[0])
        return True, [Take(0)(states[0], ops.argsort(keys, 0))], []

    return ops.loop(width, True, [ops.iota(length)], sort_by_column)[0][0]


def non_max_suppression(
    corners: Value, scores: Value, eligible: Value, most: Value, overlap: Value
) -> Value:
    """Rows of (image, class, box) for the `most` best boxes of each class, best first.

    `corners` is [images, boxes, 4]: two low coordinates, then two high ones. `scores` and
    `eligible` are [images, classes, boxes]. A box is dropped if its intersection over union with a
    better one that was kept exceeds `overlap`.
    """
    images, classes, boxes = scores.shape
    if scores.size == 0:
        return ops.full((0, 3), 0, INT64)
    scores, eligible = (ops.reshape(x, (images * classes, boxes)) for x in (scores, eligible))

    def one_class(turn: Value, _: Sequence[Value]) -> Turn:
        candidates = true_positions(Take(0)(eligible, turn))
        ranking = ops.argsort(Take(0)(Take(0)(scores, turn), candidates), 0, descending=True)
        ranked = Take(0)(candidates, ranking)
        image = ops.transpose(Take(0)(corners, turn / classes), (1, 0))
        kept = ops.where(_survivors(Take(1)(image, ranked), most, overlap), ranked, -1)
        return True, [], [ops.pad_axis(kept, 0, 0, boxes - kept.size, -1)]

    _, [table] = ops.loop(images * classes, True, [], one_class)
    found = true_positions(table >= 0)
    image, label, _ = coordinates(found, (images, classes, boxes))
    return stack([image, label, Take(0)(ops.reshape(table, (table.size,)), found)], 1)


def _survivors(sides: Value, most: Value, overlap: Value) -> Value:
    """Which of the ranked boxes, the columns of `sides`, are kept. One turn per kept box."""
    count = sides.shape[1]
    top, left, bottom, right = (ops.select(sides, 0, side) for side in range(4))
    area, rank = (bottom - top) * (right - left), ops.iota(count)

    def keep_next(_: Value, states: Sequence[Value]) -> Turn:
        alive, best = states

        def shared(low: Value, high: Value) -> Value:
            start, end = (
                ops.maximum(low, Take(0)(low, best)),
                ops.minimum(high, Take(0)(high, best)),
            )
            return ops.maximum(end - start, 0)

        both = shared(top, bottom) * shared(left, right)
        alive &= ~((rank > best) & (both / (area + Take(0)(area, best) - both) > overlap))
        following = ops.reduce(
            ops.where(alive & (rank > best), rank, count), "min", [0], keep=False
        )
        return following < count, [alive, following], []

    first = [ops.full((count,), True, BOOL), ops.constant(0)]
    (alive, unseen), _ = ops.loop(most, ops.constant(count) > 0, first, keep_next)
    return alive & (rank < unseen)
