"""`graphsink inspect`: what was built."""

import json
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from graphsink.cli.display import facts_of, node_names, ports_of, show, table
from graphsink.cli.models import obtain
from graphsink.errors import OptionError


def main(arguments: Namespace) -> None:
    if arguments.html is not None:
        from graphsink.cli.plan import write_page

        summary = write_page(arguments)
    elif arguments.input is not None:
        raise OptionError("--input needs --html", hint="only the page times the model")
    else:
        summary = obtain(arguments).summary()
    if arguments.json:
        print(json.dumps(summary, indent=2))
    elif arguments.html is not None:
        show(f"wrote {arguments.html}")
    else:
        show_tables(summary)


def show_tables(summary: Mapping[str, Any]) -> None:
    facts = ("name", "engine", "dtype", "stream", "super_kernel")
    kernels = [
        (number, *("" if k[fact] is None else k[fact] for fact in facts), node_names(k["nodes"]))
        for number, k in enumerate(summary["kernels"])
    ]
    headings = "#", "kernel", "engine", "dtype", "stream", "SuperKernel", "nodes"
    show(
        *(f"{label:<9}{fact}" for label, fact in facts_of(summary)),
        table(("", "name", "type"), ports_of(summary)),
        table(headings, kernels, numbers=["#", "stream"]),
        *(
            f"The scope is split before kernel {number}: {kernel['split']}."
            for number, kernel in enumerate(summary["kernels"])
            if kernel["split"]
        ),
    )
