"""torch.compile with graphsink, beside eager PyTorch and Inductor with freezing.

Each engine has a process of its own with empty caches, so its first call is a cold compile.
"""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import report
from benchmarks.harness import TOLERANCE, Failure, Reference, race
from benchmarks.models.sources import noise
from benchmarks.models.text import tokens
from benchmarks.models.vision import image

EAGER, INDUCTOR, GRAPHSINK = ENGINES = "eager", "inductor", "graphsink"
TRAINING, STREAMS = "dlrm_training", "LoadBalance:2"  # the latter is graphsink in that mode
MODELS = {  # the class in transformers, the weights, and the feeds
    "resnet50": ("ResNetForImageClassification", "microsoft/resnet-50", image),
    "vit": ("ViTForImageClassification", "google/vit-base-patch16-224", image),
    "bert": ("BertModel", "google-bert/bert-base-uncased", lambda: tokens(128)),
    "smollm2": (
        "LlamaForCausalLM",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        lambda: tokens(64, "input_ids"),
    ),
    "whisper_encoder": (
        "WhisperModel",
        "openai/whisper-base",
        lambda: {"input_features": noise(1, 80, 3000) / 2},
    ),
}


def run(scratch: Path, *, threads, rounds, seconds) -> bool:
    """Under torch.compile: inference beside eager and Inductor."""
    report.header(
        *("Model", "Error", "Eager ms", "Inductor ms", "graphsink ms", "Speed-up"),
        *("Inductor compile s", "graphsink compile s"),
    )
    gains, sooner, notes = [], [], []
    for name in MODELS:
        try:
            error, times, builds = _measure(scratch, name, ENGINES, threads, rounds, seconds)
        except Failure as failure:
            notes.append(f"{name}: {failure}")
            continue
        gain = min(t for engine, t in times.items() if engine != GRAPHSINK) / times[GRAPHSINK]
        report.row(
            *(name, f"{error:.1e}"),
            *(report.milliseconds(times[e]) for e in ENGINES),
            f"{gain:.2f}x",
            *(f"{builds[e]:.1f}" for e in (INDUCTOR, GRAPHSINK)),
        )
        gains.append(gain)
        sooner.append(builds[INDUCTOR] / builds[GRAPHSINK])
    if gains:
        print(f"\nAgainst the faster peer: median {median(gains):.2f}x, least {min(gains):.2f}x.")
        print(
            f"Compiling, against Inductor: median {median(sooner):.1f}x, least {min(sooner):.1f}x."
        )
    report.notes(notes)
    return not notes


def training_step(scratch: Path, *, threads, rounds, seconds) -> bool:
    """A whole training step of DLRM at batch 128, beside eager."""
    engines = EAGER, GRAPHSINK, STREAMS
    error, ms, _ = _measure(scratch, TRAINING, engines, threads, rounds, seconds)
    report.header("Engine", "ms", "Against eager")
    for engine, own in ms.items():
        report.row(engine, report.milliseconds(own), f"{ms[EAGER] / own:.2f}x")
    report.notes([f"The first step's loss and gradients have an error of {error:.1e}."])
    return True


def _measure(
    scratch: Path, name: str, engines: Sequence[str], threads: int, rounds: int, seconds: float
) -> tuple[float, dict[str, float], dict[str, float]]:
    with ExitStack() as stack:
        workers = {
            engine: stack.enter_context(
                _Worker(scratch / f"{name}-{engines.index(engine)}", engine, name, threads)
            )
            for engine in engines
        }
        reference = Reference(workers[EAGER].outputs)
        errors = {engine: reference.error(worker.outputs) for engine, worker in workers.items()}
        for engine, error in errors.items():
            if not error <= TOLERANCE:
                raise Failure(f"{engine} disagrees with eager: its error is {error:.1e}")
        builds = {engine: worker.first_call for engine, worker in workers.items()}
        return errors[GRAPHSINK], race(workers, rounds, seconds), builds


class _Worker:
    def __init__(self, folder: Path, engine: str, name: str, threads: int) -> None:
        folder.mkdir()
        self._log = (folder / "log").open("w+")
        caches = {"TORCHINDUCTOR_CACHE_DIR": folder, "ASCEND_CACHE_PATH": folder, "TMPDIR": folder}
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, engine, name, str(threads), folder / "outputs.npz"],
            cwd=Path(__file__).parents[1],
            env=os.environ | caches | {"TORCHINDUCTOR_FREEZING": str(int(engine == INDUCTOR))},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        self.first_call = self._answer()
        self.outputs = dict(np.load(folder / "outputs.npz"))

    def ask(self, _: str, seconds: float) -> float:
        print(seconds, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> float:
        if line := self._process.stdout.readline():
            return json.loads(line)
        self._process.wait()
        self._log.seek(0)
        raise Failure(f"cannot run: {self._log.read().strip().splitlines()[-1:]}")

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()


class _Refuse(logging.Handler):
    """graphsink warns of what it leaves to eager mode, and of weights that it cannot pack."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.exit(record.getMessage())


def inference(name: str, wrap: Callable) -> Callable[[], dict]:
    import torch
    import transformers

    kind, repository, make_feeds = MODELS[name]
    model = getattr(transformers, kind).from_pretrained(repository, dtype=torch.float32)
    model.config.use_cache = False
    model = wrap(model.encoder if name == "whisper_encoder" else model)
    feeds = {key: torch.from_numpy(array) for key, array in make_feeds().items()}
    return torch.no_grad()(lambda: dict(model(**feeds)))


def training(wrap: Callable) -> Callable[[], dict]:
    """A whole step, with the optimiser's update."""
    import torch

    from examples import train_dlrm

    torch.manual_seed(0)
    model = train_dlrm.Dlrm()
    optimizer, wrapped = torch.optim.SGD(model.parameters(), lr=0.01), wrap(model)
    batch, watched = next(train_dlrm.batches(model, 128)), model.tables[0].weight

    def step() -> dict:
        loss = train_dlrm.step(wrapped, optimizer, batch)
        return {"loss": loss, "table": watched.grad, "bottom": model.bottom[0].weight.grad}

    return step


def _serve(engine: str, name: str, threads: str, outputs: str) -> None:
    import torch

    def wrap(model):
        if engine == STREAMS:
            options = {"multi_stream_parallel_mode": engine}
            return torch.compile(model, backend=GRAPHSINK, fullgraph=True, options=options)
        return model if engine == EAGER else torch.compile(model, backend=engine, fullgraph=True)

    torch.set_num_threads(int(threads))
    logging.getLogger("graphsink").addHandler(_Refuse(logging.WARNING))
    call = training(wrap) if name == TRAINING else inference(name, wrap)
    start = time.perf_counter()
    results = call()
    first_call = time.perf_counter() - start
    np.savez(outputs, **{key: np.asarray(result) for key, result in results.items()})
    print(first_call, flush=True)
    for line in sys.stdin:
        call()
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < float(line) or not calls:
            call()
            calls += 1
        print(elapsed / calls, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
