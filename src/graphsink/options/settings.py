"""Reads the small files that hold one setting on each line."""

import os
from collections.abc import Iterator
from typing import Any

from graphsink.errors import OptionError

MOST_CHARACTERS = 1 << 20


def read_text(path: Any, most: int = MOST_CHARACTERS, code: str = "E10001") -> str:
    """Bytes that are not UTF-8 are replaced, so a comment may be in any encoding."""
    name = os.path.expanduser(os.fsdecode(path))
    try:
        with open(name, encoding="utf-8-sig", errors="replace") as file:
            text = file.read(most + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise OptionError(f"cannot read {name}: {cause}", code=code) from None
    if len(text) > most:
        raise OptionError(f"{name} has over {most} characters", code=code)
    if "\0" in text:
        message = f"{name}, line 1: it is not UTF-8 text"
        raise OptionError(message, hint="save it as UTF-8", code=code)
    return text


def lines(path: Any, text: str) -> Iterator[tuple[str, str]]:
    """Each line that is more than a `#` comment, after the words that say where it is."""
    for number, line in enumerate(text.split("\n"), 1):
        if content := line.partition("#")[0].strip():
            yield f"{os.fsdecode(path)}, line {number}", content


def refusal(place: str, cause: str, example: str) -> OptionError:
    return OptionError(f"{place}: {cause}", hint=f"for example, {example}", code="E10001")
