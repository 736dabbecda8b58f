"""Finds the source nodes that `op_debug_list` names."""

from collections.abc import Sequence
from functools import partial
from logging import Logger
from typing import Any

from graphsink.frontends.common.source import Apply, Hook, Source, SourceNode
from graphsink.prepare.placement.names import plain, types_of

BY_TYPE = "OpType::"


class DebugScope:
    """Watches the nodes that are built from `self.source`."""

    def __init__(self, source: Source) -> None:
        self.nodes: dict[str, SourceNode] = {}
        self.source = source.watched(lambda hook: partial(self._note, hook))

    def _note(
        self, hook: Hook, node: SourceNode, operands: Sequence[Any], apply: Apply
    ) -> list[Any]:
        self.nodes[node.name] = node
        return hook(node, operands, apply)

    def names(self, items: Sequence[str], logger: Logger) -> tuple[str, ...]:
        found: list[str] = []
        for item in items:
            matches = [name for name, node in self.nodes.items() if self._matches(item, node)]
            if not matches:
                logger.warning(f"op_debug_list: no node matches '{item}'")
            found += matches
        return tuple(found)

    def _matches(self, item: str, node: SourceNode) -> bool:
        if not item.startswith(BY_TYPE):
            return item == node.name
        return plain(item.removeprefix(BY_TYPE)) in types_of(self.source.framework, node.type)
