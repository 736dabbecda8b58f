"""Each spelling of a quantised model keeps its weights packed, and names a malformed node."""

import numpy as np
import onnx
import pytest
from onnx import helper
from support import assert_close, model, node, random, run_onnxruntime

import graphsink
from graphsink.ops.quantized import QuantizedArray

SIDE = 256


def codes(*shape, dtype="int8"):
    return np.random.default_rng(shape).integers(-8, 8, shape).astype(np.int8).astype(dtype)


def scales(*shape, dtype=np.float32):
    return (abs(random(*shape)) / 64 + 0.001).astype(dtype)


@pytest.fixture
def build(monkeypatch):
    """Compiles a model, and fails if that expands a weight."""

    def refuse(weights):
        raise AssertionError(f"it expands weights of {weights.shape}")

    monkeypatch.setattr(QuantizedArray, "dequantized", refuse)
    return graphsink.compile


def kinds(built):
    return " ".join(kernel["name"] for kernel in built.summary()["kernels"])


def check_packed(build, proto, feeds, size, tolerance=1e-4, **options):
    """`size` is that of the codes, in bytes."""
    built, expected = build(proto, **options), run_onnxruntime(proto, feeds)
    assert built.summary()["weight_bytes"] < 1.3 * size + 4096
    largest = max(np.abs(y).max() for y in expected.values())
    assert_close(built.run(feeds), expected, rtol=0, atol=tolerance * largest)
    return built


WEIGHTS = {
    "int8": (codes(SIDE, SIDE), (SIDE,), {"axis": 0}, SIDE**2),
    "int4": (codes(SIDE, SIDE, dtype="int4"), (SIDE, 4), {"block_size": 64}, SIDE**2 // 2),
}


def _body(nodes, inputs, outputs):
    untyped = (
        [helper.make_value_info(n, onnx.TypeProto()) for n in ns] for ns in (inputs, outputs)
    )
    return helper.make_graph(nodes, "body", *untyped)


TURNED = node("Transpose", "w", "turned")
BRANCHES = {
    "then_branch": _body([node("MatMul", "x turned", "a")], [], ["a"]),
    "else_branch": _body([node("Neg", "x", "b")], [], ["b"]),
}
READERS = {
    "matmul": [TURNED, node("MatMul", "x turned")],
    "gemm": [node("Gemm", "x w", transB=1)],
    "gather": [node("Gather", "w ids")],
    "if": [TURNED, node("If", "flag", **BRANCHES)],
    "scan": [
        node(
            "Scan",
            "x x",
            body=_body([node("Gemm", "old w row", "new", transB=1)], ["old", "row"], ["new"]),
            num_scan_inputs=1,
        )
    ],
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("kind", "dtype"), [("int8", np.float32), ("int4", np.float32), ("int4", np.float16)]
)
def test_dequantized_weights(build, reader, kind, dtype):
    numbers, shape, attributes, size = WEIGHTS[kind]
    nodes = [node("DequantizeLinear", "q s", "w", **attributes), *READERS[reader]]
    feeds = {"x": random(2, SIDE, dtype=dtype), "ids": np.int64([3, 200]), "flag": np.array(True)}
    proto = model(nodes, feeds, {"q": numbers, "s": scales(*shape, dtype=dtype)})
    check_packed(build, proto, feeds, size, 1e-4 if dtype == np.float32 else 2e-3)


THROUGH_BYTES = [node("QuantizeLinear", "x t z", "c"), node("DequantizeLinear", "c t z", "a")]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize(
    ("layer", "x", "shape", "axis"),
    [
        (node("Gemm", "a w", transB=1), (3, SIDE), (SIDE, SIDE), 0),
        (node("Conv", "a w"), (1, 64, 5, 5), (64, 64, 3, 3), 0),
        (node("ConvTranspose", "a w", strides=[2, 2]), (1, 64, 3, 3), (64, 32, 4, 4), 1),
        (node("ConvTranspose", "a w", strides=[2, 2]), (1, 64, 3, 3), (64, 64, 3, 3), 1),
    ],
)
def test_weights_of_training_with_quantisation_reach_integer_kernels(
    build, layer, x, shape, axis, dtype
):
    nodes = [
        *THROUGH_BYTES,
        node("QuantizeLinear", "floats s zeros", "q", axis=axis),
        node("DequantizeLinear", "q s zeros", "w", axis=axis),
        layer,
    ]
    steps = np.float32(2.0 ** -(5 + np.arange(shape[axis]) % 3))  # so that no quotient rounds
    weights = {"floats": random(*shape, dtype=dtype), "s": steps.astype(dtype), "t": dtype(1 / 32)}
    weights |= {"zeros": np.zeros(shape[axis], np.int8), "z": np.uint8(120)}
    feeds = {"x": random(*x, dtype=dtype)}
    tolerance = 1e-4 if dtype == np.float32 else 2e-3
    built = check_packed(build, model(nodes, feeds, weights), feeds, np.prod(shape), tolerance)
    assert "byteproduct" in kinds(built)


def test_a_large_weight_is_quantised_in_blocks_at_build_time(build, monkeypatch):
    monkeypatch.setattr("graphsink.ops.static.FREELY_FOLDED", 1000)
    monkeypatch.setattr("graphsink.ir.context.FREE_ELEMENTS", 1000)
    nodes = [
        node("QuantizeLinear", "floats s zeros", "q", axis=0, block_size=64),
        node("DequantizeLinear", "q s zeros", "w", axis=0, block_size=64),
        node("MatMul", "x w"),
    ]
    weights = {"floats": random(250, SIDE) / 16, "s": scales(4, SIDE)}
    weights["zeros"], feeds = codes(4, SIDE, dtype="int4"), {"x": random(2, 250)}
    check_packed(build, model(nodes, feeds, weights), feeds, SIDE**2 // 2)


def written_by_onnx_runtime(tool, tmp_path, nodes, feeds, weights):
    quantization = pytest.importorskip("onnxruntime.quantization")
    source, target = tmp_path / "float.onnx", tmp_path / "quantised.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(model(nodes, feeds, weights)), source)
    tool(quantization, source, target)
    return onnx.load(target)


def test_a_dynamically_quantised_lstm(build, tmp_path):
    def tool(quantization, source, target):
        quantization.quantize_dynamic(source, target, per_channel=True, reduce_range=True)

    nodes = [node("LSTM", "x w r", hidden_size=128, direction="bidirectional")]
    weights = {"w": random(2, 512, 64) / 8, "r": random(2, 512, 128) / 8}
    feeds = {"x": random(4, 1, 64)}
    proto = written_by_onnx_runtime(tool, tmp_path, nodes, feeds, weights)
    built = check_packed(build, proto, feeds, 2 * 512 * 192, 5e-3)
    assert kinds(built).count("byteproduct") == 4


def test_an_embedding_and_a_product_in_4_bits(build, tmp_path):
    def tool(quantization, source, target):
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        chosen = {"op_types_to_quantize": ("MatMul", "Gather"), "block_size": 64}
        quantizer = MatMulNBitsQuantizer(onnx.load(source), **chosen)
        quantizer.process()
        quantizer.model.save_model_to_file(str(target))

    nodes = [node("Gather", "table ids", "rows", name="a"), node("MatMul", "rows w", name="b")]
    weights = {"table": random(SIDE, SIDE, seed=0), "w": random(SIDE, SIDE)}
    feeds = {"ids": np.int64([[3, 200, 7]])}
    proto = written_by_onnx_runtime(tool, tmp_path, nodes, feeds, weights)
    check_packed(build, proto, feeds, SIDE**2)


def test_a_network_of_quantised_operators(build, tmp_path):
    feeds = {"x": random(4, 32, 6, 6)}

    def tool(quantization, source, target):
        class Reader(quantization.CalibrationDataReader):
            batches = iter([feeds])

            def get_next(self):
                return next(self.batches, None)

        form = {"activation_type": quantization.QuantType.QUInt8, "reduce_range": True}
        form["quant_format"] = quantization.QuantFormat.QOperator
        quantization.quantize_static(source, target, Reader(), **form)

    nodes = [
        node("Conv", "x w", "a", pads=[1] * 4),
        node("Sigmoid", "a", "b"),
        node("Mul", "a b", "c"),
        node("Add", "c x", "d"),
        node("LeakyRelu", "d", "e"),
        node("Concat", "e c", "f", axis=1),
        node("AveragePool", "f", "g", kernel_shape=[3, 3]),
        node("GlobalAveragePool", "g", "h"),
        node("Flatten", "h", "i"),
        node("Gemm", "i v bias", "j", transB=1),
        node("Softmax", "j"),
    ]
    weights = {"w": random(32, 32, 3, 3) / 8, "v": random(64, 64), "bias": random(64)}
    proto = written_by_onnx_runtime(tool, tmp_path, nodes, feeds, weights)
    assert sum(n.domain == "com.microsoft" for n in proto.graph.node) == 9
    check_packed(build, proto, feeds, 32 * 288 + 64 * 64, 2e-2)


@pytest.mark.parametrize("op_type", ["QuantizeLinear", "DequantizeLinear"])
@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize(
    ("scale", "zero", "attributes", "message"),
    [
        (scales(7), codes(7), {}, r"has shape \[7\], but must have \[8\]"),
        (scales(8), codes(7), {}, r"has shape \[7\], but must have \[8\]"),
        (scales(8), codes(1), {}, "the zero point has shape"),
        (scales(), codes(8), {}, "the zero point has shape"),
        (scales(4, 8), None, {}, r"has shape \[4, 8\], but must have \[8\]"),
        (scales(8), None, {"axis": 2}, "axis 2"),
        (scales(8), None, {"block_size": 4}, "for blocks of 4 has shape"),
        (scales(4, 2), None, {"block_size": 3}, "for blocks of 3 has shape"),
        (scales(1, 1), None, {"block_size": 4}, "for blocks of 4 has shape"),
        (scales(4, 2), None, {"block_size": -4}, "block_size must not be negative"),
        (codes(8), None, {}, "a scale must be floating-point"),
        (scales(8), scales(8), {}, "zero point.* must be"),
        (np.float32(np.nan), None, {}, "a scale must be finite"),
        (np.float16([1] * 7 + [np.inf]), None, {}, "a scale must be finite"),
    ],
)
def test_malformed_parameters_are_named(op_type, fed, scale, zero, attributes, message):
    x = {"x": random(4, 8) if op_type == "QuantizeLinear" else codes(4, 8)}
    weights = {"s": scale} | ({} if zero is None else {"z": zero})
    only = node(op_type, " ".join(["x", *weights]), name="n", **attributes)
    proto = model([only], x, weights) if fed else model([only], {}, x | weights)
    with pytest.raises(graphsink.ModelError, match=f"{op_type} 'n': .*{message}"):
        graphsink.compile(proto)


@pytest.mark.parametrize(
    ("op_type", "shape"), [("QLinearMatMul", (4, 4)), ("QLinearConv", (4, 4, 1, 1))]
)
@pytest.mark.parametrize("name", "stupqr")
@pytest.mark.parametrize("fault", ["length", "type"])
def test_malformed_parameters_of_products_are_named(op_type, shape, name, fault):
    weights = dict.fromkeys("stu", scales()) | dict.fromkeys("pqr", codes())
    wrong = np.repeat(weights[name], 3) if fault == "length" else codes(dtype=bool)
    only = node(op_type, "x s p w t q u r", name="n")
    proto = model([only], {"x": codes(*shape)}, weights | {"w": codes(*shape), name: wrong})
    with pytest.raises(graphsink.ModelError, match=f"{op_type} 'n': "):
        graphsink.compile(proto)


@pytest.mark.parametrize(("columns", "folds"), [(5, False), (2100, True)])
def test_weights_fill_their_words_without_folding(columns, folds):
    """Folding also leaves alone a large result that is larger than its input."""
    feeds, weights = {"x": codes(2, 1025, dtype="uint8")}, codes(1025, columns)
    proto = model([node("MatMulInteger", "x w")], feeds, {"w": weights})
    built = graphsink.compile(proto, oo_constant_folding=folds)
    assert_close(built.run(feeds), {"y": feeds["x"].astype(np.int32) @ weights})
