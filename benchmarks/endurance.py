"""A model in service: too many threads or processes, idling, leaks, and shared weights."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np

import graphsink
from benchmarks import report
from benchmarks.engines import ONNXRUNTIME
from benchmarks.harness import Case, Failure, Reference, Worker
from benchmarks.models.text import tokens

PROCESSES = 4
SPAWN = multiprocessing.get_context("spawn")  # a fresh process has nothing else to account for
_together = None  # in such a process, the barrier that it shares with the others


def run(scratch: Path, *, models, rounds, seconds, runs=100_000, loads=1000) -> bool:
    cores = len(os.sched_getaffinity(0))
    crowds = {  # processes, callers in each, and threads of the model
        f"{2 * cores} threads": (1, 1, 2 * cores),
        f"{2 * cores} callers": (1, 2 * cores, cores),
        "2 processes": (2, 1, cores),
    }
    memory = "Weights MB", f"In {PROCESSES} processes MB"
    report.header("Model", "Alone runs/s", *crowds, "Idle CPU", *memory)
    for name in models:
        case, om = Case.named(name), scratch / f"{name}.om"
        weight_bytes, feeds = case.build(om)["weight_bytes"], dict(np.load(case.inputs))
        _check(case, om, {cores, 2 * cores})
        with _processes(2) as pool:
            settings = [(1, 1, cores), *crowds.values()]
            rates = [[_rate(pool, om, feeds, *s, seconds) for s in settings] for _ in range(rounds)]
            idle = pool.submit(_idle_share, om, feeds).result()
        with _processes(PROCESSES) as pool:
            held = sum(pool.map(_held_bytes, [om] * PROCESSES, [feeds] * PROCESSES))
        alone, *crowded = np.transpose(rates)
        shares = (f"{statistics.median(rate / alone):.0%}" for rate in crowded)
        sizes = map(report.megabytes, (weight_bytes, held))
        report.row(name, f"{statistics.median(alone):.0f}", *shares, f"{idle:.2%}", *sizes)
    report.notes(
        [
            f"Throughput is a share of the ideal: one caller, alone, with {cores} threads.",
            "Memory is the growth of the processes' summed PSS, arenas included.",
        ]
    )
    print()
    _leaks(scratch, runs, loads)
    return True


def _check(case: Case, om: Path, thread_counts: set[int]) -> None:
    with Worker(ONNXRUNTIME, case, 1) as peer:
        reference = Reference(peer.outputs())
    for threads in thread_counts:
        results = graphsink.load(om, threads=threads).run(dict(np.load(case.inputs)))
        if not reference.error(results) <= reference.tolerance:
            raise Failure(f"{om.stem} on {threads} threads disagrees with ONNX Runtime")


def _leaks(scratch: Path, runs: int, loads: int) -> None:
    minilm, om = Case.named("minilm"), scratch / "ranged.om"
    minilm.build(om, input_shape=dict.fromkeys(minilm.shapes, "1~8,1~512"))
    _check(minilm, om, {1})
    shapes = [tokens(length, batch=batch) for batch in (1, 2) for length in (1, 2, 3, 4)]
    report.header("Growth of MiniLM's process", "Resident kB", "Mappings", "Descriptors", "Threads")
    for label, count, reloads in (
        (f"{runs:,} runs at {len(shapes)} shapes", runs, False),
        (f"{loads:,} loads, runs and unloads", loads, True),
    ):
        with _processes(1) as pool:
            report.row(label, *pool.submit(_growth, om, shapes, count, reloads).result())


def _processes(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, SPAWN, _join, (SPAWN.Barrier(count),))


def _join(barrier) -> None:
    global _together
    _together = barrier


def _rate(pool, om, feeds, processes, callers, threads, seconds) -> float:
    setting = om, feeds, callers, threads, seconds, processes > 1
    return sum(job.result() for job in [pool.submit(_serve, *setting) for _ in range(processes)])


def _serve(om, feeds, callers, threads, seconds, in_company) -> float:
    def call(_) -> int:
        count = 0
        while time.perf_counter() < start + seconds:
            model.run(feeds)
            count += 1
        return count

    with graphsink.load(om, threads=threads) as model, ThreadPoolExecutor(callers) as pool:
        list(pool.map(model.run, [feeds] * 2 * callers))
        if in_company:
            _together.wait()
        start = time.perf_counter()
        return sum(pool.map(call, range(callers))) / (time.perf_counter() - start)


def _idle_share(om, feeds) -> float:
    """Of one core, over the two seconds that follow a run."""
    with graphsink.load(om) as model:
        model.run(feeds)
        start = time.process_time()
        time.sleep(2)
        return (time.process_time() - start) / 2


def _kilobytes(kind: str) -> int:
    words = Path("/proc/self/smaps_rollup").read_text().split()
    return int(words[words.index(f"{kind}:") + 1])


def _held_bytes(om, feeds) -> int:
    def share() -> int:
        _together.wait()  # a process's share depends on what the others have mapped
        kilobytes = _kilobytes("Pss")
        _together.wait()
        return 1024 * kilobytes

    before = share()
    with graphsink.load(om) as model:
        model.run(feeds)
        return share() - before


def _growth(om, shapes, count, reloads) -> list[int]:
    def usage_after(turns: int):
        for turn in range(turns):
            (kept or graphsink.load(om)).run(shapes[turn % len(shapes)])
        mappings = Path("/proc/self/maps").read_text().count("\n")
        counts = (len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task"))
        return np.array([_kilobytes("Rss"), mappings, *counts])

    kept = None if reloads else graphsink.load(om)
    before = usage_after(2 * len(shapes))
    return (usage_after(count) - before).tolist()
