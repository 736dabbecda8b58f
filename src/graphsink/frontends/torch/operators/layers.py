"""Matrix products, attention, softmax and the normalisations."""

from __future__ import annotations

import math
from collections.abc import Sequence

from graphsink import ops
from graphsink.errors import UnsupportedError
from graphsink.frontends.torch.operators.shapes import with_axis
from graphsink.frontends.torch.registry import operator
from graphsink.frontends.torch.tensors import converted
from graphsink.ir import Dim, Operand, Type, Value
from graphsink.ops.composites import attention, functions
from graphsink.ops.composites.gathering import along, positions

operator("mm.default", "bmm.default")(lambda a, b: ops.matmul(a, b))


@operator("addmm.default")
def add_product(bias: Value, a: Value, b: Value, *, beta: Operand, alpha: Operand) -> Value:
    product = ops.matmul(a, b) * converted(alpha, a.dtype)
    return product if beta == 0 else product + bias * converted(beta, a.dtype)


@operator("_softmax")
def softmax(x: Value, axis: int, half_to_float: bool) -> Value:
    return ops.softmax(with_axis(x), axis)


@operator("_log_softmax")
def log_softmax(x: Value, axis: int, half_to_float: bool) -> Value:
    return functions.log_softmax(with_axis(x), axis)


def _affine(y: Value, scale: Value | None, bias: Value | None) -> Value:
    y = y if scale is None else y * ops.cast(scale, y.dtype)
    return y if bias is None else y + ops.cast(bias, y.dtype)


def _per_channel(x: Value, *vectors: Value | None) -> list[Value | None]:
    return [vector and along(vector, 1, x.rank) for vector in vectors]


def _normalized(x: Value, axes: Sequence[int], epsilon: float) -> list[Value]:
    """Also the mean and the reciprocal deviation, which only a backward pass reads."""
    if isinstance(epsilon, Value):
        raise UnsupportedError("epsilon must be a constant")
    mean, variance = functions.moments(x, axes)
    return [ops.normalize(x, axes, epsilon), mean, 1 / ops.sqrt(variance + epsilon)]


@operator("native_layer_norm")
def layer_norm(
    x: Value, shape: Sequence[Dim], scale: Value | None, bias: Value | None, epsilon: float
) -> list[Value]:
    y, *statistics = _normalized(x, range(x.rank - len(shape), x.rank), epsilon)
    return [_affine(y, scale, bias), *statistics]


@operator("native_group_norm")
def group_norm(
    x: Value,
    scale: Value | None,
    bias: Value | None,
    batch: Dim,
    channels: Dim,
    area: Dim,
    groups: int,
    epsilon: float,
) -> list[Value]:
    grouped = ops.reshape(x, (x.shape[0], groups, channels // groups, *x.shape[2:]))
    y, *statistics = _normalized(grouped, range(2, grouped.rank), epsilon)
    y = _affine(ops.reshape(y, x.shape), *_per_channel(x, scale, bias))
    return [y, *(ops.reshape(part, (x.shape[0], groups)) for part in statistics)]


@operator("_native_batch_norm_legit_no_training")
def batch_norm(
    x: Value,
    scale: Value | None,
    bias: Value | None,
    mean: Value,
    variance: Value,
    momentum: float,
    epsilon: Operand,
    *,
    out: Sequence[Type],
) -> list[Value]:
    factor = _affine(1 / ops.sqrt(variance + converted(epsilon, x.dtype)), scale, None)
    y = _affine(x, *_per_channel(x, factor, _affine(-mean, factor, bias)))
    return [y, *(ops.full(unused.shape, 0, unused.dtype) for unused in out[1:])]


def _scores(q: Value, k: Value, causal: bool, mask: Value | None, scale: Operand | None) -> Value:
    scores = _scaled(ops.matmul(q, _transposed(attention.repeat_heads(k, q.shape[1]))), scale, q)
    scores = scores if mask is None else scores + ops.cast(mask, scores.dtype)
    return _causal(scores) if causal else scores


def _causal(scores: Value) -> Value:
    shape = scores.shape[-2:]
    return ops.where(positions(shape, 1) <= positions(shape, 0), scores, -math.inf)


def _scaled(x: Value, scale: Operand | None, q: Value) -> Value:
    return attention.scaled(x, None, q.shape[3]) if scale is None else x * converted(scale, x.dtype)


def _transposed(x: Value) -> Value:
    return ops.move_axis(x, -1, -2)


@operator("_scaled_dot_product_flash_attention_for_cpu")
def scaled_attention(
    q: Value,
    k: Value,
    v: Value,
    dropout: float,
    causal: bool,
    *,
    attn_mask: Value | None,
    scale: Operand | None,
) -> list[Value]:
    """Also the log of each softmax's divisor. A query whose keys are all masked gives zeros."""
    if dropout:
        raise UnsupportedError("dropout is not supported")
    scores = _scores(q, k, causal, attn_mask, scale)
    y = ops.matmul(ops.softmax(scores, -1), attention.repeat_heads(v, q.shape[1]))
    peak = ops.reduce(scores, "max", [-1])
    log_total = peak + ops.log(ops.reduce(ops.exp(scores - peak), "add", [-1]))
    if attn_mask is not None:
        mask = ops.with_rank(attn_mask, 4)
        mask = _causal(ops.broadcast(mask, mask.shape[:2] + scores.shape[2:])) if causal else mask
        fully_masked = ops.equal(ops.reduce(mask, "max", [-1]), -math.inf)
        y, log_total = ops.where(fully_masked, 0, y), ops.where(fully_masked, 0, log_total)
    return [y, ops.squeeze(log_total, -1)]


@operator("_scaled_dot_product_flash_attention_for_cpu_backward")
def scaled_attention_backward(
    gradient: Value,
    q: Value,
    k: Value,
    v: Value,
    y: Value,
    log_total: Value,
    dropout: float,
    causal: bool,
    *,
    attn_mask: Value | None,
    scale: Operand | None,
) -> list[Value]:
    heads = q.shape[1]

    def of_shared_heads(x: Value, like: Value) -> Value:
        shape = (like.shape[0], like.shape[1], heads // like.shape[1], *like.shape[2:])
        return ops.reduce(ops.reshape(x, shape), "add", [2], keep=False)

    weights = ops.exp(_scores(q, k, causal, attn_mask, scale) - ops.unsqueeze(log_total, -1))
    of_weights = ops.matmul(gradient, _transposed(attention.repeat_heads(v, heads)))
    of_scores = _scaled(weights * (of_weights - ops.reduce(gradient * y, "add", [-1])), scale, q)
    return [
        ops.matmul(of_scores, attention.repeat_heads(k, heads)),
        of_shared_heads(ops.matmul(_transposed(of_scores), q), k),
        of_shared_heads(ops.matmul(_transposed(weights), gradient), v),
    ]
