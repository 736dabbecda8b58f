"""The table of quantised models, and what it comes to."""

from pathlib import Path

from benchmarks import report
from benchmarks.engines import ENGINES, GRAPHSINK, ONNXRUNTIME, PEERS
from benchmarks.harness import Case
from benchmarks.models import QUANTISED_FROM
from benchmarks.quantised.measure import (
    DEFAULT,
    FLOAT32,
    INPUTS,
    UNSATURATED,
    WRONG,
    Result,
    measure,
)

TIMED = [*ENGINES, FLOAT32]
TIMES = [*(f"{engine} ms" for engine in TIMED), "Against faster peer", "Against float32"]
COSTS = [
    *("Distance", "ONNX Runtime's", "Ratio"),
    *(".om MB", "Limit MB"),
    *("Peak MB", "Leaner peer's"),
]
LEGEND = [
    f"Distance is the relative L2 error against the float model, as a mean over {INPUTS} inputs.",
    "The limit of an .om is 1.15 times its source, plus 1 MB.",
    "Peak memory is up to the first result; a peer's is from its .onnx or its prepared form.",
]


def speed(result: Result, rivals) -> float | None:
    """graphsink's speed against the fastest of the rivals that gave a right answer."""
    times = result.milliseconds
    best = min((times[rival] for rival in rivals if rival in times), default=None)
    return best / times[GRAPHSINK] if best and GRAPHSINK in times else None


def time_cells(result: Result) -> list[str]:
    def cell(engine: str) -> str:
        if engine in result.milliseconds:
            return report.milliseconds(result.milliseconds[engine])
        return result.failures[engine, DEFAULT].partition(":")[0]

    speeds = speed(result, PEERS), speed(result, [FLOAT32])
    return [*map(cell, TIMED), *(f"{ratio:.2f}x" if ratio else "" for ratio in speeds)]


def cost_cells(result: Result, source_bytes: int) -> list[str]:
    own, peers = result.distances.get(GRAPHSINK), result.distances[ONNXRUNTIME]
    peaks = result.peak_bytes
    leaner = min((peaks[peer] for peer in PEERS if peer in peaks), default=None)
    sizes = result.om_bytes, 1.15 * source_bytes + 1e6, peaks.get(GRAPHSINK), leaner
    return [
        "" if own is None else f"{own:.2e}",
        f"{peers:.2e}",
        "" if own is None else f"{own / peers:.2f}x",
        *(report.megabytes(size) if size else "" for size in sizes),
    ]


def remarks(result: Result) -> list[str]:
    excluded = [
        f"{engine}{f' ({setting})' if engine in PEERS else ''} {why}"
        for (engine, setting), why in result.failures.items()
    ]
    chosen = [f"{peer} ran with {s}" for peer, s in result.settings.items() if s != DEFAULT]
    return excluded + chosen


def run(scratch: Path, names: list[str], *, quick: bool, **timing) -> bool:
    report.header("Model", *TIMES, *([] if quick else COSTS))
    speeds, notes, all_right = {}, [], True
    for name in names:
        case, source = Case.named(name), Case.named(QUANTISED_FROM[name])
        result = measure(case, source, scratch, quick=quick, **timing)
        costs = [] if quick else cost_cells(result, case.model.stat().st_size)
        report.row(name, *time_cells(result), *costs)
        notes += [f"{name}: {remark}" for remark in remarks(result)]
        all_right &= {GRAPHSINK, FLOAT32} <= set(result.milliseconds)
        if ratio := speed(result, PEERS):
            speeds[name] = ratio
    report.speeds(speeds, len(names))
    report.notes(
        [
            *notes,
            report.timing(**timing),
            f"Each peer has its {'first' if quick else 'fastest'} right setting: at most {WRONG}x"
            f" as far from the float model as ONNX Runtime with {UNSATURATED}.",
            "float32 is graphsink's build of the float model. No engine computes in bfloat16.",
            *([] if quick else LEGEND),
        ]
    )
    return all_right
