"""How an option is declared. Its keyword, flag, GE key and docs all derive from that."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

EVERY_LEVEL = GLOBAL, SESSION, GRAPH = "global", "session", "graph"  # a later one overrides


@dataclass(frozen=True, kw_only=True)
class Topic:
    """The options on one subject. `Options` inherits from every topic."""

    def check(self) -> None:
        """Applies the rules between this topic's options."""

    def warnings(self) -> Iterable[str]:
        """What is allowed, but has no effect."""
        return ()


class InvalidValue(ValueError):
    """What a parser raises when atc has an error code for just this fault."""

    def __init__(self, reason: str, code: str) -> None:
        super().__init__(reason)
        self.code = code


class GeDefault(NamedTuple):
    about: str
    choose: Callable[[Mapping[str, Any], str], str | None]  # from the keywords and the framework


@dataclass(frozen=True)
class Declaration:
    parse: Callable[[Any], Any]  # takes atc's string or a Python value; ValueError has the reason
    example: str
    about: str
    default: Any
    key: str | None = None  # its name in GE's string maps
    aliases: tuple[str, ...] = ()  # further names there
    levels: tuple[str, ...] = (GRAPH,)  # the maps that may hold it
    ge_default: GeDefault | None = None  # takes the place of `default` at Huawei's interfaces
    atc_flag: bool = True  # `graphsink compile` has a flag in any case
    bare: bool = False  # that flag takes no value, and means true
    # A kernel's cache key is a hash of its source and flags. False promises to change neither.
    in_cache_key: bool = True
    code: str = "E10001"  # atc's, for a value that `parse` refuses

    @property
    def help(self) -> str:
        """For a terminal, so without Markdown's links."""
        about = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", self.about)
        return about if self.bare else f"{about} Example: {self.example}"


def option(
    parse: Callable[[Any], Any], example: str, about: str, default: Any = None, **facts: Any
) -> Any:
    """A field of a `Topic`. The arguments are those of `Declaration`."""
    declaration = Declaration(parse, example, about, default, **facts)
    return field(default=default, metadata=vars(declaration))


def choice(*allowed: Any, about: str, required: bool = True, **keywords: Any) -> Any:
    """An option with a few strings or numbers. The first is the default, if one is `required`."""
    by_text = {str(value): value for value in allowed}

    def parse(value: Any) -> Any:
        text = str(int(value)) if isinstance(value, bool) else str(value)
        if text not in by_text:
            raise ValueError(f"it must be one of {', '.join(by_text)}")
        return by_text[text]

    about = f"{about} One of {', '.join(by_text)}."
    return option(parse, str(allowed[-1]), about, allowed[0] if required else None, **keywords)


def path(value: Any) -> str:
    """A file or folder that the build reads."""
    if "\0" in (name := os.path.expanduser(os.fsdecode(value))):
        raise ValueError("it is not a path")
    return name


def folder(value: Any) -> str:
    """A folder that is made when first written to."""
    if os.path.exists(name := path(value)) and not os.path.isdir(name):
        raise ValueError("it is not a folder")
    return name
