"""The time from process start to first result, and the peak resident memory up to then."""

import compileall
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import graphsink
from benchmarks import report
from benchmarks.engines import GRAPHSINK, ONNXRUNTIME, PEERS, PREPARED
from benchmarks.harness import Case, Reference, Worker


def run(scratch: Path, *, models, threads, rounds) -> bool:
    compileall.compile_dir(Path(graphsink.__file__).parent, quiet=1)  # as pip did for the peers
    columns = "First result ms", "Against graphsink", "Peak MB", "Against graphsink"
    report.header("Model", "Engine", "From", *columns)
    for name in models:
        case, om = Case.named(name), scratch / "model.om"
        case.build(om)
        files = {(GRAPHSINK, ".om"): om}
        for peer in PEERS:
            prepared = scratch / f"{name}-{peer.split()[0]}{PREPARED}"
            with Worker(peer, case, threads) as worker:
                worker.ask("prepare", str(prepared))
                if peer == ONNXRUNTIME:
                    reference = Reference.of(name, worker.outputs())
            files |= {(peer, ".onnx"): case.model, (peer, "prepared"): prepared}
        samples = {entry: [] for entry in files}
        for _ in range(rounds):
            for (engine, form), file in files.items():
                with Worker(engine, case, threads, file) as worker:
                    sample = 1000 * worker.seconds_to_first_result, worker.ask("peak_bytes")
                    reference.check(worker)
                samples[engine, form].append(sample)
        medians = {e: list(map(median, zip(*rows, strict=True))) for e, rows in samples.items()}
        own_time, own_peak = medians[GRAPHSINK, ".om"]
        for entry, (ms, peak) in medians.items():
            times = f"{ms:.0f}", f"{ms / own_time:.2f}x"
            report.row(name, *entry, *times, report.megabytes(peak), f"{peak / own_peak:.2f}x")
    report.notes(
        [
            f"Medians of {rounds} Python processes on {threads} threads, files in the page cache.",
            f"Of each time, {_python_ms(rounds):.0f} ms go to starting Python and importing NumPy.",
            "Prepared is ONNX Runtime's saved optimised graph, and OpenVINO's exported blob.",
        ]
    )
    return True


def _python_ms(rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import numpy, os; os._exit(0)"], check=True)
        times.append(1000 * (time.perf_counter() - start))
    return median(times)
