"""Checks of the attributes that operators of many kinds have."""

from collections.abc import Collection, Sequence

from graphsink import ops
from graphsink.errors import ModelError


def check_choice(name: str, given: str, choices: Collection[str]) -> None:
    if given not in choices:
        raise ModelError(f"its {name} is '{given}', but must be one of {', '.join(choices)}")


def chosen_axes(axes: Sequence[int] | None, rank: int, count: int, what: str) -> Sequence[int]:
    """The axes, by default all, to which `count` values of an operand belong."""
    chosen = range(rank) if axes is None else ops.axes_of(axes, rank)
    if count != len(chosen):
        raise ModelError(f"it has {count} {what} for {len(chosen)} axes")
    return chosen
