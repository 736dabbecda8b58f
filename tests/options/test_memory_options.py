import shutil

import numpy as np
import onnx
import pytest
from passes.graphs import parse
from support import assert_close, random, run_onnxruntime

import graphsink
from graphsink.cli import main

FEEDS = {"x": random(3, 200)}
WEIGHTS = {"w": random(200, 200) / 14, "v": random(200, 200, seed=1) / 14, "bias": random(200)}
TEXT = "a = MatMul(x, w) b = MatMul(a, v) c = MatMul(b, w) d = MatMul(c, v) e = MatMul(d, w)"
PROTO = parse(f"{TEXT} y = Add(e, bias)", FEEDS, WEIGHTS)
PROTO.graph.node[0].name = "../first layer"
EXPECTED = run_onnxruntime(PROTO, FEEDS)


def test_without_reuse_every_tensor_has_its_own_bytes():
    apart = graphsink.compile(PROTO, disable_reuse_memory=1)
    assert_close(apart.run(FEEDS), EXPECTED)
    assert (apart.summary()["arena_bytes"], apart.summary()["live_bytes"]) == (4 * 2432, 2 * 2432)


@pytest.fixture
def folder(tmp_path):
    onnx.save(PROTO, tmp_path / "m.onnx")
    (built := tmp_path / "built").mkdir()
    assert (
        main(["compile", f"{tmp_path}/m.onnx", "-o", f"{built}/m.om", "--external_weight=1"]) == 0
    )
    return built


def test_external_weights_move_with_the_model(folder, tmp_path):
    names = sorted(path.name.rpartition("_")[0] for path in (folder / "weight").iterdir())
    assert names == ["b", "e", "first_layer"]
    assert (folder / "m.om").stat().st_size < WEIGHTS["w"].nbytes / 2
    moved = shutil.move(folder, tmp_path / "moved")
    assert_close(graphsink.load(moved / "m.om").run(FEEDS), EXPECTED)


def test_saving_a_loaded_model_takes_its_weights_along(folder, tmp_path):
    graphsink.load(folder / "m.om").save(tmp_path / "copy.om")
    assert (tmp_path / "copy.om").read_bytes() == (folder / "m.om").read_bytes()
    shutil.rmtree(folder)
    assert_close(graphsink.load(tmp_path / "copy.om").run(FEEDS), EXPECTED)


def test_two_models_share_a_folder(folder):
    other = parse("a = MatMul(x, v) b = MatMul(a, w) y = Neg(b)", FEEDS, WEIGHTS)
    graphsink.compile(other, external_weight=True).save(folder / "other.om")
    assert_close(graphsink.load(folder / "m.om").run(FEEDS), EXPECTED)
    assert_close(graphsink.load(folder / "other.om").run(FEEDS), run_onnxruntime(other, FEEDS))


@pytest.mark.parametrize("stem", ["b", "e"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path, data: path.unlink(), "cannot be read"),
        (lambda path, data: path.write_bytes(data[:-4]), "has changed"),
        (lambda path, data: path.write_bytes(np.float32(7).tobytes() + data[4:]), "has changed"),
    ],
)
def test_a_missing_or_changed_weight_is_named(folder, stem, damage, message):
    [path] = (folder / "weight").glob(f"{stem}_*")
    damage(path, path.read_bytes())
    with pytest.raises(graphsink.FileError, match=f"'weight/{path.name}' {message}"):
        graphsink.load(folder / "m.om")
