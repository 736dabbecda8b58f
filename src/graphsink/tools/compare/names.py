"""Finds the value that each of the source's tensors has become."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from graphsink.frontends.common.source import Apply, Hook, Source, SourceNode
from graphsink.ir import Graph, Value, dims


class Tensor(NamedTuple):
    node: SourceNode
    value: Value


class Names:
    """Watches the builds of `self.source`. A node with a body counts as a whole."""

    def __init__(self, source: Source) -> None:
        self.source = source.watched(self._wrap)
        self._builds: dict[int, dict[str, Tensor]] = {}  # by the serial at which each began

    def of(self, graph: Graph) -> dict[str, Tensor]:
        """In the source's order. A graph's inputs are made just before its build begins."""
        start = max((value.node.serial for value in graph.inputs), default=-1)
        return next(tensors for serial, tensors in self._builds.items() if serial > start)

    def _wrap(self, hook: Hook) -> Hook:
        tensors, enclosing = self._builds.setdefault(next(dims.serials), {}), list[SourceNode]()

        def watching(node: SourceNode, operands: Sequence[Any], apply: Apply) -> list[Any]:
            enclosing.append(node)
            try:
                results = hook(node, operands, apply)
            finally:
                enclosing.pop()
            for position, value in enumerate(() if enclosing else results):
                name = "".join(node.outputs[position : position + 1]) or f"{node.name}:{position}"
                if isinstance(value, Value):
                    tensors[name] = Tensor(node, value)
            return results

        return watching
