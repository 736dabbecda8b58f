"""Quantization, integer products and packed codes."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import UnsupportedError
from graphsink.ops.composites.gguf import FORMATS


def codes(*shape, low=0, high=256, dtype=np.uint8):
    return np.random.default_rng(shape).integers(low, high, shape).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "attributes"),
    [((), {}), ((7,), {"axis": -2}), ((2, 3, 5), {"axis": 1, "block_size": 3})],
)
def test_round_trip_at_each_granularity(shape, attributes):
    weights = {
        "scale": np.float32(codes(*shape, low=1, high=9) / 256),
        "zero": codes(*shape, low=-9, high=9, dtype=np.int8),
    }
    nodes = [
        node("QuantizeLinear", "x scale zero", "q", **attributes),
        node("DequantizeLinear", "q scale zero", **attributes),
    ]
    feeds = {"x": random(2, 7, 5)}
    check(model(nodes, feeds, weights, "q y", shapes={"x": ["a", "b", 5]}), feeds)


def test_dynamic_quantization():
    feeds = [{"x": x} for x in (random(9), abs(random(4)), np.zeros(3, np.float32))]
    nodes = [node("DynamicQuantizeLinear", "x", "y scale zero")]
    check(model(nodes, feeds[0], None, "y scale zero", shapes={"x": ["n"]}), *feeds)


@pytest.mark.parametrize("shapes", [None, {"a": [2, "m", "k"], "b": ["k", 4]}])
def test_integer_matmul_is_exact_beyond_float32(shapes):
    feeds = {"a": codes(2, 3, 1501, low=200), "b": codes(1501, 4, low=200)}
    zeros = {"az": np.uint8([0, 1, 2]), "bz": np.uint8([3, 0, 1, 2])}
    proto = model([node("MatMulInteger", "a b az bz")], feeds, zeros, shapes=shapes)
    a, b = (feeds[name].astype(np.int32) for name in "ab")
    expected = (a - zeros["az"][:, None]) @ (b - zeros["bz"])
    assert_close(run_compiled(proto, feeds), {"y": expected})


def test_quantized_matmul_by_column():
    weights = {
        "as": np.float32(0.02), "az": np.uint8(120), "ys": np.float32(0.5), "yz": np.uint8(99),
        "b": codes(600, 4), "bs": np.float32([1, 2, 3, 4]) / 99, "bz": codes(4, low=120, high=130),
    }  # fmt: skip
    feeds = [{"a": codes(m, 600)} for m in (5, 1)]
    nodes = [node("QLinearMatMul", "a as az b bs bz ys yz")]
    check(model(nodes, feeds[0], weights, shapes={"a": ["m", 600]}), *feeds)


@pytest.mark.parametrize(("depth", "side", "group"), [(3, 3, 1), (67, 3, 2), (2, 17, 1)])
def test_integer_convolutions_are_exact(depth, side, group):
    weights = {
        "w": codes(4, depth, side, side, low=200), "xz": np.uint8(3), "wz": np.uint8(1),
        "xs": np.float32(0.01), "ws": np.float32([1, 2, 3, 4]) / 99, "yz": np.uint8(7),
        "ys": np.float32(depth * side**2 / 8), "bias": np.int32([9000, -9000, 0, 5]),
    }  # fmt: skip
    window = {"group": group, "auto_pad": "SAME_LOWER", "strides": [2, 1]}
    nodes = [
        node("ConvInteger", "x w xz wz", "sums", **window),
        node("QLinearConv", "x xs xz w ws wz ys yz bias", **window),
    ]
    feeds = [{"x": codes(n, depth * group, h, 18, low=200)} for n, h in ((2, 19), (1, 4))]
    shapes = {"x": ["n", depth * group, "h", 18]}
    check(model(nodes, feeds[0], weights, "sums y", shapes=shapes), *feeds)


@pytest.mark.parametrize("coding", [{"bits": 3}, {"radix": 7, "group_size": 21}])
def test_packing_on_open_dims(coding):
    nodes = [
        node("Pack", "x", "words", axis=0, output_type=TensorProto.UINT32, **coding),
        node("Unpack", "words count", axis=0, **coding),
    ]
    feeds = [{"x": codes(n, 2, high=7), "count": np.array(n)} for n in (45, 1)]
    proto = model(nodes, feeds[0], None, "words y", opset=29, shapes={"x": ["n", 2]})
    for given in feeds:
        [words] = ReferenceEvaluator(proto).run(["words"], given)
        assert_close(run_compiled(proto, given), {"words": words, "y": given["x"]})


@pytest.mark.parametrize("name", FORMATS)
def test_gguf_formats(name):
    values, size, _ = FORMATS[name]
    feeds = {"x": codes(64 * size)}
    nodes = [node("DequantizePacked", "x", format=f"gguf:{name}", shape=[32, 2 * values])]
    proto = model(nodes, feeds, opset=29)
    with np.errstate(all="ignore"):
        [expected] = ReferenceEvaluator(proto).run(None, feeds)
    assert_close(run_compiled(proto, feeds), {"y": expected}, rtol=1e-6, atol=0)


def test_gguf_grid_formats_are_refused():
    feeds = {"x": codes(50)}
    nodes = [node("DequantizePacked", "x", format="gguf:iq1_s", shape=[256])]
    with pytest.raises(UnsupportedError, match="iq1_s"):
        run_compiled(model(nodes, feeds, opset=29), feeds)
