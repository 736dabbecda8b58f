"""Stops a runaway build. The limits lie far above real models."""

from collections.abc import Sequence
from typing import Any

from graphsink.errors import ModelError
from graphsink.frontends.common.limits import MOST_NODES
from graphsink.frontends.common.source import Apply
from graphsink.ir import Value, dims
from graphsink.ir.dims import MOST_ELEMENTS

MOST_BUILDS = 5 * MOST_NODES  # a loop's body is built again until its shapes settle
HIGHEST_INNER_RANK = 32


class Guard:
    def __init__(self) -> None:
        self.builds = 0

    def build(self, apply: Apply, inputs: Sequence[Any]) -> list[Any]:
        self.builds += 1
        if self.builds > MOST_BUILDS:
            raise ModelError(f"its nested bodies need over {MOST_BUILDS} nodes to be built")
        results = apply(inputs)
        for value in (x for x in results if isinstance(x, Value)):
            if value.rank > HIGHEST_INNER_RANK:
                raise ModelError(
                    f"its result has rank {value.rank}; the limit is {HIGHEST_INNER_RANK}"
                )
            if (size := dims.bounds(value.size)[0]) > MOST_ELEMENTS:
                raise ModelError(f"its result has {size} elements; the limit is {MOST_ELEMENTS}")
        return results
