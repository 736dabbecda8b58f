"""What `bench`, `tune` and `inspect` share: made-up inputs, and each task's time."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from graphsink.backends.cpu import roofline
from graphsink.build.manifest import tasks_of
from graphsink.errors import InputError
from graphsink.runtime.model import Model, loaded
from graphsink.runtime.probe import Probe
from graphsink.runtime.tensors import Array, dtype_named

FEWEST_RUNS = 3


def profile(
    model: Model, feeds: Mapping[str, Array], seconds: float
) -> tuple[list[dict[str, Any]], str]:
    """Each task with its mean `seconds` and its `floor`, and the limits that set those floors."""
    summary = model.summary()
    kernels, probe = summary["kernels"], Probe(len(summary["kernels"]))
    runs = len(repeat(lambda: loaded(model).run_afresh(feeds, probe), seconds))
    limits = roofline.measure(summary["target"], model.threads, summary["weight_bytes"])
    tasks = []
    for part in tasks_of(kernels):
        task, spent = _as_one(kernels[part.start : part.stop]), probe.seconds[part.start] / runs
        tasks.append(task | {"number": part.start, "seconds": spent, "floor": limits.seconds(task)})
    return tasks, (
        f"{limits.flops / 1e9:.0f} GFLOP/s, {limits.weight_bytes / 1e9:.0f} GB/s of weights, "
        f"{limits.cache_bytes / 1e9:.0f} GB/s from L2"
    )


def _as_one(members: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Only a SuperKernel as a whole can be timed."""
    amounts = {key: [m[key] for m in members] for key in ("flops", "bytes", "weight_bytes")}
    totals = {key: None if None in values else sum(values) for key, values in amounts.items()}
    as_fmas = (m["flops"] // m.get("terms_at_once", 1) for m in members)  # old files lack the key
    totals["fma_flops"] = totals["flops"] and sum(as_fmas)
    nodes = [name for member in members for name in member["nodes"]]
    return {"name": members[0]["super_kernel"] or members[0]["name"], "nodes": nodes, **totals}


def seeded_feeds(model: Model) -> dict[str, Array]:
    """Inputs at the largest gear, or at the top of each range."""
    if names := list(loaded(model).containers["inputs"]):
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


def repeat(run: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < FEWEST_RUNS:
        run()
        times.append(time.perf_counter() - start)
    return times
