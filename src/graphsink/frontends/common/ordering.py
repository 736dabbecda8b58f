"""Sorts nodes so that each follows its sources. `graphlib` would reorder a sorted graph too."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from graphsink.errors import ModelError

Key = TypeVar("Key", bound=Hashable)


def sources_first(
    wanted: Iterable[Key], sources: Callable[[Key], Iterator[Key]], name: Callable[[Key], str] = str
) -> list[Key]:
    """`wanted` and all that they depend on. Depth first, so nodes that are in order stay so."""
    ordered: dict[Key, None] = {}
    for root in wanted:
        path = {} if root in ordered else {root: sources(root)}
        while path:
            top = next(reversed(path))
            if (source := next((x for x in path[top] if x not in ordered), None)) is None:
                ordered[path.popitem()[0]] = None
            elif source in path:
                raise ModelError(f"the graph has a cycle through '{name(source)}'")
            else:
                path[source] = sources(source)
    return list(ordered)
