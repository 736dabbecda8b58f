from pathlib import Path

import onnx
import pytest
from support import model, node, random

from graphsink.cli import main


class Job:
    """A model that gives `x @ w`, and the command that runs it from `in` to `out`."""

    w = random(3, 2)

    def __init__(self, capsys):
        self.capsys = capsys
        Path("in").mkdir()
        self.model(node("MatMul", "x w"))

    def model(self, *nodes):
        proto = model(nodes, {"x": random(1, 3)}, {"w": self.w}, shapes={"x": ["n", 3]})
        onnx.save(proto, "m.onnx")

    def __call__(self, flags=""):
        status = main(f"run m.onnx --input in --output out {flags}".split())
        out, self.errors = self.capsys.readouterr()
        return status, out.strip()


@pytest.fixture
def job(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Job(capsys)
