"""Where fusion must stop, because options or attributes treat two nodes differently."""

from typing import Any

from graphsink.ir import Module, Node
from graphsink.ir.dtypes import FLOAT32
from graphsink.ops.indexing import Pad
from graphsink.ops.products import Attention, Conv, MatMul
from graphsink.ops.sources import Require, Size
from graphsink.ops.views import View
from graphsink.options import Options

Traits = dict[str, Any]  # the nodes of one kernel agree on every trait that they have
OBSTACLES = {
    "stream": "its reader has another stream label",
    "half": "its reader has another precision",
    "edges": "a control edge starts or ends here",
    "engine": "its reader is on another engine",
    "source": "{} is switched off",
}


class Boundaries:
    def __init__(self, module: Module, options: Options) -> None:
        self.module, self.options = module, options
        self.awaited = frozenset().union(*(marks.after for marks in module.marks.values()))
        self.off = options.optimizations_off
        self.epilogues = {  # by source node, the switch that lets later work join its product
            name: "conv_epilogue" if isinstance(node.op, Conv) else "matmul_epilogue"
            for variant in module.variants
            for node in variant.graph.walk()
            if isinstance(node.op, Conv | MatMul | Attention)
            for name in node.origins
        }

    def traits(self, node: Node) -> Traits:
        if not node.inputs or isinstance(node.op, View | Require | Size):
            return {}  # it computes nothing, so it can go anywhere
        marks = self.module.marks_of(node.origins)
        traits: Traits = {"stream": marks.stream}
        if any(x.dtype == FLOAT32 for x in node.inputs) and not isinstance(node.op, Pad):
            traits["half"] = marks.half
        # Both ends of a control edge have a kernel of their own, or they could not be ordered.
        traits["edges"] = marks.after, self.awaited.intersection(node.origins)
        if marks.engine:
            traits["engine"] = marks.engine
        traits["source"] = node.origins
        return traits

    def against_joining(self, node: Node, kernel: Traits) -> str | None:
        traits = self.traits(node)
        switch = next(filter(None, map(self.epilogues.get, node.origins)), "loop_fusion")
        if switch not in self.off:
            traits.pop("source", None)
        differing = (name for name, own in traits.items() if kernel.get(name, own) != own)
        return next((OBSTACLES[name].format(switch) for name in differing), None)
