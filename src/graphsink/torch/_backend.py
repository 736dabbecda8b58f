"""The `torch.compile` backend: AOTAutograd gives ATen graphs, whose stages are compiled."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule, Node

from graphsink.errors import OptionError
from graphsink.frontends.torch import decompositions, translator
from graphsink.torch._settings import Settings
from graphsink.torch._stages import staged


def backend(
    module: GraphModule,
    examples: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="graphsink")` calls for each graph that it captures."""
    if mode:
        raise OptionError(f"graphsink has no mode '{mode}'", hint="pass options={...} instead")
    settings = Settings.parse(options or {})
    reported: set[str] = set()

    def compile_graph(graph: GraphModule, weights: Sequence[Node] = ()) -> Callable[..., Any]:
        refused = translator.refusals(graph.graph.nodes)
        if new := sorted({str(node.target) for node in refused} - reported):
            reported.update(new)
            message = "these operators run in eager mode, between the compiled parts: %s"
            logging.getLogger("graphsink").warning(message, ", ".join(new))
        return staged(graph, refused, weights, settings)

    compiled: Callable[..., Any] = aot_autograd(
        fw_compiler=lambda graph, _: compile_graph(graph),
        inference_compiler=lambda graph, _: compile_graph(graph, _weights(graph)),
        decompositions=decompositions.for_compile(),
    )(module, examples)
    return compiled


def _weights(graph: GraphModule) -> list[Node]:
    """The parameters and buffers that the graph only reads."""
    context = torch._guards.TracingContext.try_get()
    inputs = graph.graph.find_nodes(op="placeholder")
    facts = context and context.fw_metadata
    if not facts or len(facts.input_info) != len(inputs):
        return []
    return [inputs[k] for k in facts.static_input_indices if not facts.input_info[k].mutates_data]
