"""What streams and SuperKernels gain."""

from pathlib import Path

from benchmarks import report
from benchmarks.harness import Case
from benchmarks.paired import compare

MODES = ("None", "cv", "LoadBalance:2", "LoadBalance", "MainStream:4")


def streams(scratch: Path, *, models, threads, seconds) -> bool:
    """The speed of each stream mode against one stream."""
    report.header("Model", "One stream ms", *(f"`{mode}`" for mode in MODES[1:]))
    for name in models:
        builds = {mode: {"multi_stream_parallel_mode": mode} for mode in MODES}
        one, *others = compare(Case.named(name), builds, threads, seconds).values()
        cells = (f"{each.speed:.2f}x ({each.summary['streams']})" for each in others)
        report.row(name, report.milliseconds(one.milliseconds), *cells)
    report.notes([f"{threads} threads. In brackets, the number of streams that the mode used."])
    return True


def super_kernels(scratch: Path, *, models, threads, seconds) -> bool:
    """The default build against one in which SuperKernels are forbidden."""
    report.header("Model", "Barriers without", "Barriers with", "ms without", "ms with", "Speed")
    for name in models:
        builds = {"without": {"super_kernel_scopes": {None: ["*"]}}, "with": {}}
        both = list(compare(Case.named(name), builds, threads, seconds).values())
        times = (report.milliseconds(each.milliseconds) for each in both)
        report.row(name, *(x.summary["barriers"] for x in both), *times, f"{both[1].speed:.2f}x")
    return True
