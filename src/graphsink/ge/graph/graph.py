"""A finished graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.common.source import Source
from graphsink.frontends.dataflow import source_of
from graphsink.frontends.dataflow.nodes import Function, Node
from graphsink.frontends.dataflow.translator import Dialect
from graphsink.ge.graph.operators import TABLE
from graphsink.ge.graph.types import Format


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Made by `GraphBuilder.build_and_reset`, and never changed."""

    name: str
    _function: Function  # variables are its last inputs, and their new values its last outputs
    _reads: Sequence[str]
    _writes: Sequence[str]
    _formats: frozenset[Format]  # of the inputs
    _attributes: Mapping[str, Any]

    def get_all_nodes(self) -> list[Node]:
        return list(self._function.nodes.values())

    def find_node_by_name(self, name: str) -> Node:
        if name not in self._function.nodes:
            raise ModelError(f"the graph '{self.name}' has no node '{name}'")
        return self._function.nodes[name]

    def get_attr(self, key: str) -> Any:
        if key not in self._attributes:
            raise ModelError(f"the graph '{self.name}' has no attribute '{key}'")
        return self._attributes[key]

    def __repr__(self) -> str:
        return f"<Graph '{self.name}' of {len(self._function.nodes)} nodes>"

    def to_source(self) -> Source:
        """What `graphsink.compile` reads."""
        self._check_stateless("a compiled model")
        return self._source()

    def _source(self) -> Source:
        return source_of(self._function, Dialect(TABLE))

    def _check_stateless(self, what: str) -> None:
        if variables := [*self._reads, *self._writes]:
            raise UnsupportedError(
                f"{what} cannot keep the variable '{variables[0]}' of the graph '{self.name}'",
                hint="variables belong to the graphs that are added to a Session",
            )
