"""ONNX Runtime's fusions of integer products with the scaling around them."""

import numpy as np
import pytest
from support import check, model, node, random, run_onnxruntime

import graphsink


def codes(*shape, dtype=np.int8):
    """Of 7 bits: without VNNI, ONNX Runtime's sums of two products saturate."""
    numbers = np.random.default_rng(shape).integers(-64, 64, shape)
    return (numbers + 128 * (dtype == np.uint8)).astype(dtype)


def single(op_type, names, feeds, weights, outputs="y", **attributes):
    only = node(op_type, names, outputs, name="n", domain="com.microsoft", **attributes)
    return model([only], feeds, weights, outputs)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("columns", [(), (21,)])
def test_products(dtype, columns):
    weights = {
        "b": codes(50, 21, dtype=dtype),
        "t": abs(random(*columns)) / 64,
        "q": codes(*columns, dtype=dtype),
        "bias": random(21),
    }
    feeds = {"a": random(2, 3, 50)}
    check(single("DynamicQuantizeMatMul", "a b t q bias", feeds, weights), feeds)
    feeds = {"a": codes(2, 3, 50, dtype=np.uint8), "s": np.float32([0.02]), "p": np.uint8([120])}
    check(single("MatMulIntegerToFloat", "a b s t p q bias", feeds, weights), feeds)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"t": random(50)}, "cannot broadcast a dim of 50 to 21"),
        ({"t": np.float32(np.inf)}, "a scale must be finite"),
        ({"q": codes(50, 1)}, r"a zero point of shape \[50, 1\] varies along the sums"),
    ],
)
def test_a_malformed_product_is_named(changes, message):
    weights = {"b": codes(50, 21), "t": random(), "q": codes()} | changes
    proto = single("DynamicQuantizeMatMul", "a b t q", {"a": random(3, 50)}, weights)
    with pytest.raises(graphsink.ModelError, match=f"DynamicQuantizeMatMul 'n': {message}"):
        graphsink.compile(proto)


def lstm(ways=1, by_column=False, dtype=np.int8, **changes):
    shape = (ways, 64) if by_column else (ways,)
    weights = {
        "w": codes(ways, 10, 64, dtype=dtype),
        "r": codes(ways, 16, 64, dtype=dtype),
        "b": random(ways, 128),
        "h": random(ways, 2, 16),
        "s": abs(random(*shape)) / 200,
        "z": np.full(shape, 125 * (dtype == np.uint8), dtype),
    } | changes
    feeds, direction = {"x": random(5, 2, 10)}, "bidirectional" if ways == 2 else "forward"
    names, form = "x w r b _ h _ _ s z s z", {"hidden_size": 16, "direction": direction}
    return single("DynamicQuantizeLSTM", names, feeds, weights, "y yh yc", **form), feeds


@pytest.mark.parametrize("form", [(1, False), (2, True), (2, False, np.uint8)])
def test_lstm(form):
    check(*lstm(*form))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s": random(1, 63)}, "W_scale has shape"),
        ({"s": np.float32([np.nan])}, "a scale must be finite"),
        ({"z": np.int8([0, 0])}, "W_zero_point has shape"),
        ({"z": np.uint8([0])}, "a zero point must be int8"),
        ({"r": codes(16, 64)}, "R has shape"),
    ],
)
def test_a_malformed_lstm_is_named(changes, message):
    with pytest.raises(graphsink.ModelError, match=f"DynamicQuantizeLSTM 'n': {message}"):
        graphsink.compile(lstm(**changes)[0])


PRODUCERS = {
    "elementwise": [node("Neg", "x", "t")],
    "only positive": [node("Abs", "x", "t")],
    "product": [node("MatMul", "x w", "t")],
    "winograd": [node("Conv", "x f", "t", pads=[1] * 4)],
    "depthwise": [node("Conv", "x d", "t", group=32)],
    "softmax": [node("Softmax", "x", "t")],
    "attention": [node("Attention", "x x x", "t")],
    "pooled": [node("MaxPool", "x", "t", kernel_shape=[2, 2])],
}


def quantizing(producer, x):
    weights = {"w": random(19, 21), "f": random(32, 32, 3, 3), "d": random(32, 1, 3, 3)}
    nodes = [*PRODUCERS[producer], node("DynamicQuantizeLinear", "t", "y scale zero", name="q")]
    shapes = {"x": ("n", *x.shape[1:])}
    return graphsink.compile(
        model(nodes, {"x": x}, weights, "t y scale zero", opset=23, shapes=shapes)
    )


@pytest.mark.parametrize("producer", PRODUCERS)
def test_the_kernel_that_stores_a_tensor_finds_its_range(producer):
    compiled = quantizing(producer, x := random(3, 32, 18, 19))
    for given in x * 9, x[:1], x[:0]:  # a later run starts afresh
        t, y, scale, zero = compiled.run({"x": given}).values()
        low, high = t.min(initial=0), t.max(initial=0)
        assert scale == ((high - low) / np.float32(255) if t.size else 1)
        assert zero == np.rint(-low / scale)
        np.testing.assert_array_equal(y, (np.rint(t / scale) + zero).clip(0, 255))
    own = [kernel for kernel in compiled.summary()["kernels"] if "q" in kernel["nodes"]]
    assert any(len(kernel["shape"]) >= 4 and kernel["dtype"] == "float32" for kernel in own)


@pytest.mark.parametrize("special", [np.nan, -np.nan, np.inf, -np.inf])
def test_a_range_keeps_what_is_not_finite(special):
    x = random(1, 32, 18, 19)
    x[0, 31, 17, 18] = special
    assert not np.isfinite(quantizing("elementwise", x).run({"x": x})["scale"])


@pytest.mark.parametrize(
    "options", [{}, {"deterministic": 1, "deterministic_level": 2}, {"jit_compile": 0}]
)
def test_float16_holds_neither_the_sums_nor_their_scales(options):
    nodes = [
        node("DynamicQuantizeLinear", "x", "q s z"),
        node("MatMulInteger", "q w z", "sums"),
        node("Cast", "sums", "floats", to=1),
        node("Mul", "s t", "both"),
        node("Mul", "floats both"),
    ]
    feeds = {"x": abs(random(9, 256)) / 100}
    proto = model(nodes, feeds, {"w": abs(codes(256, 21)), "t": abs(random(21)) / 1e3 + 1e-4})
    got = graphsink.compile(proto, precision_mode="force_fp16", **options).run(feeds)["y"]
    np.testing.assert_allclose(got, run_onnxruntime(proto, feeds)["y"], rtol=5e-3)
