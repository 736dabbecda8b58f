"""The quantised benchmark measures the right distance, and reports failures as rows."""

import numpy as np
import onnx
import pytest

import graphsink
from benchmarks.engines import GRAPHSINK, ONNXRUNTIME
from benchmarks.harness import Case, Failure
from benchmarks.models import MODELS, quantised
from benchmarks.models.sources import noise, similar
from benchmarks.models.text import tokens
from benchmarks.quantised import table
from benchmarks.quantised.measure import DEFAULT, FLOAT32, Result, measure

QUICK = {"threads": 1, "rounds": 1, "seconds": 0.01, "quick": True}
X, WEIGHT = noise(4, 64), noise(64, 32, seed=1)


@pytest.fixture
def cases(tmp_path):
    """A quantised matrix product and its float source."""
    model = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 17]>'
        "product (float[4, 64] x) => (float[4, 32] y) { y = MatMul(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHT, "w"))
    onnx.save(model, source := tmp_path / "float.onnx")
    np.savez(inputs := tmp_path / "inputs.npz", x=X)
    quantised.dynamic(source, {"x": X}, path := tmp_path / "quantised.onnx")
    return Case(path, inputs), Case(source, inputs)


def test_the_distance_is_from_the_float_model(cases, tmp_path):
    result = measure(*cases, tmp_path, target="native", **QUICK)
    got, wanted = graphsink.compile(cases[0].model).run({"x": X})["y"], X @ WEIGHT
    distance = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    assert result.distances == pytest.approx({GRAPHSINK: distance, ONNXRUNTIME: distance}, rel=1e-3)
    assert {GRAPHSINK, ONNXRUNTIME, FLOAT32} <= set(result.milliseconds)


def test_a_refused_build_is_a_row(cases, tmp_path):
    result = measure(*cases, tmp_path, target="no-such-cpu", **QUICK)
    own, peer, *_, against_peer, against_float32 = table.time_cells(result)
    assert (own, against_peer, against_float32) == ("cannot compile", "", "")
    assert float(peer) > 0
    assert table.cost_cells(result, 2_000_000)[2:5] == ["", "", "3.3"]
    assert "no-such-cpu" in result.failures[GRAPHSINK, DEFAULT]


@pytest.mark.parametrize("distance", [0.02, np.nan])
def test_a_setting_far_from_the_float_model_is_excluded(distance):
    result = Result(distances={ONNXRUNTIME: 0.01})
    result.check(0.011)
    with pytest.raises(Failure, match="is wrong"):
        result.check(distance)


def test_similar_inputs_differ_but_keep_their_masks():
    feeds = tokens(16) | {"x": X}
    other = similar(feeds, 1)
    assert {name for name in feeds if (feeds[name] != other[name]).any()} == {"input_ids", "x"}
    assert all((other[k].shape, other[k].dtype) == (v.shape, v.dtype) for k, v in feeds.items())
    assert other["input_ids"].max() <= feeds["input_ids"].max()


def test_every_source_is_a_float_model():
    sources = {recipe.source for recipe in quantised.RECIPES.values()}
    assert sources <= set(MODELS) - set(quantised.RECIPES)
