"""weight_type and activation_type, which quantise a float model as it is built."""

import numpy as np
import pytest
from support import model, node, random

import graphsink
from graphsink.ops.rounding import quantized_rows

X = random(5, 200)
W = random(200, 96) * np.logspace(-1, 1, 96, dtype=np.float32)
SETTINGS = [
    {"weight_type": weights, "activation_type": activations}
    for weights in ("int8", "int4")
    for activations in (None, "int8")
]


def layer(weights=W):
    feeds = {"x": X.astype(weights.dtype)}
    return model(
        [node("MatMul", "x w", name="fc")], feeds, {"w": weights}, shapes={"x": ("n", 200)}
    )


def lookup(table):
    return model([node("Gather", "t x")], {"x": np.arange(len(table))}, {"t": table})


def error(got, want, axis=None):
    want = want.astype(np.float64)
    return np.max(np.linalg.norm(got - want, axis=axis) / np.linalg.norm(want, axis=axis))


def plainly_rounded(blocks, lowest):
    """Each row's peak gets the lowest code."""
    peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(1, keepdims=True), 1)
    step = np.where(peaks, peaks / lowest, 1)
    return np.rint(blocks / step).clip(lowest, -lowest - 1) * step


@pytest.mark.parametrize(("weight_type", "bytes_each"), [("int8", 1.1), ("int4", 0.6)])
def test_an_outlier_harms_only_its_own_block(weight_type, bytes_each):
    weights, x = W.copy(), np.where(np.arange(200) < 32, 0, X)
    weights[5] = 1000
    usual, got = (graphsink.compile(layer(w), weight_type=weight_type) for w in (W, weights))
    np.testing.assert_array_equal(got.run({"x": x})["y"], usual.run({"x": x})["y"])
    assert got.summary()["weight_bytes"] < W.size * bytes_each


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("mode", [None, "force_fp16"])
def test_rows_stay_close_and_apart_and_keep_nan(options, mode):
    compiled = graphsink.compile(layer(), precision_mode=mode, **options)
    x = X * np.float32([[1], [1e-3], [30], [1], [1]])
    clean = compiled.run({"x": x})["y"]
    assert error(clean, x @ W, axis=1) < (0.015 if options["weight_type"] == "int8" else 0.13)
    x[0], x[3, 77], x[4, 199] = 0, np.nan, -np.inf
    got = compiled.run({"x": x})["y"]
    np.testing.assert_array_equal(got[1:3], clean[1:3])
    assert not got[0].any() and np.isnan(got[3]).all() and not np.isfinite(got[4]).any()


@pytest.mark.parametrize("size", [1e-12, 0.05, 1e12])
@pytest.mark.parametrize(("dtype", "lowest"), [("int4", -8), ("int8", -128)])
def test_the_scales_beat_those_from_the_peaks(size, dtype, lowest):
    blocks = random(300, 32) * np.float32(size)
    blocks[7] = 0
    found = quantized_rows(blocks.reshape(100, 96), np.dtype(dtype), 32)
    plain = error(plainly_rounded(blocks, lowest), blocks)
    assert error(found.dequantized().reshape(300, 32), blocks) < 0.97 * plain
    assert size != 0.05 or (found.scale.astype(np.float16) == found.scale).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_table_has_a_scale_for_each_row(dtype):
    table, feeds = W.T.astype(dtype), {"x": np.arange(96)}
    got = graphsink.compile(lookup(table), weight_type="int8").run(feeds)["y"]
    assert got.dtype == dtype and 1e-3 < error(got, table, axis=1) < 0.01
    small = graphsink.compile(lookup(table), weight_type="int4")
    assert error(small.run(feeds)["y"], table, axis=1) < 0.11
    assert small.summary()["weight_bytes"] < table.size * 0.6


def test_a_float16_model_is_quantised_too():
    compiled, x = graphsink.compile(layer(W.astype("f2")), weight_type="int8"), X.astype("f2")
    assert error(compiled.run({"x": x})["y"], X @ W) < 0.015
    assert compiled.summary()["weight_bytes"] < W.size * 1.1


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("stride", [1, 2])
def test_a_1x1_convolution_is_a_matrix(options, stride):
    feeds, weights = {"x": random(2, 200, 3, 5)}, {"w": W.T.reshape(96, 200, 1, 1)}
    proto = model([node("Conv", "x w", strides=[stride] * 2)], feeds, weights)
    compiled = graphsink.compile(proto, **options)
    want = np.einsum("nchw,cf->nfhw", feeds["x"][..., ::stride, ::stride], W)
    is_int8 = options["weight_type"] == "int8"
    assert error(compiled.run(feeds)["y"], want) < (0.015 if is_int8 else 0.1)
    bits = 8.5 if is_int8 else 4.5
    assert compiled.summary()["weight_bytes"] <= 224 * 96 * bits / 8  # in whole blocks


@pytest.mark.parametrize("reason", ["kept", "infinite", "small", "no matrix engine", "waves"])
def test_what_stays_float_gives_a_warning(reason, tmp_path, caplog):
    proto, feeds, options = layer(), {"x": X}, {}
    if reason == "kept":
        (path := tmp_path / "keep.cfg").write_text("fc")
        options = {"keep_dtype": path}
    elif reason == "infinite":
        proto = layer(np.where(W[3, 4] == W, np.inf, W))
    elif reason == "small":
        proto = layer(W[:, :9])
    elif reason == "no matrix engine":
        options = {"exclude_engines": "AiCore"}
    else:
        angles = np.outer(np.arange(200), 1e4 ** -np.linspace(0, 1, 32))
        proto, feeds = lookup(np.cos(angles, dtype=np.float32)), {"x": np.arange(200)}
    got = graphsink.compile(proto, weight_type="int4", **options).run(feeds)["y"]
    np.testing.assert_array_equal(got, graphsink.compile(proto, **options).run(feeds)["y"])
    assert "weight_type has no effect" in caplog.text


def test_activation_type_without_a_product_gives_a_warning(caplog):
    graphsink.compile(lookup(W), weight_type="int8", activation_type="int8")
    assert "activation_type has no effect" in caplog.text and "weight_type has" not in caplog.text
    caplog.clear()
    graphsink.compile(layer(), activation_type="int8")
    assert "activation_type has no effect" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation_type": "int8", "jit_compile": 0}, "jit_compile=0"),
        ({"weight_type": "int8", "jit_compile": 0}, "jit_compile=0"),
        ({"weight_type": "int3"}, "one of int4, int8"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(graphsink.OptionError, match=message):
        graphsink.compile(layer(), **options)


def test_an_open_dim_does_not_lead_to_generic_kernels():
    compiled = graphsink.compile(layer(), weight_type="int8", jit_compile=2)
    assert compiled.summary()["weight_bytes"] < W.size * 1.1
