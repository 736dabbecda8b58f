"""ONNX Runtime's products and lookups of weights that are quantised in blocks."""

import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled, run_onnxruntime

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


@pytest.mark.parametrize("depth", [1, 21])
def test_accuracy_level_4_on_a_row_that_repeats_one_number(depth):
    """Such a row is read as a whole vector, and rounds exactly."""
    proto, _ = n_bits(depth, accuracy_level=4)
    feeds, shape = {"x": random(2, 3, 1)}, np.int64([2, 3, depth])
    nodes = [node("Expand", "x shape", "a"), *proto.graph.node]
    repeating = model(nodes, feeds, {"shape": shape})
    repeating.graph.initializer.extend(proto.graph.initializer)
    exact = run_onnxruntime(n_bits(depth)[0], {"a": feeds["x"].repeat(depth, -1)})
    assert_close(run_compiled(repeating, feeds), exact)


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


def bnb4(depth=128, width=24, **changes):
    operands = {
        "a": random(3, depth if changes.get("transB", 1) else width),
        "b": octets(-(-depth * width // 2)),
        "absmax": abs(random(-(-depth * width // 64))),
    } | changes.pop("operands", {})
    attributes = {"K": depth, "N": width, "block_size": 64, "quant_type": 1} | changes
    feeds = {"a": operands["a"]}
    return single("MatMulBnb4", "a b absmax", feeds, operands, **attributes), feeds


@pytest.mark.parametrize("form", [{}, {"quant_type": 0}, {"depth": 96}, {"depth": 37, "width": 5}])
def test_matmul_bnb4(form):
    check(*bnb4(**form))


def test_matmul_bnb4_without_transposing():
    """ONNX Runtime's CPU kernel always transposes, so it only supplies the weights here."""
    turned = run_onnxruntime(*bnb4(operands={"a": np.eye(128, dtype=np.float32)}))["y"]
    proto, feeds = bnb4(transB=0)
    assert_close(run_compiled(proto, feeds), {"y": feeds["a"] @ turned.T})


def gather(dtype="uint8", *, zeros=True, scale_type=np.float32, operands=None, **attributes):
    attributes = {"block_size": 16} | attributes
    per_byte = 8 // attributes.get("bits", 4) if dtype == "uint8" else 1
    counts = [40, 48]
    counts[attributes.get("quantize_axis", 1)] = 3

    def codes(rows, columns):
        numbers = octets(rows, -(-columns // per_byte))
        nibbles = numbers % 16 - 8.0 * (dtype != "uint4")
        return numbers if dtype == "uint8" else nibbles.astype(dtype)

    weights = {"data": codes(40, 48), "scales": random(*counts, dtype=scale_type)}
    weights |= ({"zeros": codes(*counts)} if zeros else {}) | (operands or {})
    feeds = {"indices": np.int64([[0, 39, -1], [17, -40, 99]])}
    names = "data indices scales" + " zeros" * zeros
    return single("GatherBlockQuantized", names, feeds, weights, **attributes), feeds


@pytest.mark.parametrize(
    "form",
    [
        *({"bits": bits, "zeros": zeros} for bits in (2, 4, 8) for zeros in (False, True)),
        *({"dtype": name, "zeros": zeros} for name in ("int4", "uint4") for zeros in (False, True)),
        {"dtype": "int4", "gather_axis": 1, "quantize_axis": 0},
        {"dtype": "uint4", "gather_axis": -1, "scale_type": np.float16},
        {"dtype": "float4_e2m1fn", "zeros": False},
        {
            "dtype": "float8_e4m3fn",
            "zeros": False,
            "block_size": 0,
            "operands": {"scales": random(1, 1)},
        },
    ],
)
def test_gather_block_quantized(form):
    check(*gather(**form))


@pytest.mark.parametrize(
    ("proto", "message"),
    [
        (bnb4(block_size=0)[0], "block_size must be a power of two"),
        (bnb4(block_size=32)[0], "absmax has shape"),
        (bnb4(quant_type=2)[0], "quant_type is 0 for FP4 or 1 for NF4"),
        (bnb4(operands={"b": octets(100)})[0], "B has shape"),
        (gather(block_size=0)[0], "block_size must be a power of two"),
        (gather(block_size=32)[0], "a scale or zero point for blocks of 32 has shape"),
        (gather(bits=1)[0], "bits must be 2, 4 or 8"),
        (gather("int4", bits=8)[0], "bits must be 4"),
        (gather(quantize_axis=0)[0], "quantize_axis must be the last"),
        (gather(operands={"scales": random(120)})[0], "scales has shape"),
        (gather(operands={"zeros": octets(40, 3)})[0], "zero_points has shape"),
        (gather("int4", operands={"zeros": octets(40, 3)})[0], "zero_points must be int4"),
    ],
)
def test_other_malformed_nodes_are_named(proto, message):
    with pytest.raises(graphsink.ModelError, match=f"{proto.graph.node[0].op_type} 'n': {message}"):
        graphsink.compile(proto)
