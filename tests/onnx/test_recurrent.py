import numpy as np
import pytest
from onnx.numpy_helper import to_array
from support import assert_close, check, model, node, random, run_compiled, run_onnxruntime

from graphsink.errors import ModelError, RunError

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
HIDDEN, DEPTH = 5, 3


def feeds_for(op, count, steps, lengths):
    batch = len(lengths)
    feeds = {"x": random(steps, batch, DEPTH), "lengths": np.array(lengths, np.int32)}
    states = ["h", "c"] if op == "LSTM" else ["h"]
    return feeds | {name: random(count, batch, HIDDEN, seed=i) for i, name in enumerate(states)}


def layer(op, feeds, inputs=None, *, opset=21, open_dims=True, **attributes):
    count, width = 1 + (attributes.get("direction") == "bidirectional"), GATES[op] * HIDDEN
    sizes = {"w": (width, DEPTH), "r": (width, HIDDEN), "b": (2 * width,), "p": (3 * HIDDEN,)}
    weights = {k: (random(count, *s) / 2).astype(feeds["x"].dtype) for k, s in sizes.items()}
    inputs = inputs or "x w r b lengths h" + " c p" * (op == "LSTM")
    outputs = "y yh" + " yc" * (op == "LSTM")
    state = (count, "batch", HIDDEN)
    shapes = {"x": ("steps", "batch", DEPTH), "lengths": ("batch",), "h": state, "c": state}
    nodes = [node(op, inputs, outputs, hidden_size=HIDDEN, **attributes)]
    return model(nodes, feeds, weights, outputs, opset=opset, shapes=shapes if open_dims else None)


@pytest.mark.parametrize("direction", ["reverse", "bidirectional"])
@pytest.mark.parametrize(
    ("op", "attributes"),
    [("RNN", {}), ("GRU", {}), ("GRU", {"linear_before_reset": 1}), ("LSTM", {})],
)
def test_every_input_with_open_dims(op, attributes, direction):
    count = 1 + (direction == "bidirectional")
    sets = [feeds_for(op, count, *case) for case in [(4, [4, 1, 3]), (1, [1]), (6, [2, 0])]]
    check(layer(op, sets[0], direction=direction, **attributes), *sets)


@pytest.mark.parametrize("op", GATES)
def test_only_the_required_inputs_at_opset_7(op):
    feeds = {"x": random(4, 2, DEPTH)}
    check(layer(op, feeds, "x w r", opset=7), feeds, {"x": random(7, 1, DEPTH)})


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", {"clip": 0.4}),
        ("GRU", {"clip": 0.4}),
        ("LSTM", {"clip": 0.4}),
        ("LSTM", {"input_forget": 1}),
        ("RNN", {"activations": ["Relu", "Softplus"]}),
        ("GRU", {"activations": ["HardSigmoid", "Softsign", "Sigmoid", "LeakyRelu"]}),
        (
            "LSTM",
            {
                "activations": [
                    *("HardSigmoid", "Elu", "ScaledTanh"),
                    *("Sigmoid", "ThresholdedRelu", "Affine"),
                ],
                "activation_alpha": [0.3, 0.7, 1.5, 0.2, 0.6],
                "activation_beta": [0.4, 0.8, 0.1],
            },
        ),
    ],
)
def test_attributes(op, attributes):
    feeds = feeds_for(op, 2, 4, [4, 2])
    check(layer(op, feeds, direction="bidirectional", **attributes), feeds)


@pytest.mark.parametrize("op", GATES)
def test_batch_first_layout(op):
    feeds = feeds_for(op, 2, 4, [4, 2, 3])
    expected = run_onnxruntime(layer(op, feeds, direction="bidirectional"), feeds)
    swapped = {name: x.swapaxes(0, 1).copy() if x.ndim == 3 else x for name, x in feeds.items()}
    proto = layer(op, swapped, open_dims=False, direction="bidirectional", layout=1)
    expected = {name: np.moveaxis(y, -2, 0) for name, y in expected.items()}
    assert_close(run_compiled(proto, swapped), expected)


@pytest.mark.parametrize("open_dims", [False, True])
def test_no_steps_leave_the_states(open_dims):
    feeds = feeds_for("LSTM", 1, 0, [0, 0])
    got = run_compiled(layer("LSTM", feeds, "x w r b _ h c", open_dims=open_dims), feeds)
    nothing = np.zeros((0, 1, 2, HIDDEN), np.float32)
    assert_close(got, {"y": nothing, "yh": feeds["h"], "yc": feeds["c"]})


def test_float16_is_rounded_once():
    feeds = {"x": random(30, 2, DEPTH, dtype=np.float16)}
    narrow, wide_feeds = layer("GRU", feeds, "x w r b"), {"x": feeds["x"].astype(np.float32)}
    weights = {t.name: to_array(t).astype(np.float32) for t in narrow.graph.initializer}
    expected = run_onnxruntime(model(narrow.graph.node, wide_feeds, weights, "y yh"), wide_feeds)
    expected = {name: y.astype(np.float16) for name, y in expected.items()}
    assert_close(run_compiled(narrow, feeds), expected, rtol=2**-10)


def test_nan_in_padding_stays_out_of_the_results():
    feeds = feeds_for("LSTM", 2, 4, [4, 2])
    proto = layer("LSTM", feeds, direction="bidirectional")
    expected = run_onnxruntime(proto, feeds)
    feeds["x"][2:, 1] = np.nan
    assert_close(run_compiled(proto, feeds), expected)


def test_a_length_beyond_the_input_is_an_error():
    feeds = feeds_for("RNN", 1, 3, [4])
    with pytest.raises(RunError, match="sequence_lens"):
        run_compiled(layer("RNN", feeds), feeds)


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"direction": "sideways"}, "sideways"),
        ({"activations": ["Tanh"]}, "needs 2 activations"),
        ({"activations": ["Tanh", "Swish"]}, "Swish"),
        ({"activations": ["Tanh", "ScaledTanh"]}, "activation_alpha"),
        ({"clip": -1.0}, "clip"),
    ],
)
def test_bad_attributes(attributes, complaint):
    feeds = feeds_for("GRU", 1, 2, [2])
    with pytest.raises(ModelError, match=complaint):
        run_compiled(layer("GRU", feeds, **attributes), feeds)
