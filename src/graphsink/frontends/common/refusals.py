"""Errors that name their node, and the list of all the nodes that cannot be compiled."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from graphsink.errors import Error, UnsupportedError


class UnsupportedNodesError(UnsupportedError):
    """One error for each unsupported node, or none if an outer graph has already listed it."""

    def __init__(self, causes: Sequence[Error] = (), hint: str | None = None) -> None:
        super().__init__(listing(cause.message for cause in causes), hint=hint)
        self.causes = causes


def causes_of(error: Error) -> Sequence[Error]:
    return error.causes if isinstance(error, UnsupportedNodesError) else [error]


def listing(messages: Iterable[str], heading: str | None = None) -> str:
    """One line for each node. A single line needs no heading."""
    lines = list(messages)
    if heading or len(lines) > 1:
        lines.insert(0, heading or f"{len(lines)} nodes cannot be compiled:")
    return "\n  ".join(lines)


@contextmanager
def naming(kind: str, name: str) -> Iterator[None]:
    """Starts each error with the node's type and name, which atc's pre-check looks for."""
    try:
        yield
    except Error as error:
        for cause in causes_of(error):
            cause.message = f"{kind} '{name}': {cause.message}"
        raise


class Refusals(dict[str, Error]):
    """The errors of unsupported nodes, by their messages."""

    @contextmanager
    def collecting(self, kind: str, name: str) -> Iterator[None]:
        """Like `naming`, but a walk goes on past an unsupported node, so that all are listed."""
        try:
            with naming(kind, name):
                yield
        except UnsupportedError as error:
            self.update({cause.message: cause for cause in causes_of(error)})
