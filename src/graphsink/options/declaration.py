"""How an option is declared. Its keyword, flag, GE key and docs all derive from that."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

GLOBAL, SESSION, GRAPH = "global", "session", "graph"


@dataclass(frozen=True, kw_only=True)
class Topic:
    """The options on one subject. `Options` inherits from every topic."""

    def check(self) -> None:
        """Applies the rules between this topic's options."""


def option(
    parse: Callable[[Any], Any],
    example: str,
    about: str,
    default: Any = None,
    *,
    key: str | None = None,
    levels: tuple[str, ...] = (GRAPH,),
) -> Any:
    """`parse` takes atc's string or a Python value, and raises ValueError with the reason.

    `key` is the option's name in GE's string maps, and `levels` are the maps that may hold it.
    """
    facts = {"parse": parse, "example": example, "about": about, "key": key, "levels": levels}
    return field(default=default, metadata=facts)


def choice(*allowed: Any, about: str, required: bool = True, **keywords: Any) -> Any:
    """An option with a few strings or numbers. The first is the default, if one is `required`."""
    spelled = {str(value): value for value in allowed}

    def parse(value: Any) -> Any:
        text = str(int(value)) if isinstance(value, bool) else str(value)
        if text not in spelled:
            raise ValueError(f"it must be one of {', '.join(spelled)}")
        return spelled[text]

    about = f"{about} One of {', '.join(spelled)}."
    return option(parse, str(allowed[-1]), about, allowed[0] if required else None, **keywords)


def folder(value: Any) -> str:
    """A folder that is made when first written to."""
    path = os.path.expanduser(os.fsdecode(value))
    if "\0" in path or (os.path.exists(path) and not os.path.isdir(path)):
        raise ValueError("it is not a folder")
    return path
