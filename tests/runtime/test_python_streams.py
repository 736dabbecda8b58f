"""`graphsink.streams` and `Model.run_async`."""

import gc
import os
import threading
import time

import numpy as np
import pytest
from support import model, node, random

import graphsink
from graphsink.streams import Event, Group, Stream

CORES, X, W = os.sched_getaffinity(0), random(64, 64), random(64, 64, seed=1)


@pytest.fixture(scope="module")
def product():
    return graphsink.compile(model([node("MatMul", "x w")], {"x": X}, {"w": W}), threads=3)


def test_runs_are_queued_on_the_current_stream(product):
    go, feeds, futures = threading.Event(), {}, []
    with Stream() as stream:
        stream.call(go.wait)
        for scale in 1, 2:
            feeds["x"] = scale * X
            futures.append(product.run_async(feeds))
        elsewhere = product.run_async(feeds, stream=Stream()).result()
        waiting = [not future.done() for future in futures]
        go.set()
    assert all(waiting) and all(future.done() for future in futures)
    results = [future.result()["y"] for future in futures]
    np.testing.assert_allclose(results, [X @ W, 2 * X @ W], atol=1e-4)
    for other in elsewhere, product.run_async(feeds).result():
        np.testing.assert_array_equal(other["y"], results[1])


def test_a_failure_reaches_the_future_and_the_end_of_the_block(product):
    with pytest.raises(graphsink.InputError, match="is missing"), Stream() as stream:
        failed, later = product.run_async({}), product.run_async({"x": X})
    assert isinstance(failed.exception(), graphsink.InputError) and later.result()
    stream.synchronize()
    with pytest.raises(KeyError), stream:
        product.run_async({})
        raise KeyError
    with pytest.raises(graphsink.RunError, match="itself"):
        stream.call(stream.synchronize).result()


def test_events_order_streams():
    first, second, go, order = Stream(), Stream(), threading.Event(), []
    with pytest.raises(graphsink.RunError, match="not been recorded"):
        second.wait(Event())
    start = Event().record(first)
    start.synchronize()
    with first, second:
        first.call(go.wait)
        first.call(order.append, 1)
        second.wait(done := Event().record(first))
        with Event() as end:
            second.call(order.append, 2)
        with pytest.raises(TimeoutError):
            end.synchronize(0.02)
        early = done.done()
        go.set()
    assert (order, early, end.done()) == ([1, 2], False, True)
    assert end.seconds_since(start) >= 0.02


def test_groups_confine_threads_and_streams(product):
    one = Group([max(CORES)])
    with one:
        with Group(CORES):
            assert os.sched_getaffinity(0) == CORES
        assert os.sched_getaffinity(0) == one.cores
        inherited = Stream()
        np.testing.assert_allclose(product.run({"x": X})["y"], X @ W, atol=1e-4)
    assert os.sched_getaffinity(0) == CORES
    for stream, cores in (inherited, one.cores), (Stream(one), one.cores), (Stream(), CORES):
        assert stream.call(os.sched_getaffinity, 0).result() == cores
    for cores in [], [-1], [99999]:
        with pytest.raises(graphsink.OptionError):
            Group(cores)


def test_groups_from_the_environment(monkeypatch):
    monkeypatch.setenv("GRAPHSINK_GROUPS", "")
    assert [group.cores for group in Group.all()] == [CORES]
    monkeypatch.setenv("GRAPHSINK_GROUPS", f" {max(CORES)} ;{min(CORES)}-{min(CORES)}\r\n")
    assert [group.cores for group in Group.all()] == [{max(CORES)}, {min(CORES)}]
    monkeypatch.setenv("GRAPHSINK_GROUPS", "0-x")
    with pytest.raises(graphsink.OptionError, match="character 3"):
        Group.all()


def test_a_dropped_stream_finishes_its_work_and_ends_its_thread():
    future = Stream().call(lambda: time.sleep(0.01) or threading.current_thread())
    gc.collect()
    future.result().join(60)
    assert not future.result().is_alive()
