"""Operators whose output size depends on the data."""

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value, dims, dtypes
from graphsink.ops.composites import selection


def _along(x: Value, axis: int | None) -> tuple[Value, int]:
    """Without an axis, an operator works on the flattened tensor."""
    return (ops.reshape(x, (x.size,)), 0) if axis is None else (x, ops.axis_of(axis, x.rank))


operator("NonZero")(lambda x: selection.non_zero(x, 0))


@operator("Compress")
def compress(x: Value, condition: Value, *, axis: int | None = None) -> Value:
    if condition.rank != 1 or condition.dtype != dtypes.BOOL:
        raise ModelError(f"the condition must be a vector of bool, not {condition.type}")
    x, axis = _along(x, axis)
    return ops.take(x, selection.true_positions(condition), axis)


@operator("Unique")
def unique(x: Value, *, sorted: int, axis: int | None = None) -> list[Value]:
    x, axis = _along(x, axis)
    rows = ops.move_axis(x, axis, 0)
    rows = ops.reshape(rows, (rows.shape[0], dims.product(rows.shape[1:])))
    distinct = selection.distinct_rows(rows, ascending=bool(sorted))
    return [ops.take(x, distinct.firsts, axis), *distinct]


@operator("NonMaxSuppression")
def non_max_suppression(
    boxes: Value,
    scores: Value,
    most: Value | None = None,
    iou_threshold: Value | None = None,
    score_threshold: Value | None = None,
    *,
    center_point_box: int,
) -> Value:
    if center_point_box not in (0, 1):
        raise ModelError(f"center_point_box must be 0 or 1, not {center_point_box}")
    images, _, count = scores.shape
    boxes = ops.expect_shape(boxes, (images, count, 4), "the box tensor")
    a, b = ops.slice_axis(boxes, 2, 0, 2), ops.slice_axis(boxes, 2, 2, 2)
    corners = [a - b / 2, a + b / 2] if center_point_box else [ops.minimum(a, b), ops.maximum(a, b)]
    # As in TensorFlow, from which the operator comes, a score equal to the threshold is dropped.
    lowest = _scalar(score_threshold)
    eligible = ~ops.is_nan(scores) if lowest is None else scores > lowest
    limit = _scalar(most) or ops.constant(0)
    overlap = _scalar(iou_threshold) or ops.constant(0, boxes.dtype)
    return selection.non_max_suppression(ops.concat(corners, 2), scores, eligible, limit, overlap)


def _scalar(given: Value | None) -> Value | None:
    return None if given is None or given.size == 0 else ops.reshape(given, ())
