"""Arguments of other types than the usual ones."""

import io
import os
import pickle

import pytest
from survival import X, assert_layer, layer

import graphsink
from graphsink.streams import Event, Group, Stream


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("arguments") / "m.om"
    graphsink.compile(layer()).save(os.fsencode(path))
    return path


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_load_takes_a_files_bytes(path, kind):
    loaded = graphsink.load(kind(path.read_bytes()), threads=3)
    assert loaded.threads == 3
    assert_layer(loaded)
    assert_layer(pickle.loads(pickle.dumps(loaded)))
    with pytest.raises(graphsink.FileError, match="the model in memory: it is truncated"):
        graphsink.load(kind(path.read_bytes()[:1000]))


def test_bytes_may_still_be_a_path(path):
    assert_layer(graphsink.load(os.fsencode(path)))


def test_bytes_that_are_no_whole_model(tmp_path):
    with pytest.raises(graphsink.FileError, match="not a graphsink model"):
        graphsink.load(layer().SerializeToString())
    graphsink.compile(layer(), external_weight=1).save(tmp_path / "m.om")
    with pytest.raises(graphsink.FileError, match="weights are external"):
        graphsink.load((tmp_path / "m.om").read_bytes())


@pytest.mark.parametrize(
    "wrong", [None, 0, io.BytesIO(), ["m.om"], "m\0.om", "\ud800"], ids=range(6)
)
def test_what_is_no_path(path, wrong):
    message = "no file can have that name" if isinstance(wrong, str) else "an object of type"
    for function in graphsink.load, graphsink.load(path).save:
        with pytest.raises(graphsink.FileError, match=message):
            function(wrong)


def test_what_is_no_stream_group_or_event(path):
    calls = (
        lambda: graphsink.load(path).run_async({"x": X}, stream=1),
        lambda: Event().record(0),
        lambda: Stream([0]),
        lambda: Stream().wait(None),
        lambda: Event().record().seconds_since(0.0),
        lambda: Group(0),
        lambda: Group([0.0]),
    )
    for call in calls:
        with pytest.raises(graphsink.OptionError, match=", not "):
            call()
