import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import RunError


@pytest.mark.parametrize("op_type", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_reductions_with_open_dims_and_an_ignored_class(op_type):
    def feeds(n, t):
        target = np.arange(n * t).reshape(n, t) % 4
        return {"x": random(n, 4, t), "t": np.where(target == 2, -100, target)}

    nodes = [node(op_type, "x t w", r, reduction=r, ignore_index=-100) for r in ("none", "sum")]
    nodes += [node(op_type, "x t w", "weighted", ignore_index=-100)]
    nodes += [node(op_type, "x t", "plain", ignore_index=-100)]
    shapes = {"x": ["n", 4, "t"], "t": ["n", "t"]}
    weights = {"w": np.abs(random(4))}
    proto = model(nodes, feeds(2, 3), weights, "none sum weighted plain", shapes=shapes)
    check(proto, feeds(2, 3), feeds(1, 5))


def test_cross_entropy_with_ties_and_impossible_classes():
    x = np.array([[1, 1, -np.inf], [0, -30, -np.inf], [0, 1, -np.inf]], np.float32)
    feeds = {"x": x, "t": np.array([0, 0, 2])}
    proto = model([node("SoftmaxCrossEntropyLoss", "x t", reduction="none")], feeds)
    expected = np.array([np.log(2), np.exp(-30), np.inf], np.float32)
    assert_close(run_compiled(proto, feeds), {"y": expected}, atol=0)


def test_a_target_beyond_the_classes_is_an_error():
    feeds = {"x": random(2, 3), "t": np.array([3, 0])}
    with pytest.raises(RunError, match="out of range"):
        run_compiled(model([node("NegativeLogLikelihoodLoss", "x t")], feeds), feeds)
