"""Drawn tokens against probabilities that a full sort gives."""

import numpy as np
import pytest
from support import random

import graphsink
from graphsink.text import Sampling
from graphsink.text._sampling import Sampler, _largest

DRAWS = 4000


def probabilities(logits, temperature=1.0, top_k=None, top_p=1.0):
    order = np.argsort(-logits, kind="stable")[:top_k]
    shares = np.exp((logits[order].astype(np.float64) - logits.max()) / temperature)
    shares /= shares.sum()
    shares[shares.cumsum() - shares >= top_p] = 0
    return np.bincount(order, shares / shares.sum(), len(logits))


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"temperature": 0.5},
        {"top_k": 3},
        {"top_k": 40},
        {"top_k": 5000},
        {"top_p": 0.6},
        {"temperature": 2, "top_k": 20, "top_p": 0.7},
    ],
    ids=str,
)
def test_tokens_come_as_often_as_they_should(settings):
    logits = 3 * random(1100)
    logits[[5, 700]], logits[-1] = -np.inf, logits.max() - 0.5
    choose = Sampler(Sampling(seed=0, **settings))
    counts = np.bincount([choose(logits) for _ in range(DRAWS)], minlength=len(logits))
    want = DRAWS * probabilities(logits, **settings)
    assert not counts[want == 0].any()
    assert (abs(counts - want) <= 4 * np.sqrt(want) + 2).all()


@pytest.mark.parametrize("logits", [random(3000), random(3000).round(), np.zeros(1024, "f")])
def test_top_k_keeps_just_what_a_sort_keeps(logits):
    for count in 1, 2, 12, 13, 1024, 3001:
        want = probabilities(logits, top_k=count, top_p=2).nonzero()[0]
        assert sorted(_largest(logits, count)) == list(want)


@pytest.mark.parametrize("share, count", [(1e-9, 1), (0.25, 2), (0.26, 3), (0.99, 8)])
def test_top_p_keeps_the_first_of_equal_tokens(share, count):
    choose = Sampler(Sampling(top_p=share, seed=0))
    assert {choose(np.zeros(8)) for _ in range(200)} == set(range(count))


@pytest.mark.parametrize("settings", [{"temperature": 0}, {"temperature": 1e-25}, {"top_k": 1}])
def test_the_limits_are_greedy(settings):
    logits = random(999).astype(np.float16)
    assert Sampler(Sampling(**settings))(logits) == Sampler(None)(logits) == logits.argmax()


@pytest.mark.parametrize("sampling", [None, Sampling()])
def test_a_nan_is_an_error(sampling):
    with pytest.raises(graphsink.RunError, match="the logit of token 1 is nan"):
        Sampler(sampling)(np.float32([1, np.nan, 2]))


@pytest.mark.parametrize(
    "name, value",
    [
        *(("temperature", x) for x in (-1, np.nan, np.inf, "1")),
        *(("top_k", x) for x in (0, 1.5)),
        *(("top_p", x) for x in (0, 1.1)),
        ("seed", -1),
    ],
)
def test_bad_settings_are_refused(name, value):
    with pytest.raises(graphsink.OptionError, match=f"{name} must be"):
        Sampling(**{name: value})
