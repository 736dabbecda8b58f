"""Gathers, scatters, and the selections whose size depends on the data."""

import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import RunError


def integers(low, high, *shape):
    return np.random.default_rng(shape).integers(low, high, shape)


def test_gather_with_constant_indices():
    indices = [-1, 2, [0, 2, 4], [[3, 2], [1, 0]], [-3, -1], [-1, 0, 1], [1, 1], np.zeros(0, int)]
    nodes = [node("Gather", f"x i{k}", f"y{k}", axis=1) for k in range(len(indices))]
    weights = {f"i{k}": index for k, index in enumerate(indices)}
    feeds = [{"x": random(2, n, 3)} for n in (5, 8)]
    outputs = " ".join(n.output[0] for n in nodes)
    proto = model(nodes, feeds[0], weights, outputs, shapes={"x": [2, "n", 3]})
    check(proto, *feeds)
    with pytest.raises(RunError):
        run_compiled(proto, {"x": random(2, 4, 3)})


def test_indexing_open_dims():
    nodes = [
        node("GatherElements", "x i", "a", axis=1),
        node("GatherND", "x i", "b", batch_dims=1),
        node("ScatterElements", "x i a", "c", axis=1, reduction="add"),
        node("GatherND", "x i", "rows"),
        node("ScatterND", "x i rows", "d", reduction="mul"),
        node("Trilu", "x k", "e", upper=0),
        node("OneHot", "i depth values", "f", axis=1),
        node("ReverseSequence", "x lengths", "g", batch_axis=0, time_axis=1),
    ]
    feeds = [
        {"x": random(n, m, 3), "i": integers(-2, 2, n, k, 2), "lengths": integers(1, m + 1, n)}
        for n, m, k in ((2, 4, 5), (3, 2, 1))
    ]
    weights = {"k": -1, "depth": 3, "values": np.float32([-1, np.inf])}
    shapes = {"x": ["n", "m", 3], "i": ["n", "k", 2], "lengths": ["n"]}
    check(model(nodes, feeds[0], weights, "a b c d e f g", shapes=shapes), *feeds)


@pytest.mark.parametrize("bad", [node("GatherND", "x i"), node("GatherElements", "x i", axis=1)])
def test_each_index_component_is_checked(bad):
    feeds = {"x": random(3, 3), "i": np.array([[0, 3]])}
    with pytest.raises(RunError, match="out of range"):
        run_compiled(model([bad], feeds), feeds)


def test_integer_mean_floors_and_does_not_overflow():
    feeds = {"x": np.array([2**62, -3, 7]), "u": np.array([2**62, 2**62 + 4, 0])}
    nodes = [node("ScatterElements", "x i u", reduction="mean")]
    got = run_compiled(model(nodes, feeds, {"i": [0, 0, 1]}, opset=29), feeds)
    assert_close(got, {"y": np.array([2**62 + 1, -2, 7])})


def test_one_hot_ignores_negative_indices_before_opset_11():
    feeds = {"i": np.array([-1, 1])}
    proto = model([node("OneHot", "i n v")], feeds, {"n": 2, "v": [0, 1]}, opset=9)
    assert_close(run_compiled(proto, feeds), {"y": np.array([[0, 0], [0, 1]])})


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_range_of_run_time_operands(dtype):
    triples = [(0, 7, 2), (5, -4, -3), (3, 3, 1), (4, 1, 1)]
    feeds = [{k: np.array(v, dtype) for k, v in zip("abc", t, strict=True)} for t in triples]
    check(model([node("Range", "a b c")], feeds[0]), *feeds)


def test_non_zero_and_compress():
    nodes = [node("NonZero", "x", "a"), node("Compress", "x c", "b", axis=-1)]
    nodes.append(node("Compress", "x c", "d"))
    feeds = [
        {"x": np.float32([[0, np.nan, -0.0], [2, 0, 1]]), "c": np.array([False, True])},
        {"x": np.zeros((1, 2), np.float32), "c": np.array([False, False])},
        {"x": random(2, 0), "c": np.zeros(0, bool)},
    ]
    shapes = {"x": ["n", "m"], "c": ["k"]}
    check(model(nodes, feeds[0], None, "a b d", shapes=shapes), *feeds)


@pytest.mark.parametrize("ascending", [0, 1])
@pytest.mark.parametrize("axis", [{}, {"axis": 1}])
def test_unique(ascending, axis):
    feeds = [{"x": integers(0, 3, *shape)} for shape in ((2, 30), (1, 1), (3, 9))]
    nodes = [node("Unique", "x", "y i j c", sorted=ascending, **axis)]
    check(model(nodes, feeds[0], None, "y i j c", shapes={"x": ["n", "m"]}), *feeds)


def test_unique_rows_that_differ_only_far_along():
    feeds = []
    for width, column in (100, 0), (100, 8), (100, 63), (100, 64), (100, 99), (5, 4):
        x = np.repeat(integers(0, 2, 40, 1), width, 1)
        x[:, column] = integers(0, 5, 40)
        feeds.append({"x": x})
    nodes = [node("Unique", "x", "y i j c", axis=0)]
    check(model(nodes, feeds[0], None, "y i j c", shapes={"x": ["n", "m"]}), *feeds)


@pytest.mark.parametrize("shape", [["n"], None])
@pytest.mark.parametrize("x", [[], [np.nan, 1, np.nan, -np.inf]])
def test_unique_of_nothing_and_of_nan(x, shape):
    feeds = {"x": np.float32(x)}
    nodes = [node("Unique", "x", "y i j c")]
    proto = model(nodes, feeds, None, "y i j c", shapes=shape and {"x": shape})
    expected = dict(zip("yijc", np.unique(feeds["x"], True, True, True), strict=True))
    assert_close(run_compiled(proto, feeds), expected)


@pytest.mark.parametrize("centred", [0, 1])
def test_non_max_suppression(centred):
    cases = [(2, 3, 40, 5, 0.0), (1, 2, 10_000, 30, 0.5), (1, 2, 9, 2**62, -9), (1, 1, 9, 3, 9)]
    feeds = [
        {
            "boxes": np.abs(random(images, count, 4)),
            "scores": random(images, classes, count).round(1),
            "most": np.array([most]),
            "lowest": np.float32([lowest]),
        }
        for images, classes, count, most, lowest in [*cases, (1, 1, 0, 3, 0), (1, 1, 4, 0, 0)]
    ]
    nodes = [node("NonMaxSuppression", "boxes scores most iou lowest", center_point_box=centred)]
    shapes = {"boxes": ["b", "n", 4], "scores": ["b", "c", "n"]}
    check(model(nodes, feeds[0], {"iou": np.float32([0.3])}, shapes=shapes), *feeds)
