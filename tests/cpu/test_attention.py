"""Fused attention."""

import numpy as np
from cpu.formulas import feed, op


def attention(q, k, v, score=lambda s: s, zero_nan=False):
    p = op("Softmax", score(q @ k * 0.25))
    return (op("Where", op("IsNaN", p), 0.0, p) if zero_nan else p) @ v


def heads(batch, queries, keys, depth, columns, **keywords):
    k = feed(batch, keys, depth).transpose(0, 2, 1)
    return attention(feed(batch, queries, depth), k, feed(batch, keys, columns), **keywords)


def masked(*shape):
    """Hides some keys from each query, and all of them from the first."""

    def fill(generator, shape):
        visible = generator.random(shape) < 0.7
        visible[:1] = False
        return visible

    return lambda scores: op("Where", feed(*shape, fill=fill), scores, -np.inf)


def test_fixed_shapes(check):
    def split(*perm):
        return feed(2, 19, 96).reshape(2, 19, 3, 32).transpose(*perm)

    interleaved = attention(split(0, 2, 1, 3), split(0, 2, 3, 1), split(0, 2, 1, 3))
    causal = np.triu(np.full((70, 70), -np.inf), 1)
    check(
        {
            "one_key": heads(2, 3, 1, 5, 3),
            "one_query": heads(3, 1, 33, 16, 17),
            "causal": heads(3, 70, 70, 16, 16, score=lambda s: s + causal),
            "masked_row_is_nan": heads(2, 9, 15, 7, 8, score=masked(9, 15)),
            "masked_row_is_zero": heads(2, 9, 17, 7, 8, score=masked(9, 17), zero_nan=True),
            "capped_scores": heads(1, 5, 16, 4, 4, score=lambda s: op("Tanh", s) * 9.0 + feed(16)),
            "scores_beyond_exp": heads(1, 5, 7, 4, 4, score=lambda s: s + 100.0),
            "grouped_heads": attention(feed(2, 3, 6, 8), feed(2, 1, 8, 9), feed(2, 1, 9, 5)),
            "interleaved_heads": interleaved.transpose(0, 2, 1, 3).reshape(2, 19, 96),
        }
    )


def test_open_shapes(check):
    edges = [1, 3, 4, 5, 8, 9, 15, 16, 17, 32, 33, 49, 65]
    sizes = [(2, edges[i - 5], keys, edges[i - 3]) for i, keys in enumerate(edges)]
    sizes += [(3, 70, 200, 24), (2, 3, 0, 4), (2, 0, 3, 4), (0, 3, 3, 4), (2, 3, 3, 0)]
    check(
        {
            "padding_mask": heads("b", "q", "k", 16, 24, score=lambda s: s + feed("b", 1, "k")),
            "open_head_size": heads("b", "q", "k", "d", "d", score=masked("q", "k"), zero_nan=True),
        },
        [dict(zip("bqkd", row, strict=True)) for row in sizes],
    )
