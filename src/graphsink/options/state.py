"""The options for models that keep a state between runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from graphsink.errors import OptionError
from graphsink.options.declaration import Topic, choice, option
from graphsink.options.optimisation import truth
from graphsink.options.ports import names

AUTO = "auto"


def state(value: Any) -> Mapping[str, str] | str | None:
    """`auto`, or `h=next_h;c=next_c`, or a dict from input to output."""
    if isinstance(value, str):
        if value.strip() == AUTO:
            return AUTO
        pairs = [[*map(str.strip, item.split("="))] for item in names(value) or ()]
    elif isinstance(value, Mapping):
        pairs = [[*pair] for pair in value.items()]
    else:
        raise ValueError("it must be 'auto', or a dict from input name to output name")
    if not all(len(pair) == 2 and all(x and isinstance(x, str) for x in pair) for pair in pairs):
        raise ValueError("it must be auto, or pairs of an input and an output, as in h=next_h")
    if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
        raise ValueError("an input or an output can be in only one pair")
    return dict(pairs) or None


@dataclass(frozen=True, kw_only=True)
class StateOptions(Topic):
    state: Mapping[str, str] | str | None = option(
        state,
        AUTO,
        "The outputs that become inputs of the next run, and are held in a [state](state.md): "
        "`auto`, or pairs as in `h=next_h;c=next_c`.",
        key="state",
        atc_flag=False,
    )
    state_type: str | None = choice(
        "float16",
        about="The type in which a [state](state.md#memory) stores its float32 tensors.",
        required=False,
        atc_flag=False,
    )
    last_logits: bool = option(
        truth,
        "true",
        "Whether the logits are computed for the "
        "[last position](state.md#the-last-positions-logits) only. Its flag takes no value.",
        False,
        atc_flag=False,
        bare=True,
    )

    def check(self) -> None:
        if self.state_type and not self.state:
            raise OptionError("state_type needs a state", hint="set state, for instance to auto")
