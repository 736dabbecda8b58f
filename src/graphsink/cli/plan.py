"""`graphsink inspect --html`: gathers what the page shows."""

import os
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from graphsink.build import pipeline
from graphsink.cli.display import facts_of, ports_of
from graphsink.cli.models import check_output, obtain, open_source, progress_bar
from graphsink.cli.process import interruptible
from graphsink.cli.timing import profile, seeded_feeds
from graphsink.cli.trace import stream_lanes, traced
from graphsink.errors import Error
from graphsink.options import Options
from graphsink.runtime.model import Model, run_afresh
from graphsink.runtime.npz import read_arrays
from graphsink.runtime.om import is_compiled, replacing
from graphsink.runtime.tensors import Array
from graphsink.tools import page

SECONDS = 0.5
MOST_SPANS = 20_000  # a long loop would bloat the page


def write_page(arguments: Namespace) -> dict[str, Any]:
    """Gives the model's summary."""
    check_output(arguments.html, arguments.model)
    given = None if arguments.input is None else read_arrays(arguments.input)
    with interruptible():
        model, code = _model_and_code(arguments, given)
        summary = model.summary()
        ports = [(role, f"{name}: {type_}") for role, name, type_ in ports_of(summary)]
        plan = {"title": os.path.basename(arguments.model), "kernels": summary["kernels"]}
        plan |= {"facts": [*ports, *facts_of(summary)], "code": code}
        try:
            plan["timing"] = _timing(model, seeded_feeds(model) if given is None else given)
        except Error as error:  # the rest of the plan is still worth seeing
            if given is not None:
                raise
            plan["untimed"] = str(error)
    with replacing(arguments.html) as file:
        file.write(page.render(plan).encode())
    return summary


def _model_and_code(
    arguments: Namespace, feeds: Mapping[str, Array] | None
) -> tuple[Model, dict[str, str] | None]:
    if is_compiled(arguments.model):
        return obtain(arguments), None
    with progress_bar() as report:
        source, keywords = open_source(arguments, feeds)
        model, sources = pipeline.in_memory(
            lambda file: pipeline.build(source, Options.parse(keywords), file, report), None
        )
    return model, sources.functions


def _timing(model: Model, feeds: Mapping[str, Array]) -> dict[str, Any]:
    run_afresh(model, feeds)  # warms up
    lanes = stream_lanes(traced(model, feeds, MOST_SPANS)[0], model.summary()["kernels"])
    tasks, limits = profile(model, feeds, SECONDS)
    spans = [span for lane in lanes.values() for span in lane]
    return {"tasks": tasks, "limits": limits, "spans": spans}
