"""Large initializers are read where they lie in the file."""

import onnx
import pytest
from support import assert_close, model, node, random, run_onnxruntime

import graphsink
from graphsink.frontends.onnx import files

FEEDS = {"x": random(2, 301)}
WEIGHTS = {"w": random(301, 299), "b": random(299), "v": random(299, 400)}
NODES = [node("Gemm", "x w b", "h"), node("MatMul", "h v")]


@pytest.fixture
def path(tmp_path):
    onnx.save(model(NODES, FEEDS, WEIGHTS), tmp_path / "模型 1.onnx")
    return tmp_path / "模型 1.onnx"


def test_large_weights_are_not_copied(path):
    assert files.parse(path).ByteSize() < 3000
    expected = run_onnxruntime(onnx.load(path), FEEDS)
    assert_close(graphsink.compile(path).run(FEEDS), expected, atol=1e-2)


@pytest.mark.parametrize("kept", [300_000, 500_000, -1])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(graphsink.ModelError, match="not a whole ONNX model"):
        graphsink.compile(path)


def test_data_of_the_wrong_length_is_refused(path):
    proto = onnx.load(path)
    proto.graph.initializer[2].dims[1] -= 1
    onnx.save(proto, path)
    with pytest.raises(graphsink.ModelError, match="tensor 'v' does not hold"):
        graphsink.compile(path)
