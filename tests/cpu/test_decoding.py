"""Attention with few queries, and attention that skips masked keys."""

import numpy as np
import pytest
from cpu.formulas import feed, op, to_onnx

import graphsink

LOWEST = np.finfo(np.float32).min


def attention(q, k, v, mask=None):
    scores = q @ k.transpose(0, 1, 3, 2) * 0.25
    return op("Softmax", mask(scores) if mask else scores) @ v


def shared(heads, times, keys, width):
    """Keys or values whose heads are repeated, as exporters spell it."""
    repeated = op("Expand", feed(2, heads, 1, keys, width), [2, heads, times, 1, width])
    return repeated.reshape(2, heads * times, -1, width)


def band(before, after=0):
    """A mask that leaves each query the keys around its own position, counted from the end."""

    def fill(generator, shape):
        rows, keys = np.indices(shape[-2:])
        ahead = keys - rows - (shape[-1] - shape[-2])
        return np.broadcast_to((-before <= ahead) & (ahead <= after), shape).copy()

    return fill


def bias(fill, masked):
    return lambda *arguments: np.where(fill(*arguments), 0, masked).astype(np.float32)


def kinds(summary):
    return {kernel["name"].split("_")[0] for kernel in summary["kernels"]}


def test_few_queries_read_the_keys_in_place(check):
    def grouped(heads, times, depth, columns, rows=1, keys="n", mask=None):
        q = feed(2, heads * times, rows, depth)
        return attention(q, *(shared(heads, times, keys, w) for w in (depth, columns)), mask)

    window = feed(2, 1, 1, "n", fill=bias(band(20), -np.inf))
    outputs = {
        "three_to_a_key": grouped(3, 3, 64, 64) * 2.0,
        "seven_to_a_key": grouped(1, 7, 20, 83, rows=2),
        "unshared": grouped(2, 1, 3, 136, rows=4, keys=129),
        "masked_chunks": grouped(2, 2, 16, 16, mask=lambda scores: scores + window),
    }
    summary = check(outputs, [{"n": n} for n in (1, 17, 128, 300)])
    assert {"attendchunks", "joinchunks"} <= kinds(summary) and "attend" not in kinds(summary)


def test_an_open_number_of_queries_picks_its_kernel(check):
    y = attention(feed(2, 4, "m", 24), shared(2, 2, "n", 24), shared(2, 2, "n", 40))
    wide = attention(feed(1, 2, "m", 8), feed(1, 2, "n", 8), feed(1, 2, "n", "w"))
    sizes = [{"m": m, "n": n, "w": 21} for m, n in [(1, 200), (4, 5), (5, 130), (0, 3), (30, 30)]]
    assert {"attendchunks", "attend"} <= kinds(check({"y": y, "wide": wide}, sizes))


def test_masked_keys_are_skipped(check):
    def masked(mask):
        return attention(feed(1, 2, "m", 8), feed(1, 2, "n", 8), feed(1, 2, "n", 20), mask)

    def holes(generator, shape):
        seen = band(40)(generator, shape) & (generator.random(shape) < 0.5)
        seen[..., 3::7, :] = False
        return seen

    causal = feed("m", "n", fill=bias(band(10_000), -np.inf))
    outputs = {
        "causal": masked(lambda scores: scores + causal),
        "window": masked(lambda x: op("Where", feed(1, 2, "m", "n", fill=band(30, 9)), x, LOWEST)),
        "empty_rows": masked(lambda x: op("Where", feed("m", "n", fill=holes), x, LOWEST)),
    }
    check(outputs, [{"m": 100, "n": 100}, {"m": 9, "n": 2700}, {"m": 200, "n": 2150}])


@pytest.mark.parametrize("operand", ["k", "v"])
def test_nan_behind_a_mask_still_reaches_the_result(operand):
    mask = bias(band(1000), LOWEST)(None, (200, 200))
    proto = to_onnx({"y": attention(*(feed(1, 1, 200, 8) for _ in "qkv"), lambda x: x + mask)})
    q, k, v = (port.name for port in proto.graph.input)
    feeds = {name: np.ones((1, 1, 200, 8), np.float32) for name in (q, k, v)}
    feeds[{"k": k, "v": v}[operand]][0, 0, -1] = np.nan
    assert np.isnan(graphsink.compile(proto).run(feeds)["y"]).all()


def test_nan_in_the_last_panel_of_open_keys_reaches_the_result():
    mask = feed("n", "n")
    proto = to_onnx({"y": attention(*(feed(1, 1, "n", 8) for _ in "qkv"), lambda x: x + mask)})
    model = graphsink.compile(proto)
    for n in range(100, 200, 7):
        q, k, v = np.ones((3, 1, 1, n, 8), np.float32)
        k[0, 0, -1, -1] = np.nan
        arrays = q, k, bias(band(1000), LOWEST)(None, (n, n)), v
        feeds = {port.name: x for port, x in zip(proto.graph.input, arrays, strict=True)}
        assert np.isnan(model.run(feeds)["y"]).all()


def test_an_earlier_mask_may_hide_all_that_the_last_one_leaves(check):
    def padded_on_the_left(generator, shape):
        return np.indices(shape)[-1] >= 30

    padding = feed(1, "n", fill=bias(padded_on_the_left, -np.inf))
    causal = feed("n", "n", fill=bias(band(1000), LOWEST))
    y = attention(*(feed(1, 1, "n", 8) for _ in "qkv"), lambda x: x + padding + causal)
    check({"y": y}, [{"n": 100}])
