"""Source model to graph. Framework types end here, and each front end loads on demand."""

from typing import Any

from graphsink.errors import UnsupportedError
from graphsink.frontends import aipp
from graphsink.frontends import inputs as inputs
from graphsink.frontends.formats import open_source as open_source
from graphsink.frontends.marking import Marker
from graphsink.frontends.tracing import trace
from graphsink.ir import Module, Type
from graphsink.options import Options
from graphsink.runtime.library import MAX_RANK


def read(model: Any, options: Options) -> Module:
    source, shapes, gears = aipp.resolve(open_source(model), options)
    pairs = zip(source.inputs, shapes, strict=True)
    types = {x.name: Type(x.dtype, shape) for x, shape in pairs}
    marker = Marker(options)
    variants, names = trace(source, types, marker)
    containers = {"inputs": source.input_containers, "outputs": source.output_containers}
    facts = inputs.facts(options) | source.facts
    module = Module(types, names, variants, gears, containers, marker.marks(), facts)
    for name, (_, shape) in module.outputs.items():
        if len(shape) > MAX_RANK:
            raise UnsupportedError(
                f"output '{name}' has rank {len(shape)}; the limit is {MAX_RANK}"
            )
    return module
