"""The limits on the size of a source model. They lie far above real models."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from graphsink.errors import ModelError

DEEPEST_NESTING = 32
MOST_NODES = 200_000  # with every function call expanded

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
