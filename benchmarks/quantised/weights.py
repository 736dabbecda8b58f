"""MiniLM quantised at build time: what its sentence embeddings lose, and the time and size."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np

import graphsink
from benchmarks import report
from benchmarks.engines import GRAPHSINK
from benchmarks.harness import Case, Failure, Worker, race

FLOAT32 = "float32"
BUILDS = {
    FLOAT32: {},
    "int8 weights": {"weight_type": "int8"},
    "int8 weights, int8 activations": {"weight_type": "int8", "activation_type": "int8"},
    "int4 weights": {"weight_type": "int4"},
    "int4 weights, int8 activations": {"weight_type": "int4", "activation_type": "int8"},
    "mixed_bfloat16": {"precision_mode_v2": "mixed_bfloat16"},
}
TIMED = {"9 tokens": "minilm_9", "128 tokens": "minilm"}
SENTENCES = [
    "Thanks!",
    "Where is the nearest pharmacy?",
    "The committee postponed its vote until the auditors had reported.",
    "Preheat the oven to 220 degrees and roast the carrots for 25 minutes.",
    "My order arrived late, and the box was damaged. I would like a refund.",
    "Mitochondria turn the energy in sugars into ATP.",
    "She had never seen the sea, and she did not expect it to be so loud.",
    "TypeError: 'NoneType' object is not subscriptable",
    "Shares fell 4.2% on Tuesday after the company cut its forecast for the year.",
    "cheap flights lisbon to oslo",
    "The tenant shall give the landlord thirty days' written notice before leaving.",
    "Der Zug nach Hamburg hat zwanzig Minuten Verspätung.",
    "A header in the last minute of extra time sent the visitors into the final.",
    "Take one tablet twice a day with food, and do not drive if you feel dizzy.",
    "Every bounded sequence of real numbers has a convergent subsequence.",
    "Although the bridge was finished in 1932, the road that leads to it was not paved until "
    "after the war, and for years the only traffic was cattle on their way to market.",
]


def _least_cosines(scratch: Path, threads: int, target: str, failures: dict) -> dict[str, float]:
    from examples.similarity import embed, tokenize  # it imports tokenizers

    np.savez(inputs := scratch / "sentences.npz", **(feeds := tokenize(SENTENCES)))
    case, vectors = Case(Case.named("minilm").model, inputs), {}
    for label, options in BUILDS.items():
        try:
            case.build(om := scratch / "sentences.om", target=target, **options)
            vectors[label] = embed(graphsink.load(om, threads=threads), feeds)
        except Failure as failure:
            if label == FLOAT32:
                raise
            failures[label] = str(failure)
    return {label: (own * vectors[FLOAT32]).sum(axis=1).min() for label, own in vectors.items()}


def run(scratch: Path, *, threads, target, rounds, seconds, quick) -> bool:
    failures = {}
    cosines = _least_cosines(scratch, threads, target, failures)
    timed = dict(list(TIMED.items())[:1]) if quick else TIMED
    files = {label: scratch / f"{label}.om" for label in cosines}
    times = []
    for case in map(Case.named, timed.values()):
        with ExitStack() as stack:
            workers = {}
            for label, om in files.items():
                case.build(om, target=target, **BUILDS[label])
                workers[label] = stack.enter_context(Worker(GRAPHSINK, case, threads, om))
            times.append(race(workers, rounds, seconds))
    columns = [column for length in timed for column in (f"{length} ms", "Speed")]
    report.header("Build", "Least cosine", ".om MB", *columns)
    for label in BUILDS:
        if label in failures:
            report.row(label, failures[label].partition(":")[0], "", *("" for _ in columns))
            continue
        cells = [f"{cosines[label]:.5f}", report.megabytes(files[label].stat().st_size)]
        for ms in times:
            cells += [report.milliseconds(ms[label]), f"{ms[FLOAT32] / ms[label]:.2f}x"]
        report.row(label, *cells)
    report.notes(
        [
            *(f"{label}: graphsink {why}" for label, why in failures.items()),
            report.timing(threads, target, rounds, seconds),
            f"The cosine is to float32's mean-pooled embedding, over {len(SENTENCES)} sentences.",
        ]
    )
    return not failures
