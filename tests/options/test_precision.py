"""The precision modes, the files that refine them, and the faster functions."""

import json
import math

import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto
from support import model, node, random, run_onnxruntime

import graphsink
from graphsink import prepare
from graphsink.options import Options
from graphsink.prepare.placement.names import types_of

FP16 = {"precision_mode": "force_fp16"}
MIXED = {"precision_mode": "allow_mix_precision"}
FEEDS = {"x": random(3, 64)}
WEIGHTS = {"v": random(64, 256) / 8, "w": random(256, 64) / 16}
LAYERS = [
    node("MatMul", "x v", "a", name="fc1"),
    node("Relu", "a", "b", name="relu"),
    node("Exp", "b", "c", name="exp"),
    node("Neg", "c", "d", name="neg"),
    node("Gemm", "d w", name="fc2"),
]
NET = model(LAYERS, FEEDS, WEIGHTS, shapes={"x": ("n", 64)})
ALL = "fc1 relu exp neg fc2"


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / f"side{len(list(tmp_path.iterdir()))}"
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


def halves(proto=NET, **options):
    marks = prepare.read(proto, Options.parse(options)).marks
    return " ".join(name for name in marks if marks[name].half)


def run(proto, feeds, **options):
    return graphsink.compile(proto, **options).run(feeds)["y"]


def error(got, want):
    return np.linalg.norm(got - want.astype(np.float64)) / np.linalg.norm(want)


def test_float16_halves_the_weights_at_a_small_error():
    exact, half = graphsink.compile(NET), graphsink.compile(NET, **FP16)
    assert half.summary()["weight_bytes"] * 2 == exact.summary()["weight_bytes"]
    assert {kernel["dtype"] for kernel in half.summary()["kernels"]} == {"float16"}
    for rows in 1, 37:
        want = run_onnxruntime(NET, feeds := {"x": random(rows, 64)})["y"]
        assert error(exact.run(feeds)["y"], want) < 1e-6
        assert (got := half.run(feeds)["y"]).dtype == np.float32
        assert 1e-5 < error(got, want) < 2e-3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ""),
        (FP16, ALL),
        ({"precision_mode": "force_fp32"}, ""),
        ({"precision_mode": "allow_fp32_to_fp16"}, ""),
        ({"precision_mode": "must_keep_origin_dtype"}, ""),
        (MIXED, "fc1 relu fc2"),
        ({"precision_mode_v2": "fp16"}, ALL),
        ({"precision_mode_v2": "mixed_float16"}, "fc1 relu fc2"),
        ({"precision_mode_v2": "mixed_bfloat16"}, "fc1 relu fc2"),
        ({"precision_mode": "allow_mix_precision_bf16"}, "fc1 relu fc2"),
        ({"precision_mode": "allow_fp32_to_bf16"}, ""),
        ({"precision_mode_v2": "origin"}, ""),
    ],
)
def test_each_mode_picks_its_nodes(options, expected):
    assert halves(**options) == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"precision_mode_v2": "mixed_hif8"}, "no hifloat8"),
        (FP16 | {"precision_mode_v2": "fp16"}, "exclude one another"),
        (FP16 | {"modify_mixlist": "lists.json"}, "needs precision_mode"),
        ({"optypelist_for_implmode": "Gelu"}, "needs op_select_implmode"),
    ],
)
def test_contradictions_are_refused(options, words):
    with pytest.raises(graphsink.Error, match=words):
        Options.parse(options)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({"black-list": {"to-add": ["Relu"]}}, "fc1 fc2"),
        ({"black-list": {"to-add": ["Gemm"]}}, "fc1 relu"),
        ({"black-list": {"to-remove": ["Exp"]}}, ALL),
        ({"white-list": {"to-remove": ["Exp"]}}, "fc1 relu fc2"),
        ({"white-list": {"to-add": ["Neg"]}}, "fc1 relu neg fc2"),
        ({"white-list": {"to-remove": ["MatMulV2"]}}, ""),
        ({"gray-list": {"to-add": ["Exp"]}}, ALL),
    ],
)
def test_the_lists_can_be_edited(file, edits, expected):
    assert halves(modify_mixlist=file(edits), **MIXED) == expected


def test_name_beats_type_which_beats_keep_dtype_and_the_mode(file):
    kept = file("fc1\nOpType::Relu\nOpType::Neg")
    assert halves(keep_dtype=kept, **FP16) == "exp fc2"
    custom = file("fc2::InputDtype:float32,float32\nOpType::MatMulV2:InputDtype:float16")
    assert halves(keep_dtype=kept, customize_dtypes=custom, **FP16) == "fc1 exp"
    assert halves(customize_dtypes=custom) == "fc1"


@pytest.mark.parametrize(
    ("dtypes", "formula"),
    [
        ("float16,float32,OutputDtype:float32", lambda x: x.astype("e").astype("f") * x),
        ("float32,float32,OutputDtype:float16", lambda x: (x * x).astype("e")),
    ],
)
def test_ports_can_differ_in_dtype(file, dtypes, formula):
    proto = model([node("Mul", "x x", name="m")], FEEDS)
    got = run(proto, FEEDS, customize_dtypes=file(f"m:InputDtype:{dtypes}"))
    np.testing.assert_array_equal(got, formula(FEEDS["x"]))


@pytest.mark.parametrize(
    ("line", "words"),
    [("sum::InputDtype:float16", "no engine takes it"), ("sum::InputDtype:int8", "holds float32")],
)
def test_a_dtype_without_a_kernel_fails_the_build(file, line, words):
    proto = model([node("CumSum", "x axis", name="sum")], FEEDS, {"axis": 1})
    with pytest.raises(graphsink.Error, match=f"CumSum 'sum'.*{words}"):
        halves(proto, customize_dtypes=file(line))


def test_entries_that_match_nothing_are_warnings(file, caplog):
    assert halves(keep_dtype=file("fc9\nOpType::Conv2D\nOpType::Exp"), **FP16) == "fc1 relu neg fc2"
    assert caplog.messages == [
        "keep_dtype: no node is named 'fc9'",
        "keep_dtype: no node is a 'Conv2D'",
    ]


@pytest.mark.parametrize(
    ("framework", "type_", "ascend"),
    [
        ("onnx", "LayerNormalization", "LayerNorm"),
        ("tensorflow", "Mean", "ReduceMean"),
        ("tensorflow", "FusedBatchNormV3", "BatchNorm"),
        ("torch", "aten.addmm.default", "MatMul"),
        ("torch", "aten._log_softmax.default", "LogSoftmax"),
        ("ge", "ConcatV2D", "Concat"),
    ],
)
def test_types_have_their_ascend_names(framework, type_, ascend):
    assert ascend in types_of(framework, type_)


def test_keep_dtype_rescues_an_overflow(file):
    nodes = [node("MatMul", "x w", "big", name="up"), node("MatMul", "big v", name="down")]
    feeds = {"x": np.full((2, 32), 100, "f")}
    proto = model(
        nodes, feeds, {"w": np.full((32, 32), 100, "f"), "v": np.full((32, 32), 2**-10, "f")}
    )
    assert np.isposinf(run(proto, feeds, **FP16)).all()
    assert (run(proto, feeds, keep_dtype=file("up"), **FP16) == 10000).all()


@pytest.mark.parametrize("shown", ["y", "y bias masked"])
def test_masks_saturate(shown):
    nodes = [
        node("Cast", "mask", "m", to=TensorProto.FLOAT),
        node("Sub", "one m", "hidden"),
        node("Mul", "hidden lowest", "bias"),
        node("Add", "x bias", "masked"),
        node("Softmax", "masked"),
    ]
    feeds = {"x": random(2, 20), "mask": np.array([[1] * 7 + [0] * 13, [0] * 20])}
    weights = {"one": np.float32(1), "lowest": np.finfo("f").min}
    proto = model(nodes, feeds, weights, shown)
    got = run(proto, feeds, **FP16)
    assert error(got[0], run_onnxruntime(proto, feeds)["y"][0]) < 2e-3
    assert got[1].sum() == pytest.approx(1, abs=2e-3)  # a row with no key is not NaN


def test_arithmetic_on_shapes_stays_exact():
    proto = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        g (float[n] x) => (float[1] y, float[n] z) <float half = {0.5}> {
            shape = Shape (x)
            n = Cast <to = 1> (shape)
            y = Mul (n, half)
            z = Mul (x, half)
        }""")
    assert halves(proto, **FP16) == "z"
    assert run(proto, {"x": np.zeros(70001, "f")}, **FP16) == 35000.5


def test_integer_features_become_data_at_the_first_layer():
    nodes = [node("Cast", "ids", "x", name="cast", to=TensorProto.FLOAT), *LAYERS]
    assert halves(model(nodes, {"ids": np.ones((3, 64), int)}, WEIGHTS), **FP16) == ALL


def test_operators_that_count_in_float32_keep_it():
    feeds = {"x": np.arange(3000, dtype="f").reshape(1, 1, -1)}
    resize = node("Resize", "x _ scales", "wide", mode="linear")
    weights = {"scales": np.array([1, 1, 1.7], "f"), "axis": 2}
    proto = model([resize, node("CumSum", "wide axis")], feeds, weights)
    np.testing.assert_array_equal(run(proto, feeds, **FP16), run(proto, feeds))


def test_loops_and_branches_run_in_float16(file):
    proto = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        g (float[3, 16] x, float[16, 16] w, int64 turns) => (float[3, 16] y) <int64 one = {1}> {
            y = Loop (turns, , x) <body = b (int64 i, bool go, float[3, 16] h) => (bool go, next) {
                p = MatMul (h, w)
                early = Less (i, one)
                next = If (early) <then_branch = t () => (a) { a = Tanh (p) },
                                   else_branch = e () => (s) { s = Sigmoid (p) }>
            }>
        }""")
    feeds = {"x": random(3, 16), "w": random(16, 16) / 4, "turns": np.array(3)}
    want = np.tanh(feeds["x"] @ feeds["w"])
    for _ in range(2):
        want = 1 / (1 + np.exp(-want @ feeds["w"]))
    assert 1e-5 < error(run(proto, feeds, **FP16), want) < 2e-3
    assert halves(proto, keep_dtype=file("y"), **FP16) == ""


def test_a_float16_model_keeps_its_weights_in_16_bits():
    feeds = {"x": FEEDS["x"].astype("e")}
    proto = model(LAYERS, feeds, {name: w.astype("e") for name, w in WEIGHTS.items()})
    compiled = graphsink.compile(proto)
    assert compiled.summary()["weight_bytes"] == sum(w.size * 2 for w in WEIGHTS.values())
    assert error(compiled.run(feeds)["y"], run_onnxruntime(NET, FEEDS)["y"]) < 3e-3


def test_force_fp32_hands_on_float32_in_a_float16_model(file):
    nodes = [node("Mul", "x x", "a"), node("Transpose", "a", "b"), node("Sqrt", "b")]
    feeds = {"x": np.array([[300, 1e-5], [3, 2047]], "e")}
    proto = model(nodes, feeds)
    assert run(proto, feeds).tolist() == [[math.inf, 3], [0, math.inf]]
    got = run(proto, feeds, precision_mode="force_fp32")
    assert got.dtype == np.float16 and got.tolist() == feeds["x"].T.tolist()
    assert run(proto, feeds, precision_mode="force_fp32", keep_dtype=file("b"))[0, 0] == math.inf


def test_force_fp32_leaves_the_bits_of_float16_alone():
    feeds = {"x": random(5, dtype=np.float16)}
    proto = model([node("BitCast", "x", to=TensorProto.INT16)], feeds, opset=26)
    assert run(proto, feeds, precision_mode="force_fp32").tobytes() == feeds["x"].tobytes()


FUNCTIONS = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["" : 21]>
    g (float[7, 400] x) => (gelu, tanh, sigmoid, exp, erf, spelled, curved)
    <float half = {0.5}, float one = {1}, float root = {1.4142135}> {
        a, b, c, d, e, f, g = Split <num_outputs = 7> (x)
        gelu = Gelu (a)
        tanh = Tanh (b)
        sigmoid = Sigmoid (c)
        exp = Exp (d)
        erf = Erf (e)
        f1 = Div (f, root)  f2 = Erf (f1)  f3 = Add (f2, one)  f4 = Mul (f, f3)
        spelled = Mul (f4, half)
        g1 = Mul (g, root)  g2 = Tanh (g1)  g3 = Add (g2, one)  g4 = Mul (g, g3)
        curved = Mul (g4, half)
    }""")
FAST = {"op_select_implmode": "high_performance"}


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({}, "", ""),
        ({"op_select_implmode": "high_precision"}, "", ""),
        (FAST, "", "gelu tanh sigmoid exp erf spelled curved"),
        (FAST | {"optypelist_for_implmode": "Sigmoid,Exp"}, "", "sigmoid exp"),
        ({}, "Gelu=high_performance", "gelu spelled curved"),
        ({}, "Tanh=high_performance\nGelu=high_precision", "tanh"),
        (FAST, "[ByNodeName]\nspelled/Gelu=high_performance", "spelled"),
        ({}, "Gelu=high_performance\n[ByNodeName]\nspelled=high_precision", "gelu curved"),
    ],
)
def test_faster_functions_are_used_where_asked_for(file, options, text, expected):
    feeds = {"x": np.tile(np.linspace(-5, 5, 400, dtype="f"), (7, 1))}
    compiled = graphsink.compile(FUNCTIONS, op_precision_mode=text and file(text), **options)
    got, want = compiled.run(feeds), run_onnxruntime(FUNCTIONS, feeds)
    errors = {k: np.max(np.abs(got[k] - want[k]) / np.maximum(1, np.abs(want[k]))) for k in got}
    assert max(errors.values()) < 1.2e-4
    assert " ".join(name for name in errors if errors[name] > 3e-6) == expected
