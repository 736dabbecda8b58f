"""What the options do to a source graph: inputs, ports, AIPP, placement and marks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from graphsink.errors import UnsupportedError
from graphsink.frontends.common.limits import Guard
from graphsink.frontends.common.source import Apply, SourceNode
from graphsink.frontends.formats import open_source
from graphsink.ir import Module, Type, Value
from graphsink.ir.context import BuildContext
from graphsink.options import Options
from graphsink.prepare import aipp, ports
from graphsink.prepare import inputs as inputs
from graphsink.prepare.facts import gear_table
from graphsink.prepare.marking import Marker
from graphsink.prepare.placement import Placer
from graphsink.prepare.tracing import trace
from graphsink.runtime.library import MAX_RANK


def read(model: Any, options: Options) -> Module:
    source, shapes, gears = aipp.resolve(open_source(model), options)
    source = ports.adapted(source, options)
    pairs = zip(source.inputs, shapes, strict=True)
    types = {x.name: Type(x.dtype, shape) for x, shape in pairs}
    marker, placer, guard = Marker(options), Placer(source.framework, options), Guard()
    context = BuildContext(keeps_dead_branches="dead_code_elimination" in options.optimizations_off)

    def adopted(items: Sequence[Any]) -> list[Any]:
        for value in (x for x in items if isinstance(x, Value)):
            value.node.context = context
        return list(items)

    def around(node: SourceNode, operands: Sequence[Any], apply: Apply) -> list[Any]:
        guarded = partial(guard, node, apply=lambda given: adopted(apply(given)))
        return marker(node, adopted(operands), lambda given: placer(node, given, guarded))

    variants, names = trace(source, types, around)
    marks = placer.marks(marker.marks(), (variant.graph for variant in variants))
    containers = {"inputs": source.input_containers, "outputs": source.output_containers}
    facts = inputs.facts(options) | source.facts
    module = Module(types, names, variants, gears, containers, marks)
    for name, (_, shape) in module.outputs.items():
        if len(shape) > MAX_RANK:
            raise UnsupportedError(
                f"output '{name}' has rank {len(shape)}; the limit is {MAX_RANK}"
            )
    return replace(module, facts=facts | gear_table(module, options))
