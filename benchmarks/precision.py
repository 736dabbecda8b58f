"""force_fp16 beside float32: the error, the weight bytes and the speed."""

from pathlib import Path
from statistics import median

from benchmarks import report
from benchmarks.engines import GRAPHSINK, ONNXRUNTIME
from benchmarks.harness import Case, Reference, Worker, race
from benchmarks.models import MAIN

MODELS = [*MAIN, "distilgpt2_decode"]
TOLERANCE = 1e-2


def run(scratch: Path, *, models, threads, rounds, seconds) -> bool:
    report.header("Model", "float32 ms", "float16 ms", "Speed", "Weights MB", "Of float32", "Error")
    files = {mode: scratch / f"{mode}.om" for mode in ("force_fp32", "force_fp16")}
    speeds, too_far = {}, []
    for name in models:
        case = Case.named(name)
        sizes = [case.build(path, precision_mode=m)["weight_bytes"] for m, path in files.items()]
        with Worker(ONNXRUNTIME, case, threads) as peer:
            reference = Reference(peer.outputs())
        with (
            Worker(GRAPHSINK, case, threads, files["force_fp32"]) as single,
            Worker(GRAPHSINK, case, threads, files["force_fp16"]) as half,
        ):
            reference.check(single)
            if not (error := reference.error(half.outputs())) <= TOLERANCE:
                too_far.append(f"{name} is not within {TOLERANCE} of float32.")
            ms = race({"single": single, "half": half}, rounds, seconds)
        speeds[name] = ms["single"] / ms["half"]
        weights = report.megabytes(sizes[1]), f"{sizes[1] / sizes[0]:.3f}"
        times = map(report.milliseconds, ms.values())
        report.row(name, *times, f"{speeds[name]:.2f}x", *weights, f"{error:.1e}")
    if main := [speeds[name] for name in speeds if name in MAIN]:
        label = f"Median of {len(main)} main models"
        report.row(label, "", "", f"{median(main):.2f}x", "", "", "")
    about = f"{threads} threads. The error is the relative L2 distance to ONNX Runtime in float32."
    report.notes([about, *too_far])
    return not too_far
