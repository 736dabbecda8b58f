"""The memory plan: buffers that are alive together never share a byte."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from passes.graphs import parse, scheduled
from support import check, random

import graphsink
from graphsink.ir import Symbol, dims
from graphsink.schedule import memory
from graphsink.schedule.scalars import Buffer

N, M, UNBOUNDED = Symbol("n", 0, 40), Symbol("m", 1, 9), Symbol("u")
SIZES = [0, 1, 16, 17, 100, 1000, N, N * N, N * M, 40 - N, 64 * M, N % 7 * 50, UNBOUNDED]
spans = st.lists(st.integers(0, 8), min_size=2, max_size=2).map(lambda ends: tuple(sorted(ends)))


def extents(arena, values):
    """The first byte of each buffer and the one past its last, as `Reserve` defines them."""
    placed = {}
    for buffer, lower in arena.above.items():
        start = max((-(-placed[other][1] // 64) * 64 for other in lower), default=0)
        start = start if arena.offsets is None else arena.offsets[buffer]
        placed[buffer] = start, start + dims.evaluate(buffer.bytes, values)
    return placed


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(SIZES), spans), min_size=1, max_size=12), st.booleans())
def test_live_buffers_never_overlap(items, fixed):
    known = {N: 33, M: 5, UNBOUNDED: 7} if fixed else {}
    lifetimes = {Buffer(np.dtype("f4"), dims.substitute(size, known)): span for size, span in items}
    arena = memory.plan(lifetimes)
    for n, m, u in itertools.product([0, 6, 40], [1, 9], [0, 5000]):
        placed = extents(arena, {N: n, M: m, UNBOUNDED: u})
        assert all(start % 64 == 0 for start, _ in placed.values())
        for a, b in itertools.combinations(lifetimes, 2):
            if max(lifetimes[a][0], lifetimes[b][0]) <= min(lifetimes[a][1], lifetimes[b][1]):
                assert max(placed[a][0], placed[b][0]) >= min(placed[a][1], placed[b][1])
        if fixed:
            assert max(end for _, end in placed.values()) <= arena.most_bytes
            assert arena.live_bytes <= arena.most_bytes


def program(text, rows=64):
    weights = {"w": random(64, 64)}
    proto = parse(text, {"x": random(64, 64)}, weights, shapes={"x": (rows, 64)})
    return scheduled(proto)


LAYERS = "a = MatMul(x, w) b = MatMul(a, w) c = MatMul(b, w) d = MatMul(c, w) y = MatMul(d, w)"


def test_a_chain_needs_two_buffers():
    chain = program(LAYERS)
    assert chain.arena_bytes == chain.live_bytes == 2 * 64 * 64 * 4


def test_an_unbounded_dim_leaves_the_arena_unbounded():
    assert program(LAYERS, rows="n").arena_bytes is None


def test_a_residual_is_updated_in_place():
    text = "a = MatMul(x, w) t = Transpose(x) m = MatMul(t, w) b = Add(m, a) y = MatMul(b, w)"
    assert program(text).arena_bytes == 64 * 64 * 4


@pytest.mark.parametrize(
    "update",
    [
        "m = MatMul(a, w) b = Add(m, a)",
        "t = Transpose(a) b = Sub(a, t)",
        "b = Softmax<axis=0>(a)",
        "c = Relu(a) m = MatMul(c, w) b = Add(m, a)",
    ],
    ids=["operand_of_the_product", "read_transposed", "reduced", "read_later"],
)
def test_an_operand_that_is_still_needed_is_not_overwritten(update):
    feeds = {"x": random(70, 70)}
    text = f"a = MatMul(x, w) {update} y = MatMul(b, w)"
    check(parse(text, feeds, {"w": random(70, 70, seed=1) / 9}), feeds)


def test_the_arena_is_reported_at_the_top_of_a_range():
    proto = parse(LAYERS, {"x": random(1, 64)}, {"w": random(64, 64)}, shapes={"x": ("n", 64)})
    summary = graphsink.compile(proto, input_shape="x:1~50,64").summary()
    assert summary["arena_bytes"] == 2 * 50 * 64 * 4
