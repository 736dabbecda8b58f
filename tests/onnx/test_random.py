"""Random operators: their distributions, and which draws repeat."""

import numpy as np
from support import assert_close, model, node, run_compiled

COUNT = 40_000
NOISE = 4 / COUNT**0.5  # four standard errors of the mean, at variance 1


def test_distributions():
    nodes = [
        node("RandomUniformLike", "x", "uniform", low=2.0, high=3.0),
        node("RandomNormal", "", "normal", shape=[COUNT], mean=5.0, scale=2.0),
        node("Bernoulli", "x", "coin"),
        node("Multinomial", "logits", "classes", sample_size=COUNT),
    ]
    logits = np.float32([[-np.inf, 500, 500 + np.log(3), -np.inf]])
    feeds = {"x": np.full(COUNT, 0.3, np.float32), "logits": logits}
    proto = model(nodes, feeds, None, "uniform normal coin classes", shapes={"x": ["n"]})
    uniform, normal, coin, classes = run_compiled(proto, feeds).values()
    assert abs(np.sort(uniform) - np.linspace(2, 3, COUNT)).max() < NOISE
    unit = (normal - 5) / 2
    assert abs(unit.mean()) < NOISE and abs(unit.std() - 1) < NOISE
    assert abs((abs(unit) < 1).mean() - 0.6827) < NOISE / 2
    assert abs(coin.mean() - 0.3) < NOISE / 2
    assert set(classes[0]) == {1, 2} and abs((classes == 2).mean() - 0.75) < NOISE / 2


def test_draws_follow_the_seed_or_else_the_node():
    seeds = {"a": None, "b": None, "c": 1.0, "d": 1.0, "e": 2.0}
    nodes = [node("RandomUniform", "", name, shape=[COUNT], seed=s) for name, s in seeds.items()]
    proto = model(nodes, {}, None, "a b c d e")
    got = run_compiled(proto, {})
    assert_close(run_compiled(proto, {}), got, rtol=0, atol=0)
    np.testing.assert_array_equal(got["c"], got["d"])
    assert abs(np.corrcoef([got[name] for name in "abce"]) - np.eye(4)).max() < NOISE


def test_dropout_trains_only_on_request():
    x = np.full(COUNT, 3, np.float32)
    feeds = {"x": x, "training": np.array(True)}
    nodes = [node("Dropout", "x ratio training", "y mask")]
    proto = model(nodes, feeds, {"ratio": np.float32(0.25)}, "y mask")
    y, mask = run_compiled(proto, feeds).values()
    np.testing.assert_allclose(y, mask * 4, rtol=1e-6)
    assert abs(mask.mean() - 0.75) < NOISE / 2
    got = run_compiled(proto, feeds | {"training": np.array(False)})
    assert_close(got, {"y": x, "mask": np.ones(COUNT, bool)})
