"""ONNX Runtime's operators from bytes to bytes."""

import numpy as np
import pytest
from support import check, model, node, run_compiled, run_onnxruntime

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
