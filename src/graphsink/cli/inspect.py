"""`graphsink inspect`: what was built."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

from graphsink.cli.display import byte_size, node_names, show, table, tensor_type
from graphsink.cli.models import obtain


def main(arguments: Namespace) -> None:
    summary = obtain(arguments).summary()
    if arguments.json:
        print(json.dumps(summary, indent=2))
        return
    ports = [
        (role, port["name"], tensor_type(port["dtype"], port["shape"]))
        for role in ("input", "output")
        for port in summary[f"{role}s"]
    ]
    facts = ("name", "engine", "dtype", "stream", "super_kernel")
    kernels = [
        (number, *("" if k[fact] is None else k[fact] for fact in facts), node_names(k["nodes"]))
        for number, k in enumerate(summary["kernels"])
    ]
    headings = "#", "kernel", "engine", "dtype", "stream", "SuperKernel", "nodes"
    show(
        *(f"{label:<9}{fact}" for label, fact in _facts(summary)),
        table(("", "name", "type"), ports),
        table(headings, kernels, numbers=["#", "stream"]),
        *(
            f"The scope is split before kernel {number}: {kernel['split']}."
            for number, kernel in enumerate(summary["kernels"])
            if kernel["split"]
        ),
    )


def _facts(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "target", summary["target"]
    yield "streams", str(summary["streams"])
    yield "barriers", str(summary["barriers"])
    yield "weights", byte_size(summary["weight_bytes"])
    arena, live = summary["arena_bytes"], summary["live_bytes"]
    if arena is None or live is None:
        yield "arena", "sized at run time"
    else:
        yield "arena", f"{byte_size(arena)}, of which at most {byte_size(live)} is live at once"
    for name, (low, high) in summary["dims"].items():
        yield "dim", f"{name}: {low} or more" if high is None else f"{name}: {low} to {high}"
    if gears := summary["gears"]:
        rows = "; ".join(",".join(map(str, gear.values())) for gear in gears)
        yield "gears", f"{','.join(gears[0])}: {rows}"
