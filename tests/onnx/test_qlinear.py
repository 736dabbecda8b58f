"""ONNX Runtime's operators from bytes to bytes."""

import numpy as np
import pytest
from support import check, model, node, random, run_compiled, run_onnxruntime

import graphsink

SIGNS = pytest.mark.parametrize("dtype", [np.uint8, np.int8])


def codes(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng([*shape, seed]).integers(0, 256, shape).astype(dtype)


def single(op_type, names, feeds, dtype=np.uint8, weights=None, **attributes):
    """`s`, `t` and `u` name scales, and `p`, `q` and `r` zero points."""
    middle = 128 * (dtype == np.uint8)
    known = {"s": np.float32(0.0213), "t": np.float32(0.0171), "u": np.float32(0.0337)}
    known |= {"p": dtype(middle - 9), "q": dtype(middle + 5), "r": dtype(middle - 30)}
    only = node(op_type, names, name="n", domain="com.microsoft", **attributes)
    return model([only], feeds, known | (weights or {}))


def check_codes(proto, feeds):
    """A result that lies half way between two codes may round to either."""
    ours, theirs = (run(proto, feeds)["y"] for run in (run_compiled, run_onnxruntime))
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert len(np.unique(theirs)) > 3
    assert np.abs(ours.astype(int) - theirs).max() <= 1
    assert np.mean(ours != theirs) < 0.005


@SIGNS
@pytest.mark.parametrize("op_type", ["QLinearAdd", "QLinearMul"])
def test_binary_operators_broadcast(op_type, dtype):
    feeds = {"a": codes(3, 1, 37, dtype=dtype), "b": codes(5, 37, dtype=dtype)}
    check_codes(single(op_type, "a s p b t q u r", feeds, dtype), feeds)


@SIGNS
@pytest.mark.parametrize(("turn_a", "turn_b"), [(0, 0), (0, 1), (1, 0)])
def test_gemm(dtype, turn_a, turn_b):
    a, b = codes(9, 50, dtype=dtype), codes(50, 21, dtype=np.int8) // 2
    feeds = {"a": a.T.copy() if turn_a else a}
    weights = {
        "b": b.T if turn_b else b,
        "t": np.linspace(0.001, 0.003, 21, dtype=np.float32),
        "q": codes(21, dtype=np.int8) // 32,
        "c": codes(21, dtype=np.int32) * 40,
    }
    form = {"transA": turn_a, "transB": turn_b, "alpha": 0.75}
    check_codes(single("QGemm", "a s p b t q c u r", feeds, dtype, weights, **form), feeds)
    check(single("QGemm", "a s p b t q c", feeds, dtype, weights, **form), feeds)


FINE = {"u": np.float32(1 / 256)}
WINDOW = {"kernel_shape": [3, 3], "strides": [2, 1], "pads": [1, 1, 1, 1]}


@SIGNS
@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("QLinearSigmoid", {}),
        ("QLinearLeakyRelu", {"alpha": 0.3}),
        ("QLinearSoftmax", {"opset": 13, "axis": 1}),
        ("QLinearSoftmax", {"opset": 11, "axis": 2}),
        ("QLinearGlobalAveragePool", {}),
        ("QLinearGlobalAveragePool", {"channels_last": 1}),
        ("QLinearAveragePool", WINDOW),
        ("QLinearAveragePool", WINDOW | {"channels_last": 1, "count_include_pad": 1}),
        ("QLinearAveragePool", {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": 1}),
    ],
)
def test_unary_operators(op_type, attributes, dtype):
    feeds = {"x": codes(2, 9, 5, 7, dtype=dtype)}
    weights = FINE | {"r": dtype(np.iinfo(dtype).min)} if "S" in op_type else {}
    check_codes(single(op_type, "x s p u r", feeds, dtype, weights, **attributes), feeds)


def test_reduce_mean():
    x = codes(4, 5, 6)
    proto = single("QLinearReduceMean", "x s _ u", {"x": x}, axes=[-1, 0], keepdims=0)
    expected = np.rint(x.mean((0, 2)) * 0.0213 / 0.0337)
    np.testing.assert_array_equal(run_compiled(proto, {"x": x})["y"], expected)


@SIGNS
def test_concat_and_where(dtype):
    feeds = {"a": codes(3, 5, 7, dtype=dtype), "b": codes(3, 1, 7, dtype=dtype)}
    check_codes(single("QLinearConcat", "u r a s p b t q a u r", feeds, dtype, axis=-2), feeds)
    feeds["c"] = random(5, 7) > 0
    check_codes(single("QLinearWhere", "c a s p b t q u r", feeds, dtype), feeds)


def test_channels_last_convolution_and_pooling():
    feeds = {"x": codes(1, 9, 8, 6)}
    weights = {"w": codes(10, 3, 3, 3, dtype=np.int8) // 2, "q": np.int8(0), "u": np.float32(0.2)}
    form = WINDOW | {"channels_last": 1, "group": 2}
    check_codes(single("QLinearConv", "x s p w t q u r", feeds, weights=weights, **form), feeds)
    check(single("NhwcMaxPool", "x", feeds, **WINDOW), feeds)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_quantize_and_dequantize(dtype):
    weights = {"s": np.float32([0.1, 0.02, 0.003]), "p": dtype([3, 100, 7])}
    for op_type, x in (
        ("QuantizeLinear", random(4, 3)),
        ("DequantizeLinear", codes(4, 3, dtype=dtype)),
    ):
        check(single(op_type, "x s p", {"x": x}, weights=weights, axis=1), {"x": x})


@pytest.mark.parametrize(
    ("op_type", "names"),
    [
        ("QLinearAdd", "x s p x t q u r"),
        ("QLinearSigmoid", "x s p u r"),
        ("QLinearConcat", "u r x s p"),
        ("QGemm", "x s p x t q _ u r"),
    ],
)
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"s": np.float32([1, 2])}, r"a scale or zero point has shape \[2\]"),
        ({"r": np.uint8([1, 2])}, r"a scale or zero point has shape \[2\]"),
        ({"u": np.float32(np.inf)}, "a scale must be finite, but holds inf"),
        ({"s": np.int32(1)}, "a scale must be floating-point, not int32"),
        ({"p": np.float32(1)}, "a zero point must be uint8, not float32"),
        ({"r": np.int8(1)}, "a zero point must be uint8, not int8"),
    ],
)
def test_a_malformed_parameter_is_named(op_type, names, weights, message):
    attributes = {"axis": 0} if op_type == "QLinearConcat" else {}
    proto = single(op_type, names, {"x": codes(3, 3)}, weights=weights, **attributes)
    with pytest.raises(graphsink.ModelError, match=f"{op_type} 'n': {message}"):
        graphsink.compile(proto)
