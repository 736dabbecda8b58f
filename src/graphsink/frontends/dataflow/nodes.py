"""The nodes of a dataflow graph, and the functions that they form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphsink.errors import ModelError
from graphsink.frontends.common.ordering import sources_first
from graphsink.ir.caching import cached_property


class Port(NamedTuple):
    """One output of a node."""

    node: str
    slot: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.slot}" if self.slot else self.node


@dataclass(frozen=True)
class Unreadable:
    """An attribute or a tensor that has no counterpart here. Only using it is an error."""

    what: str


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    type: str
    inputs: tuple[Port, ...] = ()
    after: tuple[str, ...] = ()  # the nodes that control edges come from
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def sources(self) -> list[str]:
        return [*(port.node for port in self.inputs), *self.after]

    @property
    def functions(self) -> list[Function]:
        items = (x for a in self.attributes.values() for x in (a if type(a) is list else [a]))
        return [item for item in items if isinstance(item, Function)]


@dataclass(frozen=True, eq=False)
class Function:
    """A whole graph, or one that a node calls."""

    nodes: Mapping[str, Node]
    inputs: Sequence[str]  # its Placeholder nodes
    outputs: Sequence[Port]
    effects: Sequence[str] = ()  # nodes that run although no output needs them

    @cached_property
    def needed(self) -> list[Node]:
        return in_order(self.nodes, [*(port.node for port in self.outputs), *self.effects])

    def walk(self, prefix: str = "") -> Iterator[tuple[str, Node]]:
        """The needed nodes and those of the functions they call, each function once."""
        pending, seen = [(prefix, self)], {self}
        for prefix, function in pending:
            for node in function.needed:
                yield prefix + node.name, node
                called = [each for each in node.functions if each not in seen]
                pending += [(f"{prefix}{node.name}/", each) for each in called]
                seen.update(called)

    def origin(self, port: Port) -> Port:
        """Where the tensor comes from, past the nodes that only pass it on."""
        while (node := self.nodes[port.node]).type in ("Identity", "IdentityN", "Switch"):
            if (slot := port.slot if node.type == "IdentityN" else 0) >= len(node.inputs):
                break
            port = node.inputs[slot]
        return port


def in_order(nodes: Mapping[str, Node], wanted: Iterable[str]) -> list[Node]:
    """The wanted nodes and all that they depend on, sources first."""

    def existing(names: Iterable[str], user: str) -> Iterator[str]:
        for name in names:
            if name not in nodes:
                raise ModelError(f"{user} reads '{name}', which is no node")
            yield name

    roots = existing(wanted, "an output")
    names = sources_first(roots, lambda name: existing(nodes[name].sources, f"node '{name}'"))
    return [nodes[name] for name in names]
