"""Long sums, against float64. Terms of one sign and of few values make rounding errors add up."""

import numpy as np
import pytest
from cpu.formulas import constant, evaluate, feed, op, to_onnx

import graphsink

LEVEL_2 = {"deterministic": 1, "deterministic_level": 2}
LONG = 100_000


def two_values(generator, shape):
    return generator.choice(np.float32([0.1, 0.7]), shape)


def terms(*shape):
    return feed(*shape, fill=two_values)


def weights(*shape):
    return constant(two_values(np.random.default_rng(1), shape))


def products(k):
    scores = op("Softmax", terms(2, 3, 2) @ terms(2, 2, k))
    return {
        "run_time": terms(k, 5).transpose(1, 0) @ terms(k, 19),
        "one_column": terms(3, k) @ terms(k, 1),
        "attention": scores @ terms(2, k, 3),
    }


def reductions(k):
    return {
        "leading": op("ReduceSum", terms(k, 5), [0]),
        "trailing": op("ReduceMean", terms(2, k), [1]),
        "around": op("ReduceSum", terms(k, 2, 5), [0, 2]),
        "short_inner": op("ReduceSum", terms(k, 2, 2), [0, 2]),
        "softmax": op("Softmax", terms(k, 4), axis=0),
    }


def test_fixed_lengths(check):
    image = op("Conv", terms(1, 3, 500, 600), weights(17, 3, 1, 1))
    others = {
        "weights": terms(15, LONG) @ weights(LONG, 5),
        "deep_scores": op("Softmax", terms(1, 2, 9000) @ terms(1, 9000, 3) * 0.001)
        @ terms(1, 3, 2),
        "window": op("Conv", terms(1, 9, 60, 61), weights(2, 9, 60, 60), pads=[1, 0, 0, 1]),
        "run_time_window": op("Conv", terms(1, 1, 2, 20_002), terms(2, 1, 1, 20_000)),
        "depthwise": op("Conv", terms(1, 2, 20_002), weights(2, 1, 20_000), group=2),
        "depthwise_rows": op("Conv", terms(1, 2, 7000, 4), weights(2, 1, 6999, 3), group=2),
        "pooled_image": op("GlobalAveragePool", image),
        "wide_rows": op("ReduceSum", terms(30_000, 300), [0]),
    }
    check(products(LONG) | reductions(LONG) | others)


@pytest.mark.long
@pytest.mark.parametrize("options", [{}, LEVEL_2, {"jit_compile": 0}], ids=str)
def test_open_lengths(check, options):
    lengths = [1, 256, 257, 2048, 2049, 2560, 2561, 4096, LONG]
    check(products("k") | reductions("k"), [{"k": k} for k in lengths], **options)


def test_scalar_loops_and_float64():
    x = two_values(np.random.default_rng(0), (LONG * 20,))
    wide = feed(x.size, fill=lambda generator, shape: np.full(shape, 0.1))
    proto = to_onnx({"y": op("ReduceSum", terms(x.size), [0]), "z": op("ReduceSum", wide, [0])})
    feeds = dict(zip((x.name for x in proto.graph.input), (x, np.full(x.size, 0.1)), strict=True))
    got = graphsink.compile(proto, exclude_engines="AiCore|AiVec").run(feeds)
    np.testing.assert_allclose(got["y"], x.sum(dtype=np.float64), rtol=1e-5)
    np.testing.assert_allclose(got["z"], x.size * 0.1, rtol=1e-12)


@pytest.mark.parametrize("length", [256, 2048, 2049, 20_000])
def test_level_2_has_the_same_bits_for_any_batch_and_for_an_open_length(length):
    def outputs(n, k):
        x = terms(n, k)
        return {
            "product": x @ terms(k, 40),
            "rows": op("ReduceSum", x, [1]),
            "columns": op("ReduceSum", op("Sigmoid", terms(k, n)), [0], keepdims=0),
        }

    feeds, _ = evaluate(outputs(23, length), {})
    x, _, columns = feeds
    alone = feeds | {x: feeds[x][:1], columns: feeds[columns][:, :1]}
    expected = graphsink.compile(to_onnx(outputs(1, length)), **LEVEL_2).run(alone)
    for shape in (23, length), ("n", "k"):
        got = graphsink.compile(to_onnx(outputs(*shape)), **LEVEL_2).run(feeds)
        for name, want in expected.items():
            assert got[name][:1].tobytes() == want.tobytes(), name


def test_infinities_and_nan_pass_through_the_totals():
    outputs = {
        "product": terms(3, 9000) @ weights(9000, 2),
        "sum": op("ReduceSum", terms(3, 70_000), [1]),
    }
    feeds, _ = evaluate(outputs, {})
    for x in feeds.values():
        x[:, 5], x[1, 6000], x[2, -1] = np.inf, -np.inf, np.nan
    for y in graphsink.compile(to_onnx(outputs)).run(feeds).values():
        np.testing.assert_array_equal(y[:, 0], [np.inf, np.nan, np.nan])
