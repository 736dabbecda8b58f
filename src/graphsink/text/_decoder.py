"""Feeds tokens to a decoder, and knows which of them its state holds."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

import numpy as np

from graphsink.errors import UnsupportedError
from graphsink.runtime.model import Model
from graphsink.runtime.tensors import Array, dtype_named

TOKENS, MERGED = "input_ids", "use_cache_branch"
PIECE = 512  # tokens of a prompt in one run; more take more memory, and are no faster
FEEDS: dict[str, Callable[[Sequence[int], int], object]] = {  # from the tokens, and those before
    TOKENS: lambda tokens, past: [tokens],
    "attention_mask": lambda tokens, past: np.ones((1, past + len(tokens)), np.int64),
    "position_ids": lambda tokens, past: np.arange(past, past + len(tokens))[None],
    "cache_position": lambda tokens, past: np.arange(past, past + len(tokens)),
    "num_logits_to_keep": lambda tokens, past: 1,
    MERGED: lambda tokens, past: [past > 0],
}


def check_inputs(names: Iterable[str]) -> None:
    """`names` are those outside the state."""
    hint = f"a decoder takes {TOKENS} and a cache, and may take {', '.join([*FEEDS][1:])}"
    if TOKENS not in (names := list(names)):
        raise UnsupportedError(f"the model has no input '{TOKENS}'", hint=hint)
    if unknown := [name for name in names if name not in FEEDS]:
        raise UnsupportedError(f"there is nothing to feed to input '{unknown[0]}'", hint=hint)


class Decoder:
    """A model's ports. Any number of `Context`s can share it."""

    def __init__(self, model: Model, branches: bool) -> None:
        summary = model.summary()
        self.model = model
        self.branches = branches  # perhaps on the length, as to choose rotary tables
        self.dtypes = {port["name"]: dtype_named(port["dtype"]) for port in summary["inputs"]}
        self.axes = {tensor["name"]: tensor["axis"] for tensor in summary["state"]}
        outputs = [port["name"] for port in summary["outputs"]]
        self.output = "logits" if "logits" in outputs else outputs[0]


class Context:
    """One sequence of tokens, and its state."""

    def __init__(self, decoder: Decoder) -> None:
        self._decoder, self._state = decoder, decoder.model.new_state()
        self._tokens: list[int] = []
        self._in_step = True  # Ctrl-C can fall between a run and the note of its tokens

    def rewind(self, tokens: Sequence[int]) -> int:
        """Keeps what it can of `tokens`, short of the last one. Gives how many that is."""
        pairs = zip(self._tokens, tokens[:-1], strict=False)
        common = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
        in_step, self._in_step = self._in_step, False
        if in_step and common and (common == len(self._tokens) or self._can_be_cut()):
            self._state.truncate(common)
        else:
            self._state.reset()
            common = 0
        del self._tokens[common:]
        self._in_step = True
        return common

    def extend(self, tokens: Sequence[int]) -> Array:
        """The logits that follow the last of `tokens`."""
        dtypes, done = self._decoder.dtypes, 0
        while True:
            past, size = len(self._tokens), len(tokens) if self._decoder.branches else PIECE
            if past and MERGED in dtypes:  # that branch was traced for one token, with no mask
                size = 1
            piece = tokens[done : (done := done + size)]
            feeds = {name: np.asarray(FEEDS[name](piece, past), dtypes[name]) for name in dtypes}
            self._in_step = False
            logits: Array = self._decoder.model.run(feeds, state=self._state)[self._decoder.output]
            self._tokens += piece
            self._in_step = True
            if done >= len(tokens):
                return logits.reshape(-1, logits.shape[-1])[-1, :]

    def _can_be_cut(self) -> bool:
        """A recurrent tensor, or a window that has slid, no longer has the earlier positions."""
        return all(
            axis is not None and self._state[name].shape[axis] == len(self._tokens)
            for name, axis in self._decoder.axes.items()
        )
