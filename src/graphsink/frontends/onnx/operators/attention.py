"""Attention, and the rotary embeddings that transformers apply to its queries and keys."""

import math
from functools import reduce

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.operators.linear_algebra import stretched_to
from graphsink.frontends.onnx.registry import operator
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.frontends.onnx.translator import Subgraph
from graphsink.ir import Dim, DType, Requirement, Value, dims, dtypes
from graphsink.ops.composites import attention as parts
from graphsink.ops.composites.attributes import check_choice


def _by_head(x: Value, heads: int | None, attribute: str) -> Value:
    if x.rank == 4:
        return x
    if heads is None:
        raise ModelError(f"an input of shape {list(x.shape)} needs the attribute '{attribute}'")
    return parts.split_heads(x, heads)


def _fitted(q: Value, k: Value, v: Value) -> tuple[Value, Value]:
    """The keys and values, checked against the queries."""
    (batch, _, _, depth), (_, heads, length, _) = q.shape, k.shape
    k = ops.expect_shape(k, (batch, heads, length, depth), "the key")
    return k, ops.expect_shape(v, (batch, heads, length, v.shape[-1]), "the value")


def _softmax_type(precision: int | None, q: Value) -> DType:
    dtype = dtypes.arithmetic_type(q.dtype) if precision is None else dtype_of(precision)
    if not dtypes.is_float(dtype):
        raise ModelError(f"softmax_precision must be a floating-point type, not {dtype}")
    return dtype


def _weighted_values(weights: Value, v: Value) -> Value:
    v = parts.repeat_heads(ops.widen(v), weights.shape[1])
    return ops.matmul(ops.cast(weights, v.dtype), v)


def _mask_bias(mask: Value, scores: Value, opset: int) -> Value:
    if mask.dtype == dtypes.BOOL:
        bias = ops.where(mask, ops.as_value(0, scores.dtype), -math.inf)
    else:
        bias = ops.cast(mask, scores.dtype)
    if opset >= 24 and mask.rank:  # a mask may stop short of the last keys
        have, keys = mask.shape[-1], scores.shape[-1]
        message = "the mask covers {} keys, but there are only {}"
        bias = ops.require(bias, Requirement(keys - have, message, (have, keys)))
        bias = ops.pad_axis(bias, -1, 0, keys - have, -math.inf)
    return stretched_to(bias, scores)


def _visible(scores: Value, past: Dim, lengths: Value | None, left: int, right: int) -> list[Value]:
    """The conditions under which a query sees a key. A window size of -1 is unbounded."""
    batch, _, queries, keys = scores.shape
    key, query = ops.iota(keys), ops.reshape(ops.iota(queries), (queries, 1))
    conditions = []
    if lengths is None:
        query += past
    else:
        lengths = ops.unsqueeze(ops.expect_shape(lengths, (batch,), "nonpad_kv_seqlen"), 1, 2, 3)
        query += lengths - queries
        conditions.append(key < lengths)
    if left >= 0:
        conditions.append(query - key <= left)
    if right >= 0:
        conditions.append(key - query <= right)
    return conditions


@operator("Attention")
def attention(
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None = None,
    past_key: Value | None = None,
    past_value: Value | None = None,
    lengths: Value | None = None,
    *,
    is_causal: int,
    softcap: float,
    qk_matmul_output_mode: int,
    scale: float | None = None,
    q_num_heads: int | None = None,
    kv_num_heads: int | None = None,
    softmax_precision: int | None = None,
    left_window_size: int = -1,
    right_window_size: int = -1,
    opset: int,
) -> list[Value]:
    if qk_matmul_output_mode not in range(4):
        raise ModelError(f"qk_matmul_output_mode is 0, 1, 2 or 3, not {qk_matmul_output_mode}")
    if min(left_window_size, right_window_size) < -1:
        raise ModelError("a window size must be at least -1")
    if (past_key is None) != (past_value is None) or (past_key and lengths):
        raise ModelError("past_key and past_value go together, and not with nonpad_kv_seqlen")
    packed, q = q.rank == 3, _by_head(q, q_num_heads, "q_num_heads")
    k, v = (_by_head(x, kv_num_heads, "kv_num_heads") for x in (k, v))
    if past_key and past_value:
        k, v = ops.concat([past_key, k], 2), ops.concat([past_value, v], 2)
    k, v = _fitted(q, k, v)

    scores = parts.scores_of(q, k, scale)
    capped = ops.tanh(scores / softcap) * softcap if softcap > 0 else scores
    past = past_key.shape[2] if past_key else 0
    right = 0 if is_causal else right_window_size
    bias = mask and _mask_bias(mask, scores, opset)
    if conditions := _visible(scores, past, lengths, left_window_size, right):
        visible = reduce(Value.__and__, conditions)
        bias = ops.where(visible, bias or ops.as_value(0, scores.dtype), -math.inf)
    biased = capped + bias if bias else capped
    precision = _softmax_type(softmax_precision, q)
    weights = ops.softmax(biased if precision == q.dtype else ops.cast(biased, precision), -1)
    y = _weighted_values(weights, v)
    if bias and (mask or lengths or left_window_size >= 0):
        # A query that sees no key gives zeros. Testing the weights for NaN instead would also
        # hide a NaN that came from the inputs.
        fully_masked = ops.equal(ops.reduce(ops.with_rank(bias, 4), "max", [-1]), -math.inf)
        y, weights = ops.where(fully_masked, 0, y), ops.where(fully_masked, 0, weights)
    qk_output = (scores, capped, biased, weights)[qk_matmul_output_mode]
    return [
        ops.cast(parts.merge_heads(y) if packed else y, q.dtype),
        k,
        v,
        ops.cast(qk_output, q.dtype),
    ]


@operator("FlexAttention", domain="ai.onnx.preview")
def flex_attention(
    q: Value,
    k: Value,
    v: Value,
    *,
    scale: float | None = None,
    score_mod: Subgraph | None = None,
    prob_mod: Subgraph | None = None,
    softmax_precision: int | None = None,
) -> Value:
    def modified(x: Value, modifier: Subgraph | None) -> Value:
        [result] = modifier(x) if modifier else [x]
        return ops.expect_shape(ops.as_value(result, x.dtype), x.shape, "a modifier's result")

    k, v = _fitted(q, k, v)
    scores = ops.cast(parts.scores_of(q, k, scale), _softmax_type(softmax_precision, q))
    weights = modified(ops.softmax(modified(scores, score_mod), -1), prob_mod)
    return ops.cast(_weighted_values(weights, v), q.dtype)


@operator("LinearAttention")
def linear_attention(
    q: Value,
    k: Value,
    v: Value,
    past: Value | None = None,
    decay: Value | None = None,
    beta: Value | None = None,
    *,
    q_num_heads: int,
    kv_num_heads: int,
    v_num_heads: int = 0,
    update_rule: str,
    scale: float,
    chunk_size: int,  # a hint that changes no result
    outputs: int,
) -> list[Value]:
    check_choice("update_rule", update_rule, ("linear", "gated", "delta", "gated_delta"))
    for name, given, word in (("decay", decay, "gated"), ("beta", beta, "delta")):
        if (given is None) == (word in update_rule):
            raise ModelError(f"the rule '{update_rule}' {'takes no' if given else 'needs'} {name}")
    if (
        kv_num_heads < 1
        or q_num_heads % kv_num_heads
        or (v_num_heads and q_num_heads != kv_num_heads)
    ):
        raise ModelError(f"{q_num_heads} query heads do not fit {kv_num_heads} key heads")
    dtype, state_dtype = q.dtype, (past or q).dtype
    (batch, length, _), heads = q.shape, v_num_heads or kv_num_heads

    def by_head(x: Value, count: Dim, what: str, widths: tuple[Dim, ...] = ()) -> Value:
        x = parts.split_heads(ops.cast(x, dtypes.FLOAT32), count)
        width = x.shape[3] if not widths or x.shape[3] in widths else widths[0]
        return ops.expect_shape(x, (batch, count, length, width), what)

    q, v = by_head(q, q_num_heads, "the query"), by_head(v, heads, "the value")
    depth = q.shape[3]
    q = parts.repeat_heads(q, v_num_heads or q_num_heads)
    k = parts.repeat_heads(by_head(k, kv_num_heads, "the key", (depth,)), heads)
    decay = decay and by_head(decay, heads, "the decay", (depth, 1))
    beta = beta and by_head(beta, 1 if beta.shape[-1] == 1 else heads, "beta", (1,))
    shape = batch, heads, depth, v.shape[3]
    state = ops.expect_shape(past, shape, "the state") if past else ops.full(shape, 0, q.dtype)
    state, [y, *states] = parts.linear_attention(
        q, k, v, ops.cast(state, q.dtype), decay, beta, keep_states=outputs > 2
    )
    y = parts.merge_heads(ops.move_axis(parts.scaled(y, scale or None, depth), 0, 2))
    states = [state, *(ops.move_axis(stack, 0, 1) for stack in states)]
    return [ops.cast(y, dtype), *(ops.cast(x, state_dtype) for x in states)]


@operator("RotaryEmbedding")
@ops.widened
def rotary_embedding(
    x: Value,
    cos: Value,
    sin: Value,
    positions: Value | None = None,
    *,
    interleaved: int,
    rotary_embedding_dim: int,
    num_heads: int | None = None,
) -> Value:
    heads = _by_head(x, num_heads, "num_heads")
    batch, _, length, width = heads.shape
    rotated = rotary_embedding_dim or width
    if rotary_embedding_dim < 0 or rotated % 2 == 1 or dims.at_most(width + 1, rotated):
        raise ModelError(f"cannot rotate {rotated} of a head's {width} elements in pairs")

    def angles(cache: Value) -> Value:
        cache = ops.expect_shape(cache, (*cache.shape[:-1], rotated // 2), "a cache")
        cache = ops.take(cache, positions) if positions else cache
        return ops.unsqueeze(ops.broadcast(cache, (batch, length, rotated // 2)), 1)

    y = parts.rotate(heads, angles(cos), angles(sin), interleaved=bool(interleaved))
    return parts.merge_heads(y) if x.rank == 3 else y
