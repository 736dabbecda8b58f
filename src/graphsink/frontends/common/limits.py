"""The limits on a source model. They lie far above real models, and stop a runaway build."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from graphsink.errors import ModelError
from graphsink.frontends.common.source import Apply, SourceNode
from graphsink.ir import Value, dims
from graphsink.ir.dims import MOST_ELEMENTS

DEEPEST_NESTING = 32
MOST_NODES = 200_000  # with every function call expanded
MOST_BUILDS = 5 * MOST_NODES  # a loop's body is built again until its shapes settle
HIGHEST_INNER_RANK = 32

Body = TypeVar("Body", bound=Hashable)


def check_size(main: Body, contents: Callable[[Body], tuple[int, Iterable[Body]]]) -> None:
    """`contents` gives a body's own number of nodes, and the body of each call in it."""
    totals: dict[Body, int] = {}

    def total(body: Body, depth: int) -> int:
        if body not in totals and depth <= DEEPEST_NESTING:  # the front end refuses the rest
            totals[body] = 0
            own, calls = contents(body)
            totals[body] = own + sum(total(call, depth + 1) for call in calls)
        return totals.get(body, 0)

    if (count := total(main, 0)) > MOST_NODES:
        raise ModelError(
            f"the model has {count} nodes, its functions expanded; the limit is {MOST_NODES}",
            hint="split it, or write its repetitions as a loop",
        )


class Guard:
    """An `Around` that checks every node's results."""

    def __init__(self) -> None:
        self.builds = 0

    def __call__(self, node: SourceNode, inputs: Sequence[Any], apply: Apply) -> list[Any]:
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
