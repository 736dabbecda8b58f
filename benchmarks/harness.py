"""Starts engines in processes of their own, checks their outputs and times them in turn."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Self

import numpy as np
import onnx

import graphsink
from benchmarks import models
from benchmarks.engines import ONNXRUNTIME
from benchmarks.models.sources import Feeds

TOLERANCE = 1e-4


class Failure(Exception):
    """An engine cannot build or run a model, or gives another answer than ONNX Runtime."""


@dataclass(frozen=True)
class Case:
    """A source model and the inputs to run it on."""

    model: Path
    inputs: Path

    @classmethod
    def named(cls, name: str) -> "Case":
        return cls(*models.fetch(name))

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        with np.load(self.inputs) as feeds:
            return {name: array.shape for name, array in feeds.items()}

    @property
    def dims(self) -> dict[str, int]:
        """The size that the inputs give to each of the model's open dims."""
        shapes, graph = self.shapes, onnx.load(self.model, load_external_data=False).graph
        return {
            dim.dim_param: size
            for value in graph.input
            for dim, size in zip(value.type.tensor_type.shape.dim, shapes[value.name], strict=True)
            if dim.dim_param
        }

    def build(self, path: Path, **options) -> dict:
        """Writes the `.om`, by default for the inputs' shapes, and returns its summary."""
        try:
            model = graphsink.compile(self.model, **{"input_shape": self.shapes} | options)
        except graphsink.Error as error:
            first_reason = " ".join(line.strip() for line in error.message.splitlines()[:2])
            raise Failure(f"cannot compile: {first_reason}") from None
        model.save(path)
        return model.summary()


@cache
def _hider() -> str:
    """The library that hides AVX-512 from a process."""
    source, library = Path(__file__).with_name("hide_avx512.c"), models.CACHE / "hide_avx512.so"
    command = [sys.executable, "-m", "ziglang", "cc", "-shared", "-O2", source, "-o", library]
    subprocess.run(command, check=True)
    return str(library)


class Process:
    """A module that answers one line of JSON at a time. The first line is `job`."""

    def __init__(self, module: str, job: tuple, environment: Mapping[str, str]):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        start = time.perf_counter()
        self._process = subprocess.Popen(
            [sys.executable, "-m", module],
            cwd=Path(__file__).parents[1],
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        self.ask(*job)
        self.seconds_to_first_result = time.perf_counter() - start

    def ask(self, *message):
        print(json.dumps(message), file=self._process.stdin, flush=True)
        if line := self._process.stdout.readline():
            return json.loads(line)
        status = self._process.wait()
        self._log.seek(0)
        last_words = self._log.read().strip().rpartition("\n")[2]
        raise Failure(f"cannot run: {last_words[:200] or f'exit status {status}'}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()


class Worker(Process):
    """One engine that has loaded `file`, by default the case's source model, and run it once."""

    def __init__(
        self,
        engine: str,
        case: Case,
        threads: int,
        file: Path | None = None,
        avx2: bool = False,
        settings: Mapping[str, str] | None = None,
    ):
        job = (
            engine,
            str(file or case.model),
            str(case.inputs),
            threads,
            case.dims,
            avx2 and _hider(),
            settings or {},
        )
        environment = {"OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
        if avx2:
            environment["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        super().__init__("benchmarks.worker", job, environment)

    def outputs(self, inputs: Path | None = None) -> Feeds:
        """`inputs` take the place of the case's from now on."""
        if inputs:
            self.ask("feed", str(inputs))
        with tempfile.NamedTemporaryFile(suffix=".npz") as file:
            self.ask("save_outputs", file.name)
            return dict(np.load(file.name))


@dataclass(frozen=True)
class Reference:
    """ONNX Runtime's outputs, and how far another engine's may be from them."""

    outputs: Feeds
    tolerance: float = TOLERANCE

    @classmethod
    def of(cls, name: str, outputs: Feeds) -> "Reference":
        """A quantised model's tolerance is its own distance to the float model.

        A change in the last bit can move an activation to the next integer, so two right engines
        differ by a part of the quantisation error. They share the part that is in the weights.
        """
        if name not in models.QUANTISED_FROM:
            return cls(outputs)
        unquantised = Case(models.fetch(models.QUANTISED_FROM[name])[0], models.fetch(name)[1])
        with Worker(ONNXRUNTIME, unquantised, 1) as worker:
            return cls(outputs, cls(worker.outputs()).error(outputs))

    def error(self, got: Feeds) -> float:
        """The largest relative L2 error of any output; NaN if one holds a NaN."""
        errors = []
        for name, want in self.outputs.items():
            if name not in got or (got[name].shape, got[name].dtype) != (want.shape, want.dtype):
                raise Failure(f"disagrees: it gives no '{name}' of {want.dtype} {list(want.shape)}")
            wide = want.astype(np.float64)
            errors.append(np.sqrt(np.square(got[name] - wide).sum() / np.square(wide).sum()))
        return float(np.max(errors))

    def check(self, worker: Worker) -> float:
        error = self.error(worker.outputs())
        if not error <= self.tolerance:
            raise Failure(f"disagrees: its error is {error:.1e}, above {self.tolerance:.1e}")
        return error


def race(workers: Mapping[str, Worker], rounds: int, seconds: float) -> dict[str, float]:
    """The median of each worker's rounds, in milliseconds. Each round, another one goes first."""
    names = list(workers)
    times = {name: [] for name in names}
    for _ in range(rounds):
        for name in names:
            times[name].append(workers[name].ask("time", seconds))
        names.append(names.pop(0))
    return {name: 1000 * median(values) for name, values in times.items()}
