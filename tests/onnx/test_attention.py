import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import ModelError


def check_reference(proto, *feed_sets):
    """For operators that are newer than ONNX Runtime."""
    names = [output.name for output in proto.graph.output]
    for feeds in feed_sets:
        expected = dict(zip(names, ReferenceEvaluator(proto).run(None, feeds), strict=True))
        assert_close(run_compiled(proto, feeds), expected)


@pytest.mark.parametrize("opset", [23, 24])
def test_grouped_heads_with_an_open_cache(opset):
    def feeds(n, new, past):
        return {
            "q": random(n, new, 32),
            "k": random(n, new, 16),
            "v": random(n, new, 12),
            "mask": random(new, past + new),
            "pk": random(n, 2, past, 8),
            "pv": random(n, 2, past, 6),
        }

    shapes = {name: ["n", "t", width] for name, width in [("q", 32), ("k", 16), ("v", 12)]}
    shapes |= {"mask": ["t", "all"], "pk": ["n", 2, "p", 8], "pv": ["n", 2, "p", 6]}
    attributes = {"q_num_heads": 4, "kv_num_heads": 2, "is_causal": 1, "softcap": 2.0}
    nodes = [node("Attention", "q k v mask pk pv", "y keys values", **attributes)]
    proto = model(nodes, feeds(2, 3, 4), outputs="y keys values", opset=opset, shapes=shapes)
    check_reference(proto, feeds(2, 3, 4), feeds(1, 1, 5), feeds(1, 4, 0))


def test_windows_and_lengths_with_open_dims():
    def feeds(queries, keys, lengths):
        q, k = random(2, 2, queries, 4), random(2, 1, keys, 4)
        return {"q": q, "k": k, "v": k + 1, "lengths": np.array(lengths)}

    shapes = {"q": [2, 2, "t", 4], "k": [2, 1, "s", 4], "v": [2, 1, "s", 4]}
    nodes = [
        node("Attention", "q k v _ _ _ lengths", left_window_size=1, is_causal=1),
        node("Attention", "q k v", "z", left_window_size=0, right_window_size=1),
    ]
    proto = model(nodes, feeds(3, 6, [6, 2]), outputs="y z", opset=25, shapes=shapes)
    check_reference(proto, feeds(3, 6, [6, 2]), feeds(5, 2, [0, 2]))


def test_a_masked_row_is_zero_but_a_nan_query_stays_nan():
    feeds = {"q": random(1, 1, 3, 4), "k": random(1, 1, 2, 4), "v": random(1, 1, 2, 5)}
    feeds["q"][0, 0, 1, 0] = np.nan
    feeds["mask"] = np.array([[False, False], [True, True], [False, True]])
    proto = model([node("Attention", "q k v mask")], feeds, opset=23)
    expected = np.array([[[np.zeros(5), np.full(5, np.nan), feeds["v"][0, 0, 1]]]], np.float32)
    assert_close(run_compiled(proto, feeds), {"y": expected})


@pytest.mark.parametrize(
    ("inputs", "attributes", "complaint"),
    [
        ("x x x", {}, "needs the attribute 'q_num_heads'"),
        ("x x x", {"q_num_heads": 4, "kv_num_heads": 4}, "cannot split"),
        ("x x x _ x", {"q_num_heads": 2, "kv_num_heads": 2}, "go together"),
        ("x x x long", {"q_num_heads": 2, "kv_num_heads": 2}, "covers 5 keys"),
    ],
)
def test_bad_attention(inputs, attributes, complaint):
    feeds = {"x": random(1, 3, 6), "long": random(3, 5)}
    with pytest.raises(ModelError, match=complaint):
        run_compiled(model([node("Attention", inputs, **attributes)], feeds, opset=24), feeds)


@pytest.mark.parametrize("interleaved", [0, 1])
def test_partial_rotary_embedding_with_open_dims(interleaved):
    feeds = [
        {"x": random(n, t, 12), "at": np.arange(n * t).reshape(n, t)} for n, t in [(2, 3), (1, 5)]
    ]
    attributes = {"num_heads": 2, "rotary_embedding_dim": 4, "interleaved": interleaved}
    nodes = [node("RotaryEmbedding", "x cos sin at", **attributes)]
    weights = {"cos": np.cos(random(8, 2)), "sin": np.sin(random(8, 2))}
    shapes = {"x": ["n", "t", 12], "at": ["n", "t"]}
    check(model(nodes, feeds[0], weights, opset=23, shapes=shapes), *feeds)


def test_linear_attention_with_an_open_length():
    widths = {"q": 12, "k": 6, "v": 8, "decay": 6, "beta": 2}

    def feeds(t):
        given = {name: random(2, t, n, seed=i) / 2 for i, (name, n) in enumerate(widths.items())}
        return given | {"past": random(2, 2, 3, 4)}

    inputs, outputs = "q k v past decay beta", "y state states"
    nodes = [node("LinearAttention", inputs, outputs, q_num_heads=4, kv_num_heads=2)]
    shapes = {name: [2, "t", width] for name, width in widths.items()}
    proto = model(nodes, feeds(4), outputs=outputs, opset=29, shapes=shapes)
    check_reference(proto, feeds(4), feeds(1), feeds(0))
