"""`graphsink bench`: latency, throughput and the time of each kernel."""

import time
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from rich.table import Table

from graphsink.cli.display import node_names, show, table, tensor_type
from graphsink.cli.models import obtain
from graphsink.cli.npz import read_arrays
from graphsink.cli.process import interruptible
from graphsink.cli.trace import write_trace
from graphsink.cpu import roofline
from graphsink.errors import InputError, RunError
from graphsink.manifest import tasks_of
from graphsink.runtime.model import Model
from graphsink.runtime.om import check_destination
from graphsink.runtime.probe import Probe
from graphsink.runtime.tensors import Array, dtype_named

FEWEST_RUNS = 3


def main(arguments: Namespace) -> None:
    if arguments.trace is not None:
        check_destination(arguments.trace)
    given = None if arguments.input is None else read_arrays(arguments.input)
    model = obtain(arguments, given)
    feeds = seeded_feeds(model) if given is None else given
    summary = model.summary()
    kernels = summary["kernels"]
    probe = Probe(len(kernels))
    with interruptible():
        try:
            _repeat(lambda: model.run(feeds), 0.1 * arguments.seconds)  # warms up
        except (InputError, RunError) as error:
            if given is None:
                error.hint = "these inputs were made up; give real ones with --input"
            raise
        latencies = _repeat(lambda: model.run(feeds), 0.6 * arguments.seconds)
        # Reading the clock around every kernel costs time, so those are separate runs.
        profiled = _repeat(lambda: model._run(feeds, probe), 0.3 * arguments.seconds)
        if arguments.trace is not None:
            write_trace(arguments.trace, model, feeds)
    best, median, slow = np.percentile(latencies, [0, 50, 99]) * 1e3
    rate = len(latencies) / sum(latencies)
    limits = roofline.measure(summary["target"], model.threads, summary["weight_bytes"])
    parts = tasks_of(kernels)
    tasks = [_as_one(kernels[part.start : part.stop]) | {"number": part.start} for part in parts]
    seconds = probe.seconds[[part.start for part in parts]] / len(profiled)
    show(
        *(f"input       {name} {tensor_type(x.dtype, x.shape)}" for name, x in feeds.items()),
        f"threads     {model.threads}",
        f"latency     {median:.3f} ms median, {best:.3f} best, {slow:.3f} at the 99th percentile",
        f"throughput  {rate:.1f} runs/s over {len(latencies)} runs, one at a time",
        f"roofline    {limits.flops / 1e9:.0f} GFLOP/s, {limits.weight_bytes / 1e9:.0f} GB/s of "
        f"weights, {limits.cache_bytes / 1e9:.0f} GB/s from L2",
        kernel_table(tasks, seconds, list(map(limits.seconds, tasks)), arguments.top),
    )


def _as_one(members: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Only a SuperKernel as a whole can be timed."""
    amounts = {key: [m[key] for m in members] for key in ("flops", "bytes", "weight_bytes")}
    totals = {key: None if None in values else sum(values) for key, values in amounts.items()}
    nodes = [name for member in members for name in member["nodes"]]
    return {"name": members[0]["super_kernel"] or members[0]["name"], "nodes": nodes, **totals}


def kernel_table(
    kernels: Sequence[Mapping[str, Any]], seconds: Array, floors: Sequence[float | None], top: int
) -> Table:
    """The `top` slowest kernels, given each one's mean and least possible time, then the rest."""

    def times(spent: float) -> tuple[str, str]:
        return f"{spent * 1e3:.3f}", f"{spent / (seconds.sum() or 1):.1%}"

    def rate(amount: int | None, spent: float) -> str:
        return f"{amount / spent / 1e9:.1f}" if amount and spent else "-"

    def reached(numbers: Array) -> str:
        least, spent = [floors[number] for number in numbers], seconds[numbers].sum()
        return f"{sum(filter(None, least)) / spent:.0%}" if spent and None not in least else "-"

    order = np.argsort(-seconds, kind="stable")
    rows = []
    for number in order[:top]:
        kernel, spent = kernels[number], seconds[number]
        rates = rate(kernel["flops"], spent), rate(kernel["bytes"], spent)
        figures = *times(spent), *rates, reached(np.array([number]))
        rows.append((kernel["number"], kernel["name"], *figures, node_names(kernel["nodes"])))
    if len(rest := order[top:]):
        rows.append(
            ("", f"{len(rest)} more", *times(seconds[rest].sum()), "", "", reached(rest), "")
        )
    rows.append(("", "all", *times(seconds.sum()), "", "", reached(order), ""))
    numbers = ("ms", "share", "GFLOP/s", "GB/s", "roofline")
    return table(("#", "kernel", *numbers, "nodes"), rows, numbers=("#", *numbers))


def seeded_feeds(model: Model) -> dict[str, Array]:
    """Inputs at the largest gear, or at the top of each range."""
    if names := list(model._containers["inputs"]):
        message = f"cannot make up input '{names[0]}', which is a sequence or an optional"
        raise InputError(message, hint="time the model from Python")
    summary, generator = model.summary(), np.random.default_rng(0)
    sizes = {name: high for name, (_, high) in summary["dims"].items()}
    sizes |= max(summary["gears"], key=lambda gear: np.prod([*gear.values()]), default={})
    feeds = {}
    for port in summary["inputs"]:
        dtype, shape = dtype_named(port["dtype"]), [sizes.get(d, d) for d in port["shape"]]
        if None in shape:
            raise InputError(
                f"dim {shape.index(None)} of input '{port['name']}' has no largest size to time",
                hint="give arrays with --input, or build with --input_shape",
            )
        # Positive numbers suit roots and logarithms; 1 suits indices, divisors and masks.
        real = "float" in dtype.name
        values = generator.uniform(0.1, 1, shape) if real else np.ones(shape)
        feeds[port["name"]] = values.astype(dtype)
    return feeds


def _repeat(run: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < FEWEST_RUNS:
        run()
        times.append(time.perf_counter() - start)
    return times
