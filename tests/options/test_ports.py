"""input_fp16_nodes, out_nodes, output_type and op_name_map."""

import numpy as np
import onnx.parser
import pytest
from onnx import helper
from support import assert_close, model, node, random

import graphsink

X = random(2, 4)
NODES = [
    node("Relu", "x", "r", name="relu"),
    node("Split", "r", "left right", name="split", axis=1, num_outputs=2),
    node("Add", "left right", "y", name="add"),
    node("Neg", "y", "z", name="neg"),
]
MODEL = model(NODES, {"x": X}, outputs="y z")
R = np.maximum(X, 0)
Y = R[:, :2] + R[:, 2:]
STRANGE = node("Strange", "r", "s", name="strange", domain="com.example")


def run(proto=MODEL, x=X, **options):
    return graphsink.compile(proto, **options).run({"x": x})


def names_for_acl(**options):
    facts = graphsink.compile(MODEL, **options).summary()["facts"]
    return [value for key, value in facts.items() if key.startswith("output.")]


def refusal(proto=MODEL, **options):
    with pytest.raises(graphsink.Error) as caught:
        graphsink.compile(proto, **options)
    return caught.value


def test_an_input_can_take_float16():
    half = X.astype(np.float16)
    compiled = graphsink.compile(MODEL, input_fp16_nodes="x", out_nodes="relu:0")
    assert compiled.summary()["inputs"][0]["dtype"] == "float16"
    assert_close(compiled.run({"x": half}), {"relu:0": np.maximum(half, 0).astype("f")}, 0, 0)


@pytest.mark.parametrize(("name", "code"), [("nowhere", "E10016"), ("relu", "E10017")])
def test_only_inputs_can_take_float16(name, code):
    error = refusal(input_fp16_nodes=f"x;{name}")
    assert error.code == code and name in error.message and "'x'" in error.hint


def test_an_integer_input_cannot_take_float16():
    proto = model([node("Neg", "x")], {"x": np.arange(3)})
    assert "holds int64" in refusal(proto, input_fp16_nodes=["x"]).message


@pytest.mark.parametrize("items", ["split:1; relu : 0;", [("split", 1), "relu:0"]])
def test_inner_nodes_become_the_outputs(items):
    assert_close(run(out_nodes=items), {"split:1": R[:, 2:], "relu:0": R})


def test_outputs_can_be_chosen_by_tensor_name():
    assert_close(run(out_nodes="z;left"), {"z": -Y, "left": R[:, :2]})


def test_outputs_have_the_names_that_acl_reports():
    assert names_for_acl() == ["add:0:y", "neg:0:z"]
    assert names_for_acl(out_nodes="split:1") == ["split:1"]
    assert names_for_acl(out_nodes="z") == ["neg:0:z"]


@pytest.mark.parametrize("beyond", [STRANGE, node("MatMul", "r r", "s")], ids=["unknown", "misfit"])
def test_nodes_after_the_cut_do_not_stop_the_build(beyond):
    proto = model([NODES[0], beyond], {"x": X}, outputs="s")
    assert beyond.op_type in refusal(proto).message
    assert_close(run(proto, out_nodes="relu:0"), {"relu:0": R})


def test_an_unknown_node_matters_only_if_the_cut_needs_it():
    nodes = [NODES[0], STRANGE, *NODES[1:], node("Neg", "s", "t", name="last")]
    proto = model(nodes, {"x": X}, outputs="t z")
    assert_close(run(proto, out_nodes="add:0"), {"add:0": Y})
    assert "Strange 'strange'" in refusal(proto, out_nodes="last:0").message


@pytest.mark.parametrize(
    ("items", "code", "words"),
    [
        ("rellu:0", "E10016", "did you mean 'relu:0'"),
        ("relu", "E10016", "not in the model"),
        ("split:2", "E10001", "no output 2"),
        ("relu:0;z", "E10001", "cannot mix"),
    ],
)
def test_a_wrong_output_is_refused(items, code, words):
    error = refusal(out_nodes=items)
    assert error.code == code and words in str(error)


def test_a_node_inside_a_branch_cannot_be_an_output():
    proto = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 21]>
        g (bool c, float[2] x) => (float[2] y) {
            y = If (c) <then_branch = a () => (float[2] p) { p = Neg (x) },
                        else_branch = b () => (float[2] q) { q = Abs (x) }>
        }""")
    assert "inside the node 'y'" in refusal(proto, out_nodes="p:0").message


def test_two_nodes_of_one_name_are_ambiguous():
    nodes = [node("Neg", "x", "a", name="n"), node("Abs", "a", name="n")]
    assert "several nodes" in refusal(model(nodes, {"x": X}), out_nodes="n:0").message


@pytest.mark.parametrize(("given", "dtype"), [("FP16", "e"), ("DOUBLE", "d"), (np.float16, "e")])
def test_all_outputs_take_the_output_type(given, dtype):
    assert_close(run(output_type=given), {"y": Y.astype(dtype), "z": -Y.astype(dtype)}, 0, 0)


@pytest.mark.parametrize(("given", "low", "high"), [("UINT8", 0, 255), ("INT8", -128, 127)])
def test_integer_outputs_saturate(given, low, high):
    x = np.array([-np.inf, -300, -1.5, 0.9, 99.9, 256.2, 1e30, np.nan], np.float32)
    got = run(model([node("Identity", "x")], {"x": x}), x, output_type=given)["y"]
    assert got.dtype == given.lower()
    assert got.tolist() == [low, low, max(low, -1), 0, 99, high, high, 0]


def test_each_output_can_have_its_own_type():
    got = run(out_nodes="relu:0;add:0", output_type="add:0:FP16")
    assert_close(got, {"relu:0": R, "add:0": Y.astype(np.float16)}, 0, 0)
    assert "out_nodes" in refusal(output_type="add:0:FP16").hint
    assert "FP32" in refusal(output_type="FP8").message


@pytest.mark.parametrize("domain", ["", "com.example"])
def test_a_non_standard_operator_can_be_renamed(tmp_path, caplog, domain):
    proto = model([node("MyLeaky", "x", domain=domain, alpha=0.5)], {"x": X})
    proto.opset_import.append(helper.make_opsetid("com.example", 1))
    (file := tmp_path / "names").write_bytes(b"\xef\xbb\xbf\r\n MyLeaky : LeakyRelu \r\nGone:Abs")
    assert "not known" in refusal(proto).message
    assert_close(run(proto, op_name_map=file), {"y": np.where(X < 0, X / 2, X)})
    assert caplog.messages == ["op_name_map: no node is a 'Gone'"]
