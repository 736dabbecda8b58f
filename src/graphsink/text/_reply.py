"""One answer: the loop that generates it, and its figures."""

import time
from collections.abc import Collection, Generator, Sequence
from typing import TYPE_CHECKING, Self

from graphsink.text._decoder import Context
from graphsink.text._sampling import Sampler

if TYPE_CHECKING:
    from graphsink.text._tokenizer import Detokenizer


class Reply:
    """Iterating generates it, and gives pieces of whole characters. The fields grow meanwhile."""

    def __init__(
        self,
        context: Context,
        prompt: Sequence[int],
        choose: Sampler,
        detokenizer: "Detokenizer",
        ends: Collection[int],
        limit: tuple[float, str],
    ) -> None:
        self.text = ""
        self.tokens: list[int] = []  # with the one that ended it
        self.stop_reason: str | None = None  # "end", "max_tokens" or "context_length"
        self.prompt_tokens = len(prompt)
        self.reused_tokens = 0  # of the prompt, which the state held already
        self._prompt_seconds = self._later_seconds = 0.0
        self._pieces = self._generate(context, prompt, choose, detokenizer, ends, limit)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        while not (piece := next(self._pieces)):
            pass
        self.text += piece
        return piece

    def read(self) -> str:
        """Generates the rest, and gives the whole text."""
        for _ in self:
            pass
        return self.text

    def close(self) -> None:
        """Ends it where it is."""
        self._pieces.close()

    @property
    def prompt_rate(self) -> float | None:
        """Tokens per second, of those that were not reused."""
        computed = self.prompt_tokens - self.reused_tokens
        return computed / self._prompt_seconds if self._prompt_seconds else None

    @property
    def generation_rate(self) -> float | None:
        """Tokens per second after the first, which the prompt's run gives."""
        return (len(self.tokens) - 1) / self._later_seconds if self._later_seconds else None

    def _generate(
        self,
        context: Context,
        prompt: Sequence[int],
        choose: Sampler,
        detokenizer: "Detokenizer",
        ends: Collection[int],
        limit: tuple[float, str],
    ) -> Generator[str, None, None]:
        self.reused_tokens = context.rewind(prompt)
        fed = prompt[self.reused_tokens :]
        while len(self.tokens) < limit[0]:
            start = time.perf_counter()
            token = choose(context.extend(fed))
            piece = "" if token in ends else detokenizer.add(token)
            if self.tokens:
                self._later_seconds += time.perf_counter() - start
            else:
                self._prompt_seconds = time.perf_counter() - start
            self.tokens += (fed := [token])
            if token in ends:
                break
            yield piece
        self.stop_reason = "end" if self.tokens[-1] in ends else limit[1]
        yield detokenizer.rest()
