"""How far an engine's outputs are from the float model's, over several inputs."""

from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.engines import ONNXRUNTIME
from benchmarks.harness import Case, Reference, Worker
from benchmarks.models.sources import similar


@dataclass(frozen=True)
class FloatOutputs:
    """The float model's outputs for each file of inputs."""

    references: dict[Path, Reference]

    @classmethod
    def of(cls, case: Case, count: int, threads: int, scratch: Path) -> "FloatOutputs":
        files = [scratch / f"inputs{seed}.npz" for seed in range(1, count)]
        for seed, file in enumerate(files, 1):
            np.savez(file, **similar(dict(np.load(case.inputs)), seed))
        with Worker(ONNXRUNTIME, case, threads) as worker:
            # The case's own inputs come last, so that a worker is left with those to time.
            return cls({file: Reference(worker.outputs(file)) for file in [*files, case.inputs]})

    def distance(self, worker: Worker) -> float:
        """The mean over the inputs of the largest relative L2 error of any output."""
        return fmean(wanted.error(worker.outputs(file)) for file, wanted in self.references.items())
