"""Classification losses, over scores shaped [n, classes, *space]."""

from typing import Any

from graphsink import ops
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value, dtypes
from graphsink.ops.composites.attributes import check_choice
from graphsink.ops.composites.functions import log_softmax


@operator("NegativeLogLikelihoodLoss")
@ops.widened
def negative_log_likelihood(
    x: Value,
    target: Value,
    weights: Value | None = None,
    *,
    reduction: str,
    ignore_index: int | None = None,
) -> Value:
    check_choice("reduction", reduction, ("none", "sum", "mean"))
    batch, classes, *space = x.shape
    target = ops.cast(ops.expect_shape(target, (batch, *space), "the target"), dtypes.INT64)
    ignored = ops.constant(False) if ignore_index is None else ops.equal(target, ignore_index)
    target = ops.wrap_index(ops.where(ignored, 0, target), classes)
    rows = ops.reshape(ops.iota(target.size), target.shape)
    picked = ops.take(ops.reshape(ops.move_axis(x, 1, -1), (x.size,)), rows * classes + target)
    if weights is None:
        weight = ops.full(target.shape, 1, x.dtype)
    else:
        weight = ops.take(ops.expect_shape(weights, (classes,), "the weight"), target)
    losses = ops.where(ignored, 0, -picked * weight)
    if reduction == "none":
        return losses
    total, count = (
        ops.reduce(terms, "add", range(target.rank), keep=False)
        for terms in (losses, ops.where(ignored, 0, weight))
    )
    return total if reduction == "sum" else total / count


@operator("SoftmaxCrossEntropyLoss")
@forwarding_to(negative_log_likelihood)
def softmax_cross_entropy(
    x: Value, target: Value, weights: Value | None = None, **attributes: Any
) -> list[Value]:
    log_probabilities = log_softmax(ops.widen(x), 1)
    loss = negative_log_likelihood(log_probabilities, target, weights, **attributes)
    return [ops.cast(loss, x.dtype), ops.cast(log_probabilities, x.dtype)]
