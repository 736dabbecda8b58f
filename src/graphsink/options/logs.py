"""The `log` option: one build's messages go to standard error, from a level up.

Without the option they go to the logger "graphsink", as any library's do.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from graphsink.errors import Error

EVENT = logging.CRITICAL  # the start and the end of a build show at every level but null
LEVELS = {
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "null": EVENT + 1,
}
SHARED = logging.getLogger("graphsink")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"[{'EVENT' if record.levelno == EVENT else record.levelname}] {record.getMessage()}"


class _BuildLogger(logging.Logger):
    """Outside the tree of named loggers, so other builds and the application are not affected."""

    def isEnabledFor(self, level: int) -> bool:
        return level >= self.level  # the option overrules `logging.disable`


def logger_for(level: object) -> logging.Logger:
    if not isinstance(level, str) or level not in LEVELS:
        return SHARED
    logger, handler = _BuildLogger(SHARED.name, LEVELS[level]), logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logger.addHandler(handler)
    return logger


def event(logger: logging.Logger, text: str) -> None:
    logger.log(logging.INFO if logger is SHARED else EVENT, text)


@contextmanager
def logging_errors(logger: logging.Logger) -> Iterator[None]:
    """Under the option, an error that passes through is also logged."""
    try:
        yield
    except Error as error:
        if logger is not SHARED:
            logger.error(error.message)
        raise
