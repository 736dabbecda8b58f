"""Files that earlier versions saved must keep working. As a script, this adds today's version."""

from pathlib import Path

import numpy as np
import pytest
from support import model, node

import graphsink
from graphsink.runtime.library import ABI_VERSION, host_instruction_set
from graphsink.runtime.model import open_model
from graphsink.runtime.om import FORMAT_VERSION

SAVED = Path(__file__).with_name("saved")
KINDS = ("x86-64-v3", "x86-64-v4", "aarch64", "x86-64-v3.external")
VERSIONS = sorted({"1.1", f"{FORMAT_VERSION}.{ABI_VERSION}", *(x.name for x in SAVED.glob("*"))})
RUNS_HERE = {"x86-64-v4": ("x86-64-v3", "x86-64-v4")}.get(HOST := host_instruction_set(), (HOST,))


def source():
    """Uses an arena, weights, an open dim and a check at run time."""
    nodes = [
        node("Gather", "table ids", "rows", name="lookup"),
        node("CumSum", "rows axis", "totals"),
        node("MatMul", "totals w"),
    ]
    table, w = np.float32([[1, 2], [3, 4], [5, 6]]), np.float32([[1, 0, -1], [0, 2, 1]])
    weights = {"table": table, "axis": 0, "w": w}
    return model(nodes, {"ids": np.array([0])}, weights, shapes={"ids": ["n"]})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("version", VERSIONS)
def test_a_saved_file_runs_or_is_refused_for_its_cpu(version, kind):
    path, target = SAVED / version / f"{kind}.om", kind.removesuffix(".external")
    assert open_model(path, 1).summary()["target"] == target
    if target not in RUNS_HERE:
        with pytest.raises(graphsink.FileError, match=f"for {target}, but this CPU is {HOST}"):
            graphsink.load(path)
        return
    loaded = graphsink.load(path)
    assert loaded.run({"ids": [2, 0, 1]})["y"].tolist() == [[5, 12, 1], [6, 16, 2], [9, 24, 3]]
    with pytest.raises(graphsink.RunError, match="'lookup'"):
        loaded.run({"ids": [3]})


if __name__ == "__main__":
    (folder := SAVED / f"{FORMAT_VERSION}.{ABI_VERSION}").mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        target, _, external = kind.partition(".")
        if not (path := folder / f"{kind}.om").exists():
            graphsink.compile(source(), target=target, external_weight=int(bool(external))).save(
                path
            )
