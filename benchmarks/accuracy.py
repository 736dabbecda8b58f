"""The error against ONNX Runtime by target and thread count, and how tight the memory plan is."""

import platform
from pathlib import Path

from benchmarks import report
from benchmarks.engines import GRAPHSINK, ONNXRUNTIME
from benchmarks.harness import Case, Failure, Reference, Worker

TARGETS = ("native", "x86-64-v3") if platform.machine() == "x86_64" else ("native",)
THREADS = (1, 2)


def run(scratch: Path, *, models) -> bool:
    builds = [f"{target}, {threads}" for target in TARGETS for threads in THREADS]
    report.header("Model", *builds, "Tolerance", "Arena MB", "Live MB", "Arena / live")
    om, failures = scratch / "model.om", []
    for name in models:
        case = Case.named(name)
        with Worker(ONNXRUNTIME, case, max(THREADS)) as worker:
            reference = Reference.of(name, worker.outputs())
        errors, plans = dict.fromkeys(builds, "fails"), []
        for target in TARGETS:
            try:
                summary = case.build(om, target=target)
                plans.append((summary["arena_bytes"], summary["live_bytes"]))
                for threads in THREADS:
                    with Worker(GRAPHSINK, case, threads, om) as worker:
                        errors[f"{target}, {threads}"] = f"{reference.check(worker):.1e}"
            except Failure as failure:
                failures.append(f"{name}: graphsink for {target} {failure}")
        report.row(name, *errors.values(), f"{reference.tolerance:.1e}", *_loosest(plans))
    legend = "The largest relative L2 error of any output, by target and number of threads."
    report.notes([*failures, legend, "Memory is that of the target with the looser plan."])
    return not failures


def _loosest(plans: list[tuple[int, int]]) -> tuple[str, str, str]:
    sized = [(arena / live, arena, live) for arena, live in plans if live]
    if not sized:
        return "", "", ""
    ratio, arena, live = max(sized)
    return report.megabytes(arena), report.megabytes(live), f"{ratio:.2f}"
