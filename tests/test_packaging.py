"""The wheel is built from the source distribution, and used with no program on PATH."""

import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import onnx
from support import model, node, random


def test_the_wheel_works_outside_the_checkout_without_a_c_compiler(tmp_path):
    def python(*arguments, cwd, **variables):
        environment = {**os.environ, "PATH": str(tmp_path / "nothing"), **variables}
        return subprocess.check_output([sys.executable, *arguments], cwd=cwd, env=environment)

    def build(kind, source, pattern):
        python("-m", "hatchling", "build", "-t", kind, "-d", tmp_path, cwd=source)
        (built,) = tmp_path.glob(pattern)
        return built

    with tarfile.open(build("sdist", Path(__file__).parents[1], "*.tar.gz")) as sdist:
        assert not [name for name in sdist.getnames() if name.endswith(".so")]
        sdist.extraction_filter = getattr(tarfile, "data_filter", None)
        sdist.extractall(tmp_path / "source")
    (source,) = (tmp_path / "source").iterdir()
    with zipfile.ZipFile(build("wheel", source, "*-py3-none-manylinux_*.whl")) as wheel:
        wheel.extractall(site := tmp_path / "site")

    x, w = random(2, 3), random(3, 4)
    onnx.save(model([node("MatMul", "x w")], {"x": x}, {"w": w}), tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", x=x)
    script = """import graphsink.cli
print(graphsink.__file__)
raise SystemExit(graphsink.cli.main("run m.onnx --input in.npz --output out.npz".split()))"""
    assert python("-c", script, cwd=tmp_path, PYTHONPATH=str(site)).startswith(bytes(site))
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")["y"], x @ w, rtol=1e-5)
