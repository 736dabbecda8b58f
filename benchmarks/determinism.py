"""How many result rows differ in any bit from the same sample run alone, and what level 2 costs."""

from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import graphsink
from benchmarks import report
from benchmarks.engines import ENGINES, PEERS
from benchmarks.execution import MODES
from benchmarks.harness import Case
from benchmarks.models.sources import noise
from benchmarks.models.text import tokens
from benchmarks.paired import compare

LEVEL_2 = {"deterministic": 1, "deterministic_level": 2}
BATCHES, THREADS, SAMPLES = (1, 2, 7, 16), (1, 2, 5), 16
MODELS = {  # the one that is timed: the one with an open batch, and its samples
    "resnet50": ("resnet50_batch8", lambda: {"pixel_values": noise(SAMPLES, 3, 224, 224)}),
    "minilm": ("minilm", lambda: tokens(128, batch=SAMPLES)),
    "dlrm": ("dlrm_any_batch", lambda: dict(np.load(Case.named("dlrm").inputs))),
}


def run(scratch: Path, *, threads, seconds) -> bool:
    report.header("Model", "Level 2", "Default", *PEERS, "Speed at level 2")
    speeds, identical = [], True
    for name, (source, make_samples) in MODELS.items():
        model, samples = Case.named(source).model, make_samples()
        counts = [
            _count(_builds(model, samples, scratch, LEVEL_2, MODES), samples),
            _count(_builds(model, samples, scratch, {}, MODES[:1]), samples),
            *(_count(_peer(peer, model, samples), samples) for peer in PEERS),
        ]
        timed = compare(Case.named(name), {"default": {}, "level 2": LEVEL_2}, threads, seconds)
        speeds.append(timed["level 2"].speed)
        identical &= counts[0][0] == 0
        report.row(name, *("{} of {}".format(*count) for count in counts), f"{speeds[-1]:.2f}x")
    report.notes(
        [
            f"Batches of {BATCHES} on {THREADS} threads; the samples shift by one from run to run.",
            "graphsink has a ranged build, and one for each batch (at level 2, in each mode).",
            f"Speed at level 2, geometric mean: {geometric_mean(speeds):.2f}x.",
        ]
    )
    return identical


def _builds(model: Path, samples, scratch: Path, options, modes):
    """Yields a batch size and a function that runs it; first that of one sample on one thread."""
    om = scratch / "model.om"
    for batch, mode in [*product(BATCHES, modes), (f"1~{SAMPLES}", None)]:
        shapes = {name: (batch, *array.shape[1:]) for name, array in samples.items()}
        more = {"input_shape": shapes, "multi_stream_parallel_mode": mode}
        graphsink.compile(model, **options, **more).save(om)
        for size, threads in product([batch] if batch in BATCHES else BATCHES, THREADS):
            yield size, graphsink.load(om, threads=threads).run


def _peer(name: str, model: Path, samples):
    for batch, threads in product(BATCHES, THREADS):
        first = {key: array[:batch] for key, array in samples.items()}
        engine = ENGINES[name](str(model), first, threads, {})

        def run_once(feeds, engine=engine):
            engine.feeds = feeds
            return {key: array.copy() for key, array in engine.named(engine.run()).items()}

        yield batch, run_once


def _count(runners, samples) -> tuple[int, int]:
    """Every row of every run is compared. Successive runs shift the samples by one."""
    expected, differing, total, shift = None, 0, 0, 0

    def rows(run, order):
        results = run({name: array[order] for name, array in samples.items()}).values()
        return [b"".join(array[i].tobytes() for array in results) for i in range(len(order))]

    for batch, run in runners:
        expected = expected or [rows(run, [sample])[0] for sample in range(SAMPLES)]
        order = (np.arange(batch) + (shift := shift + 1)) % SAMPLES
        differing += sum(row != expected[i] for row, i in zip(rows(run, order), order, strict=True))
        total += batch
    return differing, total
