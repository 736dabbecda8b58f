import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import ModelError

OPEN = {"x": ["n", 4, "h", "w"]}
IMAGES = [{"x": random(2, 4, 7, 8)}, {"x": random(1, 4, 10, 5)}]


def variants(op_type, inputs, attribute_sets, feeds, weights, **options):
    names = [f"y{i}" for i in range(len(attribute_sets))]
    nodes = [node(op_type, inputs, n, **a) for n, a in zip(names, attribute_sets, strict=True)]
    return model(nodes, feeds, weights, " ".join(names), **options)


@pytest.mark.parametrize(("opset", "shapes"), [(7, None), (21, OPEN)])
def test_conv_geometry(opset, shapes):
    sets = [
        {},
        {"pads": [0, 2, 1, 3], "strides": [2, 1], "dilations": [2, 3]},
        {"auto_pad": "SAME_UPPER", "strides": [2, 3]},
        {"auto_pad": "SAME_LOWER", "strides": [3, 2]},
        {"auto_pad": "VALID", "strides": [2, 2]},
    ]
    weights = {"w": random(6, 2, 3, 2), "b": random(6)}
    sets = [attributes | {"group": 2} for attributes in sets]
    proto = variants("Conv", "x w b", sets, IMAGES[0], weights, opset=opset, shapes=shapes)
    check(proto, *IMAGES[: 2 if shapes else 1])


@pytest.mark.parametrize("space", [(9,), (4, 5, 3)])
def test_conv_and_its_transpose_in_other_ranks(space):
    feeds, rank = {"x": random(2, 3, *space)}, len(space)
    nodes = [
        node("Conv", "x w", "y", pads=[1] * 2 * rank, strides=[2] * rank),
        node("ConvTranspose", "x w", "z", pads=[1] * 2 * rank, strides=[2, 3, 1][:rank]),
    ]
    check(model(nodes, feeds, {"w": random(3, 3, *[2] * rank)}, "y z"), feeds)


@pytest.mark.parametrize("shapes", [None, OPEN])
@pytest.mark.parametrize("group", [1, 2])
def test_conv_transpose_geometry(shapes, group):
    sets = [
        {"strides": [2, 3]},
        {"strides": [2, 2], "pads": [1, 0, 3, 2], "output_padding": [1, 1]},
        {"strides": [4, 3], "pads": [5, 4, 0, 1], "output_padding": [3, 0]},
        {"strides": [2, 1], "dilations": [2, 3], "pads": [1, 2, 0, 1]},
        {"strides": [3, 2], "auto_pad": "SAME_UPPER"},
        {"strides": [3, 2], "auto_pad": "SAME_LOWER"},
    ]
    sets = [attributes | {"group": group} for attributes in sets]
    weights = {"w": random(4, 3, 4, 3), "b": random(3 * group)}
    proto = variants("ConvTranspose", "x w b", sets, IMAGES[0], weights, shapes=shapes)
    check(proto, *IMAGES[: 2 if shapes else 1])


def test_conv_transpose_output_shape():
    sets = [
        {"strides": [2, 2], "output_shape": [13, 14]},
        {"strides": [2, 2], "output_shape": [13, 14], "auto_pad": "SAME_UPPER"},
        {"strides": [2, 2], "output_shape": [17, 18]},
    ]
    proto = variants("ConvTranspose", "x w", sets, IMAGES[0], {"w": random(4, 1, 4, 3)})
    check(proto, IMAGES[0])


def test_conv_transpose_keeps_an_infinity_within_its_window():
    feeds = {"x": random(1, 1, 6)}
    feeds["x"][0, 0, 2] = np.inf
    sets = [{"strides": [2]}, {"strides": [3]}]
    check(variants("ConvTranspose", "x w", sets, feeds, {"w": random(1, 2, 3)}), feeds)


def test_deform_conv_with_groups_and_open_dims():
    def feeds(n, h, w):
        out = (h + 1 - 2) // 2 + 1, w + 2 - 4
        return {"x": random(n, 4, h, w), "o": 2 * random(n, 24, *out), "m": random(n, 12, *out)}

    attributes = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2]}
    deform = node("DeformConv", "x w o b m", group=2, offset_group=2, **attributes)
    shapes = OPEN | {"o": ["n", 24, "p", "q"], "m": ["n", 12, "p", "q"]}
    weights = {"w": random(6, 2, 2, 3), "b": random(6)}
    proto = model([deform], feeds(2, 5, 6), weights, shapes=shapes)
    for given in feeds(2, 5, 6), feeds(1, 4, 7):
        [expected] = ReferenceEvaluator(proto).run(None, given)
        assert_close(run_compiled(proto, given), {"y": expected})


def test_causal_conv_carries_its_state_across_chunks():
    x, w = random(2, 3, 7), random(3, 1, 3)
    feeds = {"x": x, "past": np.zeros((2, 3, 4), np.float32)}
    nodes = [node("CausalConvWithState", "x w _ past", "y state", dilation=2)]
    proto = model(nodes, feeds, {"w": w}, "y state", opset=29, shapes={"x": [2, 3, "t"]})
    history = np.concatenate([feeds["past"], x], 2)
    whole = sum(history[..., 2 * tap : 2 * tap + 7] * w[:, :, tap] for tap in range(3))
    for start, end in (0, 1), (1, 1), (1, 7):
        got = run_compiled(proto, feeds | {"x": x[..., start:end]})
        assert_close(got, {"y": whole[..., start:end], "state": history[..., end : end + 4]})
        feeds["past"] = got["state"]


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"auto_pad": "SAME"}, "auto_pad is"),
        ({"auto_pad": "VALID", "pads": [1, 1, 1, 1]}, "together"),
        ({"strides": [0, 1]}, "strides must be"),
        ({"pads": [1, 1]}, "pads must be 4"),
        ({"kernel_shape": [2, 2]}, "kernel_shape is"),
        ({"group": 2}, "the input has shape"),
        ({"dilations": [5, 1]}, "does not fit"),
    ],
)
def test_bad_conv_attributes(attributes, complaint):
    proto = model([node("Conv", "x w", **attributes)], IMAGES[0], {"w": random(2, 4, 3, 3)})
    with pytest.raises(ModelError, match=complaint):
        run_compiled(proto, IMAGES[0])
