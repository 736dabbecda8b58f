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
    kernels = [
        (number, kernel["name"], kernel["engine"], kernel["dtype"], node_names(kernel["nodes"]))
        for number, kernel in enumerate(summary["kernels"])
    ]
    show(
        *(f"{label:<9}{fact}" for label, fact in _facts(summary)),
        table(("", "name", "type"), ports),
        table(("#", "kernel", "engine", "dtype", "nodes"), kernels, numbers=["#"]),
    )


def _facts(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "target", summary["target"]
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
