"""A `Model` that is closed, copied, pickled or forked, also while it runs."""

import copy
import itertools
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from survival import PATIENCE, W, X, assert_layer, in_fork, is_mapped, layer, loop, output

import graphsink
from graphsink.streams import Event, Stream

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture(scope="module")
def built():
    return graphsink.compile(layer(), threads=2)


@pytest.fixture(params=[0, 1], ids=["inside", "external"])
def external(request):
    return request.param


@pytest.fixture
def path(built, tmp_path):
    built.save(tmp_path / "m.om")
    return tmp_path / "m.om"


def test_closing_unloads_and_later_use_is_an_error(path):
    with graphsink.load(path) as model:
        assert_layer(model)
        with pytest.raises(graphsink.InputError) as kept:
            model.run({"x": X[:, :1]})
        assert is_mapped(path)
    assert kept.tb and not is_mapped(path)
    model.close()
    for use in (
        lambda: model.run({"x": X}),
        lambda: model.save(path),
        lambda: model.threads,
        lambda: pickle.dumps(model),
        model.summary,
        model.__enter__,
    ):
        with pytest.raises(graphsink.RunError, match=r"m\.om' is closed"):
            use()
    with pytest.raises(graphsink.RunError, match="closed"), Stream():
        model.run_async({"x": X})


def test_closing_while_sixteen_threads_run(path):
    expected = graphsink.load(path).run({"x": X})["y"]

    def serve(model, started):
        with pytest.raises(graphsink.RunError, match="is closed"):
            for turn in itertools.count():
                assert np.array_equal(model.run({"x": X})["y"], expected)
                if not turn:
                    started.wait(PATIENCE)

    with ThreadPoolExecutor(16) as pool:
        for _ in range(10):
            with graphsink.load(path, threads=2) as model:
                started = threading.Barrier(17)
                jobs = [pool.submit(serve, model, started) for _ in range(16)]
                started.wait(PATIENCE)
                assert_layer(model)
            assert [job.result(PATIENCE) for job in jobs] == [None] * 16
            assert not is_mapped(path)


def test_closing_between_the_checks_and_the_native_call(path):
    class Closing:
        def __array__(self, dtype=None, copy=None):
            model.close()
            return X

    model = graphsink.load(path)
    with pytest.raises(graphsink.RunError, match="is closed"):
        model.run({"x": Closing()})


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_is_closed_on_its_own(path, duplicate):
    with graphsink.load(path) as model:
        twin = duplicate(model)
    assert_layer(twin)
    twin.close()
    assert not is_mapped(path)


def test_a_pickle_of_a_built_model_runs_in_another_process(external, tmp_path):
    model = graphsink.compile(layer(), threads=3, external_weight=external)
    (tmp_path / "pickle").write_bytes(pickle.dumps((model, X)))
    script = """import pickle
model, x = pickle.load(open("pickle", "rb"))
np.save("y.npy", model.run({"x": x})["y"])
print(model.threads)"""
    assert output(script, tmp_path) == ["3"]
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), model.run({"x": X})["y"])


def test_a_pickle_shares_its_file_only_while_that_is_unchanged(external, tmp_path):
    graphsink.compile(layer(), external_weight=external).save(path := tmp_path / "m.om")
    original, data = path.read_bytes(), pickle.dumps(graphsink.load(path))
    with pickle.loads(data) as model:
        assert_layer(model)
        assert is_mapped(path)
    for change in (
        lambda: shutil.rmtree(tmp_path / "weight") if external else path.write_bytes(b""),
        lambda: graphsink.compile(layer(-W), external_weight=external).save(path),
        path.unlink,
    ):
        change()
        with pickle.loads(data) as model:
            assert_layer(model)
            assert_layer(pickle.loads(pickle.dumps(model)))
            assert not is_mapped(path)
    pickle.loads(data).save(path)
    assert path.read_bytes() == original
    assert_layer(graphsink.load(path))


def test_replacing_the_file_does_not_disturb_a_running_model(external, tmp_path):
    versions = [graphsink.compile(layer(w), external_weight=external) for w in (W, -W)]
    versions[0].save(path := tmp_path / "m.om")
    old = graphsink.load(path)
    with ThreadPoolExecutor(1) as pool:
        saves = [pool.submit(version.save, path) for version in versions * 3]
        while not saves[-1].done():
            assert_layer(old)
    assert not any(save.exception() for save in saves)
    assert_layer(old)
    assert_layer(graphsink.load(path), w=-W)


def test_forking_while_other_threads_run(path):
    model, turns, stop = graphsink.load(path, threads=2), graphsink.compile(loop(), threads=2), []
    expected = model.run({"x": X})["y"]

    def check():
        assert np.array_equal(model.run({"x": X})["y"], expected)
        assert np.array_equal(turns.run({"n": 101, "x": X})["y"], -X)

    def serve():
        while not stop:
            check()

    def child():
        check()
        assert np.array_equal(graphsink.load(path, threads=2).run({"x": X})["y"], expected)
        model.close()

    with ThreadPoolExecutor(3) as pool:
        jobs = [pool.submit(serve) for _ in range(3)]
        try:
            for _ in range(10):
                in_fork(child)
        finally:
            stop.append(True)
    assert not any(job.exception() for job in jobs)


def test_streams_work_in_a_child_and_its_parents_work_fails_there(built):
    stream, gate = Stream(), threading.Event()
    finished = built.run_async({"x": X}, stream=stream)
    expected = finished.result()["y"]
    stream.call(gate.wait)
    queued, event = built.run_async({"x": X}, stream=stream), Event().record(stream)

    def child():
        for wait in (queued.result, event.synchronize, stream.synchronize):
            with pytest.raises(graphsink.RunError, match="before the fork"):
                wait()
        for future in (finished, *(built.run_async({"x": X}, stream=s) for s in (stream, None))):
            assert np.array_equal(future.result()["y"], expected)
        stream.synchronize()

    try:
        in_fork(child)
    finally:
        gate.set()
    assert np.array_equal(queued.result()["y"], expected)
