"""Good manners towards the terminal and towards signals."""

import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any


def printable(text: str) -> str:
    """`text` with its control characters spelled out: a model's names must not drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


@contextmanager
def handling(handler: Any, *numbers: int) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def interruptible() -> AbstractContextManager[None]:
    """For a native call: Python's handlers would wait for its end, which may never come."""
    return handling(signal.SIG_DFL, signal.SIGINT, signal.SIGTERM)
