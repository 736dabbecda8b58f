"""The optimised build of a random graph equals the NumPy interpreter on the graph as it was made.

GRAPHSINK_SEEDS=1000:9000 runs other seeds.
"""

import os
from dataclasses import replace

import numpy as np
import pytest
from random_graphs import RandomGraph

import graphsink
from graphsink import passes, prepare
from graphsink.ir import dtypes
from graphsink.ir.module import Marks
from graphsink.ir.verifier import verify
from graphsink.ops.interpreter import interpret
from graphsink.options import Options
from graphsink.runtime.library import host_instruction_set

SEEDS = range(*map(int, os.environ.get("GRAPHSINK_SEEDS", "0:40").split(":")))
TARGETS = ["native", "x86-64-v3" if host_instruction_set() == "x86-64-v4" else "native"]


def varied(case, way):
    """Two ways in five are the defaults."""
    if way == 2:
        for node in case.graph.nodes:
            node.origins = ("all",)
        return replace(case.module, marks={"all": Marks(scopes=frozenset("a"))}), {}
    if way == 3 and not case.symbols:
        return case.module, {"multi_stream_parallel_mode": "LoadBalance:3"}
    return case.module, {"deterministic": 1, "deterministic_level": 2} if way == 4 else {}


@pytest.mark.parametrize(
    "seed", [*SEEDS[:10], *(pytest.param(seed, marks=pytest.mark.long) for seed in SEEDS[10:])]
)
def test_build_equals_interpreter(seed, monkeypatch):
    case = RandomGraph(seed)
    verify(passes.optimize(case.graph, Options()))
    monkeypatch.setattr(prepare, "read", lambda module, options: module)
    module, options = varied(case, seed % 5)
    model = graphsink.compile(module, target=TARGETS[seed % 2], threads=1 + seed % 3, **options)
    for _ in range(4):
        feeds = case.feeds()
        expected = interpret(case.graph, list(feeds.values()))
        results = model.run(feeds).items()
        for (name, got), want, exact in zip(results, expected, case.exact, strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), name
            if dtypes.is_float(want.dtype):
                got, want = got.astype(np.float64), want.astype(np.float64)
            if exact:
                np.testing.assert_array_equal(got, want, err_msg=name)
            else:
                scale = np.abs(want[np.isfinite(want)]).max(initial=1)
                np.testing.assert_allclose(got, want, rtol=0, atol=1e-4 * scale, err_msg=name)
