"""ONNX Runtime's products and lookups of weights that are quantised in blocks."""

import numpy as np
import pytest
from support import check, model, node, random, run_compiled, run_onnxruntime

import graphsink


def octets(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


def single(op_type, names, feeds, weights, **attributes):
    only = node(op_type, names, name="n", domain="com.microsoft", **attributes)
    return model([only], feeds, {k: v for k, v in weights.items() if k not in feeds})


def n_bits(depth=96, width=24, *, zeros=None, groups=None, dtype=np.float32, fed="", **changes):
    """A model of one MatMulNBits, and its feeds. `changes` replace attributes and operands."""
    bits, size = changes.pop("packed_bits", 4), 32
    count = -(-depth // size)
    operands = {
        "a": random(2, 3, depth, dtype=dtype),
        "b": octets(width, count, size * bits // 8),
        "scales": (random(width, count) / 2**bits).astype(dtype),
        "zeros": {
            "packed": octets(width, -(-count * bits // 8)),
            "float": random(width, count, dtype=dtype, seed=1) + 2 ** (bits - 1),
        }.get(zeros),
        "groups": None if groups is None else np.int32(groups),
        "bias": random(width, dtype=dtype),
    }
    operands |= changes.pop("operands", {})
    names = " ".join("_" if value is None else name for name, value in operands.items())
    feeds = {name: operands[name] for name in ["a", *fed.split()]}
    weights = {name: value for name, value in operands.items() if value is not None}
    attributes = {"K": depth, "N": width, "bits": bits, "block_size": size} | changes
    return single("MatMulNBits", names, feeds, weights, **attributes), feeds


SHUFFLED = np.random.default_rng(0).permutation(96) // 32


@pytest.mark.parametrize(
    "form",
    [
        *({"packed_bits": n, "zeros": zeros} for n in (2, 4, 8) for zeros in (None, "packed")),
        {"zeros": "float"},
        {"depth": 77, "width": 5, "zeros": "packed"},
        {"depth": 20, "width": 1},
        {"zeros": "float", "groups": SHUFFLED},
        {"groups": SHUFFLED // 2},
        {"zeros": "packed", "fed": "b scales zeros"},
        {"operands": {"scales": random(72), "zeros": octets(48)}},
        {"operands": {"b": octets(24, 0, 16)}},
    ],
)
def test_matmul_n_bits(form):
    check(*n_bits(**form))


def test_matmul_n_bits_in_float16():
    check(*n_bits(dtype=np.float16, zeros="packed"), rtol=2e-3, atol=2e-3)


def test_accuracy_level_4_is_as_near_to_the_exact_result_as_in_onnx_runtime():
    proto, feeds = n_bits(256, 64, accuracy_level=4)
    exact = run_onnxruntime(*n_bits(256, 64))["y"]
    ours, theirs = (
        np.linalg.norm(run(proto, feeds)["y"] - exact) for run in (run_compiled, run_onnxruntime)
    )
    assert ours <= 1.1 * theirs


@pytest.mark.parametrize(
    "form",
    [
        {"packed_bits": 2},
        {"packed_bits": 8, "zeros": "packed"},
        {"dtype": np.float16, "zeros": "float"},
        {"depth": 2100, "width": 1024, "accuracy_level": 4},
        {"groups": np.random.default_rng(0).permutation(512) // 32},
    ],
)
def test_matmul_n_bits_keeps_its_weights_packed(form):
    proto, _ = n_bits(**{"depth": 512, "width": 256} | form)
    stored = sum(len(tensor.raw_data) for tensor in proto.graph.initializer)
    assert graphsink.compile(proto).summary()["weight_bytes"] < 1.15 * stored + 8192


@pytest.mark.parametrize(
    ("form", "message"),
    [
        *(({"block_size": n}, "block_size must be a power of two") for n in (0, -32, 8, 48)),
        ({"block_size": 64}, r"B has shape \[24, 3, 16\], but must have \[24, 2, 32\]"),
        ({"bits": 3}, "bits must be 2, 4 or 8"),
        ({"K": 0}, "K and N must be positive"),
        ({"K": 90}, "A has shape"),
        ({"N": 25}, "B has shape"),
        ({"accuracy_level": 5}, "accuracy_level must lie"),
        ({"operands": {"b": octets(1000)}}, "B has shape"),
        ({"operands": {"scales": random(3, 24)}}, "scales has shape"),
        ({"operands": {"scales": octets(24, 3)}}, "scales must be float32, not uint8"),
        ({"operands": {"scales": np.full(72, np.nan, np.float32)}}, "a scale must be finite"),
        ({"operands": {"zeros": octets(24, 3)}}, "zero_points has shape"),
        ({"operands": {"zeros": np.zeros(48, np.int8)}}, "zero_points must be uint8 or float32"),
        ({"operands": {"zeros": np.full(72, np.inf, np.float32)}}, "a zero point must be finite"),
        ({"operands": {"bias": random(23)}}, "bias has shape"),
        ({"groups": SHUFFLED + 1}, "g_idx must lie between 0 and 2"),
    ],
)
def test_a_malformed_matmul_n_bits_is_named(form, message):
    with pytest.raises(graphsink.ModelError, match=f"MatMulNBits 'n': {message}"):
        graphsink.compile(n_bits(**form)[0])
