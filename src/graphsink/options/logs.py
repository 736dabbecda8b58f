"""The `log` option: one build's messages go to standard error, from a level up.

Without the option they go to the logger "graphsink", as any library's do.
"""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from graphsink.errors import Error

# Events mark the start and the end of a build, and show at every level but null.
RANKS = {"debug": 10, "info": 20, "warning": 30, "error": 40, "event": 50, "null": 60}

_logger = logging.getLogger("graphsink")
_lowest: ContextVar[int | None] = ContextVar("lowest", default=None)  # other threads keep theirs


@contextmanager
def shown_from(level: object) -> Iterator[None]:
    """Anything but the name of a level changes nothing. An error that passes through is logged."""
    if not isinstance(level, str) or level not in RANKS or _lowest.get() is not None:
        yield
        return
    token = _lowest.set(RANKS[level])
    try:
        yield
    except Error as error:
        note("error", error.message)
        raise
    finally:
        _lowest.reset(token)


def note(level: str, text: str) -> None:
    if (lowest := _lowest.get()) is None:
        _logger.log(logging.INFO if level == "event" else RANKS[level], "%s", text)
    elif RANKS[level] >= lowest:
        print(f"[{level.upper()}] {text}", file=sys.stderr)


def _divert(record: logging.LogRecord) -> bool:
    if diverted := _lowest.get() is not None:
        level = record.levelname.lower()
        note(level if level in RANKS else "error", record.getMessage())
    return not diverted


_logger.addFilter(_divert)
