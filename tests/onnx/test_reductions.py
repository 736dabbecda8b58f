"""Reductions, running totals and rankings."""

import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import Error

NAMES = "L1 L2 LogSum LogSumExp Max Mean Min Prod Sum SumSquare"
OPEN = {"x": ["a", "b", 5]}


@pytest.mark.parametrize("opset", [11, 18])
def test_reductions_on_open_dims(opset):
    inputs, axes = ("x", {"axes": [-1, 0]}) if opset < 18 else ("x axes", {})
    nodes = [node("Reduce" + name, inputs, name, keepdims=0, **axes) for name in NAMES.split()]
    feeds = [{"x": abs(random(a, b, 5))} for a, b in ((3, 4), (1, 1), (2, 0))]
    check(model(nodes, feeds[0], {"axes": [-1, 0]}, NAMES, opset=opset, shapes=OPEN), *feeds)


def test_log_sum_exp_of_large_and_infinite_values():
    x = np.float32([[1000, 1000], [-np.inf, -np.inf], [np.inf, 1], [np.nan, 1]])
    proto = model([node("ReduceLogSumExp", "x", axes=[1], keepdims=0)], {"x": x}, opset=13)
    expected = np.float32([1000 + np.log(2), -np.inf, np.inf, np.nan])
    assert_close(run_compiled(proto, {"x": x}), {"y": expected})


def test_integer_mean_truncates_and_does_not_overflow():
    feeds = {"x": np.int32([[2**31 - 1, 2**31 - 3], [-3, 0]])}
    proto = model([node("ReduceMean", "x", axes=[1], keepdims=0)], feeds, opset=13)
    assert_close(run_compiled(proto, feeds), {"y": np.int32([2**31 - 2, -1])})


def test_rankings_break_ties_by_position():
    nodes = [
        node("ArgMax", "x", "first", axis=1),
        node("ArgMin", "x", "last", axis=1, select_last_index=1, keepdims=0),
        node("TopK", "x k", "top at", axis=1),
        node("TopK", "x one", "best best_at", axis=0),
        node("TopK", "x one", "least least_at", largest=0),
    ]
    feeds = [{"x": random(2, b, 5).round(), "k": np.array([k])} for b, k in ((9, 4), (3, 3))]
    outputs = "first last top at best best_at least least_at"
    check(model(nodes, feeds[0], {"one": [1]}, outputs, shapes=OPEN), *feeds)


def test_arg_extremes_find_nan():
    feeds = {"x": np.float32([1, np.nan, 3, np.nan])}
    nodes = [node("ArgMax", "x", "a"), node("ArgMin", "x", "b", select_last_index=1)]
    got = run_compiled(model(nodes, feeds, None, "a b"), feeds)
    assert_close(got, {"a": np.array([1]), "b": np.array([3])})


def test_cumulative_sums_on_open_dims():
    nodes = [
        node("CumSum", "x axis", f"y{e}{r}", exclusive=e, reverse=r) for e in (0, 1) for r in (0, 1)
    ]
    feeds = [{"x": random(2, b, 5)} for b in (6, 1, 0)]
    check(model(nodes, feeds[0], {"axis": -2}, "y00 y01 y10 y11", shapes=OPEN), *feeds)


@pytest.mark.parametrize("axis", [0, 1])
def test_long_running_totals_do_not_drift(axis):
    x = np.moveaxis(np.full((1_000_000, 2), [0.1, 1.000001], np.float32), 0, axis).copy()
    nodes = [node("CumSum", "x axis", "sums"), node("CumProd", "x axis", "products")]
    proto = model(nodes, {"x": x}, {"axis": axis}, "sums products", opset=26)
    expected = {"sums": x.cumsum(axis, float), "products": x.cumprod(axis, float)}
    expected = {name: totals.astype(np.float32) for name, totals in expected.items()}
    assert_close(run_compiled(proto, {"x": x}), expected, rtol=2e-7, atol=1e-37)


def test_log_cum_sum_exp_over_a_wide_range():
    feeds = [{"x": random(2, b, 5) * 300} for b in (17, 8, 1, 0)]
    proto = model([node("LogCumSumExp", "x", axis=1)], feeds[0], opset=29, shapes=OPEN)
    for given in feeds:
        assert_close(run_compiled(proto, given), {"y": np.logaddexp.accumulate(given["x"], 1)})


@pytest.mark.parametrize(
    ("bad", "message"), [(node("ArgMax", "x"), "empty"), (node("TopK", "x k", "y i"), "k is 4")]
)
def test_too_few_elements_are_an_error(bad, message):
    feeds = {"x": random(0, 3)}
    with pytest.raises(Error, match=message):
        run_compiled(model([bad], feeds, {"k": [4]}), feeds)
