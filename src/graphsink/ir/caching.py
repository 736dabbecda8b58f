"""A `cached_property` that builds on several threads can share."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Result = TypeVar("Result")


def cached_property(compute: Callable[[Any], Result]) -> "functools.cached_property[Result]":
    """Python 3.11 locks a property for all instances, so two that read each other can deadlock."""
    unlocked = functools.cached_property(compute)
    vars(unlocked)["lock"] = nullcontext()
    return unlocked
