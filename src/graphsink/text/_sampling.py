"""Chooses the next token. Sorting a whole vocabulary would cost as much as the model's run."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from graphsink.errors import OptionError, RunError
from graphsink.runtime.tensors import Array

BLOCK = 256
LEAST_EXPONENT = -80  # too small to be drawn; below it lie subnormals, which are slow
COLDEST = 1e-30  # dividing by less would overflow float32


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Draws each token at random. The temperature acts first, then `top_k`, then `top_p`."""

    temperature: float = 1.0  # 0 takes the likeliest token
    top_k: int | None = None  # keeps this many of the likeliest tokens
    top_p: float = 1.0  # keeps the fewest tokens whose probabilities add up to this
    seed: int | None = None

    def __post_init__(self) -> None:
        heat, k, p, seed = map(vars(self).get, ("temperature", "top_k", "top_p", "seed"))
        for name, valid, form in (
            ("temperature", isinstance(heat, Real) and 0 <= float(heat) < 1e30, "0 or more"),
            ("top_k", k is None or (isinstance(k, Integral) and int(k) >= 1), "a count from 1 up"),
            ("top_p", isinstance(p, Real) and 0 < float(p) <= 1, "above 0, and at most 1"),
            ("seed", seed is None or (isinstance(seed, Integral) and int(seed) >= 0), "a count"),
        ):
            if not valid:
                raise OptionError(f"{name} must be {form}, not {getattr(self, name)!r}")


class Sampler:
    def __init__(self, sampling: Sampling | None) -> None:
        if not isinstance(sampling, Sampling | None):
            raise OptionError(f"sampling must be a Sampling, not {type(sampling).__name__}")
        self._settings = settings = sampling or Sampling(temperature=0)
        self._random = random.Random(None if settings.seed is None else int(settings.seed))

    def __call__(self, logits: Array) -> int:
        settings, logits = self._settings, logits.astype(np.float32, copy=False)
        best = int(logits.argmax())  # a NaN wins
        if not math.isfinite(logits[best]):
            hint = "the model overflows; try it in a wider type"
            raise RunError(f"the logit of token {best} is {logits[best]}", hint=hint)
        if settings.temperature < COLDEST:
            return best
        tokens = _largest(logits, settings.top_k) if settings.top_k else None
        with np.errstate(over="ignore"):
            weights = (logits if tokens is None else logits[tokens]) - logits[best]
            weights *= np.float32(1 / settings.temperature)
        np.exp(np.maximum(weights, LEAST_EXPONENT, out=weights), out=weights)
        drawn = self._draw_from_top(weights, settings.top_p)
        return drawn if tokens is None else int(tokens[drawn])

    def _draw_from_top(self, weights: Array, share: float) -> int:
        """Draws again while the weights that rank above the drawn one already hold `share`."""
        starts = np.arange(0, len(weights), BLOCK)
        sums = np.add.reduceat(weights, starts)
        enough = share * float(sums.sum())
        while True:
            start = BLOCK * self._draw(sums)
            drawn = start + self._draw(weights[start : start + BLOCK])
            if share == 1:
                return drawn
            weight = weights[drawn]
            weights[:drawn] *= weights[:drawn] >= weight  # of equal ones, the first ranks higher
            weights[drawn:] *= weights[drawn:] > weight
            if float((sums := np.add.reduceat(weights, starts)).sum()) < enough:
                return drawn

    def _draw(self, weights: Array) -> int:
        totals = weights.cumsum(dtype=np.float64)
        return int(totals.searchsorted((1 - self._random.random()) * totals[-1]))


def _largest(values: Array, count: int) -> Array:
    """The positions of the `count` largest. Of equal values, the first are taken."""
    peaks = np.maximum.reduceat(values, np.arange(0, len(values), BLOCK))
    bounds = peaks if count <= len(peaks) else values  # `count` of these reach the floor
    floor = np.partition(bounds, -count)[-count] if count < len(values) else -np.inf
    near = np.flatnonzero(values >= floor)
    return near[np.argsort(-values[near], kind="stable")[:count]]
