"""Feature extraction, as classical machine learning pipelines export it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.operators.shapes import check_choice
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value, dims, dtypes
from graphsink.ops.composites import gathering


@operator("Binarizer", domain="ai.onnx.ml")
def binarizer(x: Value, *, threshold: float) -> Value:
    return ops.cast(ops.cast(x, dtypes.FLOAT64) > threshold, x.dtype)


@operator("ArrayFeatureExtractor", domain="ai.onnx.ml")
def array_feature_extractor(x: Value, indices: Value) -> Value:
    rows = ops.unsqueeze(x, 0) if x.rank == 1 else x
    return gathering.gather(rows, ops.reshape(indices, (indices.size,)), -1)


@operator("TfIdfVectorizer")
def tf_idf_vectorizer(
    x: Value,
    *,
    mode: str,
    min_gram_length: int,
    max_gram_length: int,
    max_skip_count: int,
    ngram_counts: Sequence[int],
    ngram_indexes: Sequence[int],
    pool_int64s: Sequence[int],
    weights: Sequence[float] | None = None,
) -> Value:
    check_choice("mode", mode, ("TF", "IDF", "TFIDF"))
    if x.rank not in (1, 2) or not dtypes.is_integer(x.dtype):
        raise ModelError(f"it takes a vector or a matrix of integers, not {x.type}")
    tokens, counts = ops.cast(x, dtypes.INT64), []
    for length, (start, end) in enumerate(pairwise([*ngram_counts, len(pool_int64s)]), 1):
        grams = ops.constant(np.array(pool_int64s[start:end], np.int64).reshape(-1, length))
        count = ops.full((*x.shape[:-1], grams.shape[0]), 0, dtypes.FLOAT32)
        if min_gram_length <= length <= max_gram_length:
            for step in range(1, 2 + (max_skip_count if length > 1 else 0)):
                count += _occurrences(tokens, grams, step)
        counts.append(count)
    y = ops.concat(counts, x.rank - 1)
    y = ops.expect_shape(y, (*x.shape[:-1], len(ngram_indexes)), "the count of each n-gram")
    if mode != "TF":
        scale = ops.constant(np.array(weights or 1, np.float32))
        y = (ops.minimum(y, 1) if mode == "IDF" else y) * scale
    y = ops.move_axis(y, x.rank - 1, 0)
    blank = ops.full((max(ngram_indexes) + 1, *y.shape[1:]), 0, y.dtype)
    places = ops.constant(np.array(ngram_indexes, np.int64)[:, None])
    return ops.move_axis(gathering.scatter_nd(blank, places, y, "add"), 0, x.rank - 1)


def _occurrences(tokens: Value, grams: Value, step: int) -> Value:
    """How often each row of `grams` lies along the last axis, with its tokens `step` apart."""
    axis, length = tokens.rank - 1, dims.evaluate(grams.shape[1], {})
    starts = dims.maximum(tokens.shape[axis] - (length - 1) * step, 0)
    places = ops.reshape(ops.iota(starts), (starts, 1, 1)) + ops.iota(length) * step
    found = ops.reduce(ops.equal(ops.take(tokens, places, axis), grams), "min", [-1], keep=False)
    return ops.reduce(ops.cast(found, dtypes.FLOAT32), "add", [axis], keep=False)
