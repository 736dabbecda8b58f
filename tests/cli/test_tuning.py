"""The tuner, its banks, and their effect on later builds. Times are scripted, not measured."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import assert_close, model, node, random, run_onnxruntime

import graphsink
from graphsink.backends.selection import backend_for
from graphsink.build import pipeline, tuner
from graphsink.build.banks import Bank
from graphsink.cli import main
from graphsink.options import Options
from graphsink.runtime.loaded import LoadedModel

FEEDS = {"x": random(1, 16, 9, 9)}
NODES = [node("Conv", "x w", "a", pads=[1] * 4), node("MaxPool", "a", "b", kernel_shape=[2, 2])]
NODES += [node("Softmax", "b", "c", axis=1), node("Conv", "c v", pads=[1] * 4)]
PROTO = model(NODES, FEEDS, {"w": random(40, 16, 3, 3), "v": random(24, 40, 1, 1)})


def names(built):
    return [kernel["name"] for kernel in built.summary()["kernels"]]


@pytest.fixture
def banks(tmp_path):
    folders = {"op_bank_path": str(tmp_path / "op"), "mdl_bank_path": str(tmp_path / "graph")}
    return folders | {"super_kernel_scopes": "None:*"}


@pytest.fixture
def tune(tmp_path, banks, monkeypatch, capsys):
    """Runs the command on a clock by which any kernel but the default ones takes `factor`."""
    onnx.save(PROTO, tmp_path / "m.onnx")
    usual, run = names(graphsink.compile(PROTO, **banks)), LoadedModel.run

    def tune(factor, *flags):
        def scripted(self, feeds, probe=None, *rest, **named):
            results = run(self, feeds, probe, *rest, **named)
            if probe:
                kernels = self.manifest()["kernels"]
                probe.seconds[:] = [1 if kernel["name"] in usual else factor for kernel in kernels]
            return results

        monkeypatch.setattr(LoadedModel, "run", scripted)
        monkeypatch.setattr(tuner, "SECONDS_PER_COMPARISON", 0)
        paths = [f"--{name}={path}" for name, path in banks.items()]
        assert main(["tune", str(tmp_path / "m.onnx"), *paths, *flags]) == 0
        return capsys.readouterr().out

    return tune


def test_winners_reach_later_builds(tune, banks):
    untuned = graphsink.compile(PROTO, **banks)
    tune(0.1)
    tuned = graphsink.compile(PROTO, **banks)
    assert_close(tuned.run(FEEDS), run_onnxruntime(PROTO, FEEDS), atol=1e-3)
    assert len(names(tuned)) == len(names(untuned)) and names(tuned) != names(untuned)


def test_a_fleet_is_tuned_for_the_target_that_runs_here(tune, banks):
    fleet = "native,aarch64,x86-64-v3"
    untuned = graphsink.compile(PROTO, target=fleet, **banks)
    tune(0.1, f"--target={fleet}")
    [bank] = Path(banks["op_bank_path"]).iterdir()
    assert bank.stem.endswith(untuned.summary()["target"])
    assert names(graphsink.compile(PROTO, target=fleet, **banks)) != names(untuned)


def test_the_model_bank_counts_only_under_buffer_optimisation(tune, banks, tmp_path):
    untuned = graphsink.compile(PROTO, **banks)
    tune(1, "--seconds=0")
    path = next((tmp_path / "graph").iterdir())
    path.write_text(path.read_text().replace("[]", '["layout"]'))
    assert names(graphsink.compile(PROTO, **banks)) != names(untuned)
    ignored = graphsink.compile(PROTO, **banks, buffer_optimize="off_optimize")
    assert names(ignored) == names(untuned)


def test_a_gain_within_the_noise_changes_nothing(tune, banks):
    untuned = graphsink.compile(PROTO, **banks)
    assert "0 kernel plans" in tune(0.99, "--buffer_optimize=off_optimize")
    assert names(graphsink.compile(PROTO, **banks)) == names(untuned)


def test_the_budget_stops_the_search(tune):
    assert "Not everything was tried" in tune(0.5, "--seconds=0")


@pytest.fixture
def bank_file(tune, tmp_path):
    tune(1, "--seconds=0")
    return next((tmp_path / "op").iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "is damaged"), ("[]", "is damaged"), ('{"format": 99}', "upgrade graphsink")],
)
def test_a_bad_bank_is_refused(bank_file, banks, content, message):
    bank_file.write_text(content)
    with pytest.raises(graphsink.FileError, match=message):
        graphsink.compile(PROTO, **banks)


def test_a_plan_that_is_not_offered_is_ignored(bank_file, banks):
    untuned = graphsink.compile(PROTO, **banks)
    plan = {"tile": {"height": 99, "width": 99}, "block": 0, "depth": None, "streams": False}
    entries = {"product 100 by 24 over [40], at most 8 rows": plan}
    bank_file.write_text(json.dumps({"format": 1, "entries": entries}))
    again = graphsink.compile(PROTO, **banks)
    assert np.array_equal(again.run(FEEDS)["y"], untuned.run(FEEDS)["y"])


@pytest.mark.parametrize("kind", ["operators", "models"])
def test_banks_that_the_first_release_wrote_still_take_effect(banks, kind):
    options = Options.parse(banks | {"target": "x86-64-v3"})
    untuned = pipeline.build(PROTO, options, io.BytesIO()).functions
    path = getattr(Bank, f"of_{kind}")(options, backend_for(options.target)).path
    path.parent.mkdir()
    shutil.copy(Path(__file__).parent / "saved_banks" / "1" / f"{kind}.json", path)
    assert pipeline.build(PROTO, options, io.BytesIO()).functions != untuned
