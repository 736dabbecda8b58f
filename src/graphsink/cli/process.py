"""Safe output to the terminal, and the handling of signals."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

GRACE_SECONDS = 0.8
SHOW_CURSOR = b"\x1b[?25h"


def printable(text: str) -> str:
    """`text` with its control characters escaped: a model's names must not drive a terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_error(text: str) -> None:
    print(*map(printable, text.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def handling(handler: Any, *numbers: int) -> Iterator[None]:
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def interruptible() -> Iterator[None]:
    """Ends the process if Ctrl-C or SIGTERM has not unwound the block within a second.

    Python's handlers wait for the end of a kernel or of a NumPy call, and one of those can be long.
    """
    (reader, writer), left = os.pipe(), threading.Event()

    def watch() -> None:
        with open(reader, "rb", buffering=0) as numbers:
            while (number := numbers.read(1)) and not left.is_set():
                if number[0] in (signal.SIGINT, signal.SIGTERM) and not left.wait(GRACE_SECONDS):
                    if os.isatty(2):
                        os.write(2, SHOW_CURSOR)  # a progress bar hides it
                    os._exit(128 + number[0])

    os.set_blocking(writer, False)
    before = signal.set_wakeup_fd(writer)
    try:
        threading.Thread(target=watch, daemon=True).start()
        yield
    finally:
        signal.set_wakeup_fd(before)
        left.set()
        os.close(writer)
