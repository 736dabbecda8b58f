"""A whole model: its graph, and what surrounds it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from graphsink.ir.dims import Dim, Symbol
from graphsink.ir.graph import Graph, Type


@dataclass(frozen=True)
class Variant:
    """The model's graph for inputs in which some open dims equal formulas of the others."""

    assumes: Mapping[Symbol, Dim]
    graph: Graph


@dataclass(frozen=True)
class Module:
    inputs: Mapping[str, Type]  # each dim is a number or a symbol
    output_names: tuple[str, ...]
    variants: tuple[Variant, ...]  # the first whose assumptions hold runs; the last one's must
    gears: Mapping[Symbol, tuple[int, ...]]  # for each such dim, its value in every gear
    containers: Mapping[str, Any]  # passed on to the runtime

    @property
    def outputs(self) -> Mapping[str, Type]:
        values = self.variants[-1].graph.outputs
        return {name: value.type for name, value in zip(self.output_names, values, strict=True)}

    def transformed(self, transform: Callable[[Graph], Graph]) -> Module:
        variants = (replace(variant, graph=transform(variant.graph)) for variant in self.variants)
        return replace(self, variants=tuple(variants))
