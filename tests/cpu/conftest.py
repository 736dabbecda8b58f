"""Runs models for each target in a process of their own, between guard pages."""

import io
import platform
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from cpu.formulas import evaluate, to_onnx

import graphsink
from graphsink.backends.cpu.plans.targets import TARGETS
from graphsink.runtime.library import host_instruction_set, host_runs

NATIVE = Path(graphsink.__file__).parent / "runtime" / "native"
RUNS = [(1, "end"), (2, "start"), (5, "end")]  # threads, and the side that touches a guard page


@pytest.fixture(scope="session")
def runner(tmp_path_factory):
    """The command that starts runner.c for an architecture."""

    @cache
    def runner(machine):
        emulator = []
        if machine != platform.machine():
            emulator = [f"qemu-{machine}", "-L", f"/usr/{machine}-linux-gnu"]
            if not shutil.which(emulator[0]) or not Path(emulator[-1], "lib").is_dir():
                pytest.skip(f"needs {emulator[0]}, with a C library in {emulator[-1]}")
        program = tmp_path_factory.mktemp("runner") / "runner"
        command = [sys.executable, "-m", "ziglang", "cc", "-O2", "-s", "-std=gnu17", f"-I{NATIVE}"]
        command += ["-target", f"{machine}-linux-gnu.2.28", "-mcpu=baseline", "-o", program]
        subprocess.run(
            [*command, Path(__file__).with_name("runner.c"), *NATIVE.glob("*.c")], check=True
        )
        return [*emulator, program]

    return runner


def targets(*names):
    """Those that run under an emulator make long tests."""
    return [pytest.param(x, marks=[pytest.mark.long] * x.startswith("aarch64")) for x in names]


@pytest.fixture(params=targets("x86-64-v3", "x86-64-v4", "aarch64"))
def target(request, monkeypatch):
    """An x86 target that this CPU lacks keeps its tile plans, lowered to the CPU's own vectors.

    Its features then take their portable definitions.
    """
    name, host = request.param, host_instruction_set()
    base = name.split("+")[0]
    if base != "aarch64" and not host_runs(name):
        own = base if host_runs(base) else host
        lowered = replace(TARGETS[base], instruction_set=own, flags=TARGETS[own].flags)
        monkeypatch.setitem(TARGETS, base, replace(lowered, feature_flags={}))
    return name


@pytest.fixture
def check(target, runner, tmp_path):
    """Builds named expressions as one model, and compares it with NumPy at each set of sizes."""
    command = runner("aarch64" if target.startswith("aarch64") else platform.machine())

    def check(outputs, size_sets=({},), **options):
        compiled = graphsink.compile(to_onnx(outputs), target=target, **options)
        compiled.save(path := tmp_path / "model.om")
        summary, faults = compiled.summary(), []
        for sizes in size_sets:
            feeds, expected = evaluate(outputs, sizes)
            request = _request(summary, feeds, expected)
            first, *others = (
                _run([*command, path, str(n), side], request, summary) for n, side in RUNS
            )
            for name, want in expected.items():
                if fault := _difference(first[name], want):
                    faults.append(f"{name} at {sizes}: {fault}")
                elif any(other[name].tobytes() != first[name].tobytes() for other in others):
                    faults.append(f"{name} at {sizes}: the bits depend on the number of threads")
        assert not faults, "\n".join(faults)
        return summary

    return check


def _request(summary, feeds, expected):
    parts = []
    for port in summary["inputs"]:
        array = feeds[port["name"]]
        parts += [np.array([array.nbytes, array.ndim, *array.shape]), array]
    for port in summary["outputs"]:
        parts.append(np.array(expected[port["name"]].size * np.dtype(port["dtype"]).itemsize))
    return b"".join(part.tobytes() for part in parts)


def _run(command, request, summary):
    done = subprocess.run(command, input=request, capture_output=True, timeout=300)
    assert done.returncode == 0, f"status {done.returncode} for {command[-2:]}: {done.stderr}"
    reply = io.BytesIO(done.stdout)

    def read(dtype, count):
        return np.frombuffer(reply.read(count * np.dtype(dtype).itemsize), dtype)

    results = {}
    for port in summary["outputs"]:
        shape = read(np.int64, read(np.int64, 1)[0])
        results[port["name"]] = read(port["dtype"], shape.prod()).reshape(shape)
    return results


def _difference(got, want):
    """The rounding error of a sum follows the size of its terms, so the largest result sets it."""
    if got.shape != want.shape:
        return f"the shape is {got.shape}, not {want.shape}"
    right = got == want
    if want.dtype.kind == "f":
        largest = np.abs(want[np.isfinite(want)]).max(initial=0)
        right = np.isclose(got, want, rtol=0, atol=2e-5 * largest, equal_nan=True)
    if right.all():
        return None
    place = tuple(np.argwhere(~right)[0].tolist())
    return f"{(~right).sum()} of {right.size} differ; {place} is {got[place]}, not {want[place]}"
