"""The wheel is built from the source distribution, and used outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import distributions
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import model, node, random

import graphsink

ROOT = Path(__file__).parents[1]


def python(*arguments, cwd, **variables):
    """With no program on PATH."""
    environment = {**os.environ, "PATH": str(cwd / "nothing"), **variables}
    return subprocess.check_output([sys.executable, *arguments], cwd=cwd, env=environment)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packaging")

    def build(kind, source, pattern):
        python("-m", "hatchling", "build", "-t", kind, "-d", folder, cwd=source)
        (built,) = folder.glob(pattern)
        return built

    with tarfile.open(build("sdist", ROOT, "*.tar.gz")) as sdist:
        assert not [name for name in sdist.getnames() if name.endswith(".so")]
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(folder / "source")
    (source,) = (folder / "source").iterdir()
    wheel = build("wheel", source, "*-py3-none-manylinux_*.whl")
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-compile",
        "-t",
        "site",
        wheel,
        cwd=folder,
    )
    return folder / "site"


def test_the_wheel_works_without_a_c_compiler(site, tmp_path):
    x, w = random(2, 3), random(3, 4)
    onnx.save(model([node("MatMul", "x w")], {"x": x}, {"w": w}), tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", x=x)
    script = """import graphsink.cli
print(graphsink.__file__)
raise SystemExit(graphsink.cli.main("run m.onnx --input in.npz --output out.npz".split()))"""
    assert python("-c", script, cwd=tmp_path, PYTHONPATH=str(site)).startswith(bytes(site))
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], x @ w, rtol=1e-5)


def test_the_wheel_shadows_nothing_of_a_real_cann(site):
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"graphsink", "bin"}
    assert os.listdir(site / "bin") == ["graphsink"]


@pytest.mark.skipif(
    not all(map(shutil.which, ["cmake", "g++", "make"])), reason="needs CMake and g++"
)
def test_the_ascend_examples_build_and_run_against_the_wheel(site, tmp_path):
    # Each pixel has weights of its own, so a wrong crop or channel order changes the scores.
    weights, x = {"w": random(10, 3, 224, 224) / 200}, np.zeros((1, 3, 224, 224), np.float32)
    classifier = model([node("Conv", "x w", "c"), node("Flatten", "c")], {"x": x}, weights)
    onnx.save(classifier, tmp_path / "m.onnx")
    pixels = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    pixels.tofile(tmp_path / "picture.rgb")
    x = (pixels[16:240, 16:240] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    odds = np.exp(np.einsum("hwc,kchw->k", x, weights["w"]))
    script = """set -e
    eval "$("$PYTHON" -m graphsink env)"
    atc --framework=5 --model=m.onnx --output=m --soc_version=Ascend310P3 \
        --insert_op_conf="$EXAMPLE/aipp.cfg"
    "$PYTHON" "$EXAMPLE/classify.py" m.om picture.rgb
    ais_bench --model m.om
    export NPU_HOST_LIB="$INSTALL_DIR/runtime/lib64/stub"
    cmake -S "$EXAMPLE" -B build -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wpedantic -Werror"
    cmake --build build
    build/classify m.om picture.rgb
    env -u LD_LIBRARY_PATH build/classify m.om picture.rgb
    echo "used $DDK_PATH"
    """
    variables = {
        "PYTHON": sys.executable,
        "PYTHONPATH": site,
        "EXAMPLE": ROOT / "examples/ascendcl",
    }
    printed = subprocess.check_output(
        ["sh", "-c", script], cwd=tmp_path, env=os.environ | variables, text=True
    )
    assert f"used {site}" in printed and "throughput" in printed
    results = np.array(re.findall(r"class (\d+): (.*)", printed), float).reshape(3, 5, 2)
    best = np.argsort(-odds)[:5]
    np.testing.assert_array_equal(results[..., 0], [best] * 3)
    np.testing.assert_allclose(results[..., 1], [odds[best] / odds.sum()] * 3, atol=5e-3)


def test_the_wheel_is_typed_and_has_the_version_of_the_package(site):
    (wheel,) = distributions(path=[str(site)])
    assert "graphsink/py.typed" in map(str, wheel.files)
    assert wheel.version == graphsink.__version__
