"""Kernels that store and multiply bfloat16. Small whole numbers make every result exact."""

import ml_dtypes
import numpy as np
import pytest
from cpu.conftest import targets
from cpu.formulas import feed, op, to_onnx
from cpu.test_halves import small, whole
from support import model, node, random

import graphsink

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
MIXED = {"precision_mode_v2": "mixed_bfloat16"}
on_every_target = pytest.mark.parametrize(
    "target",
    targets(
        "x86-64-v3", "x86-64-v4", "x86-64-v4+bf16", "x86-64-v4+amx+bf16", "aarch64", "aarch64+bf16"
    ),
    indirect=True,
)


def rounded(x):
    return np.asarray(x, np.float32).astype(BFLOAT16).astype(np.float32)


@on_every_target
def test_matrix_products(check):
    hidden = op("Relu", feed("n", 38, fill=small) @ whole(38, 53) + whole(53))
    outputs = {
        "odd_depth": hidden @ whole(53, 19),
        "both_stored": hidden.transpose(1, 0) @ op("Clip", hidden, 0.0, 1.0),
        "strided": op("Slice", hidden, [0], [53], [1], [3]),
        "few_rows": feed(3, 70, fill=small) @ whole(70, 131),
        "stacked": feed(3, 20, 6, fill=small) @ whole(3, 6, 17),
        "deep": feed("n", 2600, fill=small) @ whole(2600, 70),
    }
    check(outputs, [{"n": 1}, {"n": 18}], **MIXED)


@on_every_target
def test_convolutions(check):
    image = op("Conv", feed(1, 3, 9, "n", fill=small), whole(12, 3, 1, 1))
    outputs = {
        "padded": op("Conv", image, whole(21, 12, 3, 3), pads=[1] * 4),
        "grouped": op("Conv", image, whole(34, 6, 3, 1), group=2, strides=[2, 2]),
        "odd_groups": op("Conv", image, whole(8, 3, 3, 3), group=4, pads=[1] * 4),
        "depthwise": op("Conv", image, whole(12, 1, 3, 3), group=12, pads=[1] * 4),
        "deep": op("Conv", feed(1, 300, 4, 4, fill=small), whole(5, 300, 3, 3), pads=[1] * 4),
    }
    check(outputs, [{"n": 1}, {"n": 7}], **MIXED)


def test_the_targets_of_a_file_share_its_weights(tmp_path):
    proto, sizes = to_onnx({"y": feed(40, 512) @ whole(512, 512)}), []
    for target in "x86-64-v4", "x86-64-v4+bf16,x86-64-v3,aarch64+bf16":
        (compiled := graphsink.compile(proto, target=target, **MIXED)).save(tmp_path / "m.om")
        sizes.append((tmp_path / "m.om").stat().st_size)
    assert {"x86-64-v4+bf16", "aarch64+bf16"} < set(compiled.summary()["targets"])
    assert 2 * 512 * 512 < sizes[0] < sizes[1] < 3 * 512 * 512


@pytest.mark.parametrize("options", [{}, {"jit_compile": 0}, {"op_debug_config": "oom"}], ids=str)
def test_a_models_own_weights_stay_narrow(options, tmp_path):
    if "op_debug_config" in options:
        (path := tmp_path / "debug.cfg").write_text("op_debug_config = oom")
        options = {"op_debug_config": path}
    x, w = random(21, 64).astype(BFLOAT16), random(64, 128).astype(BFLOAT16)
    compiled = graphsink.compile(model([node("MatMul", "x w")], {"x": x}, {"w": w}), **options)
    assert compiled.summary()["weight_bytes"] // w.size == 2
    got, want = compiled.run({"x": x})["y"], x.astype(float) @ w.astype(float)
    assert got.dtype == BFLOAT16
    np.testing.assert_allclose(got.astype(float), want, rtol=2**-8, atol=1e-5)


def test_vector_stores_round_as_ml_dtypes_does():
    upper = np.arange(2**16, dtype=np.uint32) << 16
    x = (upper[:, None] | np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])).view(np.float32)
    nodes = [node("Neg", "x", "t"), node("Cast", "t", to=16)]
    got = graphsink.compile(model(nodes, {"x": x})).run({"x": x})["y"]
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(got.astype(np.float32), rounded(-x))


def test_a_long_sum_does_not_drift():
    """With the total near 2**24, float32 would drop each of the many small terms."""
    x, w = np.ones((2, 2**19), np.float32), np.full((2**19, 2), 0.25, np.float32)
    w[0], w[-1] = 2**24, -(2**24)
    got = graphsink.compile(model([node("MatMul", "x w")], {"x": x}, {"w": w}), **MIXED)
    np.testing.assert_allclose(got.run({"x": x})["y"], 2**17, rtol=2**-7)


def test_large_numbers_and_masks_stay_finite():
    feeds = {"x": random(4, 16) * np.float32(1e20)}
    weights = {"w": random(16, 16), "low": np.finfo(np.float32).min}
    nodes = [node("MatMul", "x w", "a"), node("Sign", "a", "s"), node("Mul", "s low", "y")]
    got = graphsink.compile(model(nodes, feeds, weights), **MIXED).run(feeds)["y"]
    want = np.sign(rounded(feeds["x"]) @ rounded(weights["w"])) * weights["low"]
    np.testing.assert_allclose(got, want, rtol=2**-7)


@pytest.mark.parametrize(
    ("target", "depth", "uses_amx"),
    [("+amx", 64, True), ("+amx", 34, False), ("+amx+bf16", 12 * 5437, False)],
    ids=["whole steps", "no divisor", "so many steps would drift"],
)
def test_amx_is_used_where_it_suits(target, depth, uses_amx):
    proto = to_onnx({"y": feed(40, depth) @ whole(depth, 40)})
    summary = graphsink.compile(proto, target=f"x86-64-v4{target}", **MIXED).summary()
    assert ("amx" in summary["features"]) == uses_amx
    if not summary["features"]:  # many rows then repay widening the weights
        assert summary["kernels"][-1]["terms_at_once"] == 1
