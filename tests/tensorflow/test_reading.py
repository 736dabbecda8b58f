"""Files, tensors, refusals, and the options that name nodes."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_close, random
from tensorboard.compat.proto import attr_value_pb2, types_pb2

import graphsink
from graphsink.frontends.dataflow.registry import OPERATORS

X = random(2, 3)
PAGE = Path(__file__).parents[2] / "docs" / "tensorflow.md"


def listed(dtype, size, **numbers):
    shape = {"dim": [{"size": size}]}
    return attr_value_pb2.AttrValue(tensor={"dtype": dtype, "tensor_shape": shape, **numbers})


def test_a_tensor_repeats_its_last_listed_number(g):
    for value, expected in [
        (listed(types_pb2.DT_FLOAT, 4, float_val=[1, 2]), np.float32([1, 2, 2, 2])),
        (listed(types_pb2.DT_HALF, 2, half_val=[0xBC00]), np.float16([-1, -1])),
        (listed(types_pb2.DT_INT8, 2, int_val=[-3, 4]), np.int8([-3, 4])),
        (listed(types_pb2.DT_UINT64, 2, uint64_val=[2**64 - 1, 1]), np.uint64([2**64 - 1, 1])),
        (listed(types_pb2.DT_BOOL, 2), np.zeros(2, bool)),
    ]:
        g.expect(g.Const(value=value), expected)
    assert_close(g.compile().run({}), g.expected)


def test_all_unsupported_nodes_are_listed_at_once(g):
    body = g.function("body", "a")
    body.returning(body.Cholesky("a", name="inner"))
    first = g.Betainc(g.input("x", X), name="first")
    g.Relu(g.PartitionedCall(first, f=body, name="call"), name="second", leak=0.5)
    g.Transpose("x", g.input("perm", np.int32([1, 0])), name="third")
    g.Cast("x", DstT=attr_value_pb2.AttrValue(type=types_pb2.DT_STRING), name="fourth")
    with pytest.raises(graphsink.UnsupportedError) as raised:
        g.compile()
    assert raised.value.code == "E13010"
    assert raised.value.message.splitlines() == [
        "5 nodes cannot be compiled:",
        "  Betainc 'first': this operator is not supported",
        "  Relu 'second': the attribute 'leak' is not supported",
        "  Transpose 'third': the permutation must be known at build time",
        "  Cast 'fourth': the type DT_STRING is not supported",
        "  Cholesky 'call/inner': this operator is not supported",
    ]


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda g: g.Relu("nothing", name="y"), "'y' reads 'nothing', which is no node"),
        (lambda g: g.Relu(g.Add("x", "y"), name="y"), "cycle"),
        (lambda g: g.Relu("x", name="x"), "two nodes are named 'x'"),
        (lambda g: g.Relu("x:one"), "names no output"),
        (lambda g: g.Relu("x:1"), "'x' has no output 1"),
        (lambda g: g.Relu("x", T=np.int32), "'T' is int32"),
        (lambda g: g.Relu("x", "x"), "do not fit"),
        (lambda g: g.MatMul("x", "x", name="y"), "MatMul 'y': cannot multiply"),
        (lambda g: g.BiasAdd("x", X[0], data_format="CHWN"), "data_format"),
        (lambda g: g.Neg(g.VarHandleOp()), "freeze"),
        (lambda g: g.Enter("x", frame_name="f"), "the loop 'f' lacks a part"),
        (lambda g: g.Const(value=listed(1, 1, float_val=[1, 2])), "2 numbers do not make"),
        (lambda g: g.Neg(g.Const(value=3)), "must be a tensor"),
        (lambda g: g.GatherNd("x", g.input("i", np.int32([0]), (-1,))), "length of an index"),
        (lambda g: g.NoOp(), "no output"),
    ],
)
def test_a_broken_graph_is_refused(g, add, message):
    g.input("x", X)
    add(g)
    with pytest.raises(graphsink.ModelError, match=message):
        g.compile()


@pytest.mark.parametrize("keep", [0, 40])
def test_a_truncated_file_is_refused(g, keep):
    g.Relu(g.input("x", X))
    (path := g.save()).write_bytes(path.read_bytes()[:keep])
    with pytest.raises(graphsink.ModelError, match="not a whole GraphDef"):
        graphsink.compile(path)


@pytest.mark.parametrize("producer", [0, 1, 21, 22])
def test_an_empty_shape_is_unknown_up_to_version_21(g, producer):
    g.proto.versions.producer = producer
    g.Neg(g.input("x", np.float32(2)), name="y")
    if producer <= 21:
        assert_close(g.compile(input_shape="x:2,3").run({"x": X}), {"y": -X})
        with pytest.raises(graphsink.OptionError, match='"x:" for a scalar'):
            g.compile()
    model = g.compile(input_shape="x:" if producer <= 21 else None)
    assert_close(model.run(g.feeds), {"y": np.array(-2, np.float32)})


def test_a_frozen_graph_may_have_the_name_of_a_saved_model(g, tmp_path):
    g.expect(g.Neg(g.input("x", X)), -X)
    path = g.save().rename(tmp_path / "saved_model.pb")
    assert_close(graphsink.compile(path).run(g.feeds), g.expected)


def test_options_go_by_node_name(g, tmp_path):
    g.input("scope/x", X, (-1, 3))
    g.Placeholder(name="unused_control_flow_input", dtype=np.int32)
    g.Betainc("scope/x")
    g.Betainc(g.Split(0, g.MyNeg("scope/x"), num_split=2, name="halves"))
    (names := tmp_path / "names.txt").write_text("MyNeg:Neg\n")
    model = g.compile(input_shape="scope/x:2,3", out_nodes="halves:1", op_name_map=names)
    assert_close(model.run(g.feeds), {"halves:1": -X[1:]})


@pytest.mark.parametrize(
    ("dtype", "mode"), [(np.float32, "force_fp16"), (np.float16, "force_fp32")]
)
def test_precision_modes_keep_the_declared_types(g, dtype, mode):
    x = X.astype(dtype)
    product = g.MatMul(g.input("x", x), x, transpose_b=True, T=dtype)
    g.expect(g.Softmax(product, T=dtype), (e := np.exp(x @ x.T)) / e.sum(1, keepdims=True))
    assert_close(g.compile(precision_mode=mode).run(g.feeds), g.expected, rtol=1e-2, atol=1e-3)


def test_the_guide_lists_every_operator():
    table = PAGE.read_text().partition("## Operators")[2]
    rows = re.findall(r"^\| [^|]+ \| ([^|]+) \|$", table, re.MULTILINE)[1:]
    assert sorted(", ".join(rows).split(", ")) == sorted(OPERATORS)


def test_the_guide_runs(tmp_path):
    examples = re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    runnable = [code for code in examples if "import tensorflow" not in code]
    assert len(runnable) == len(examples) - 1 > 0
    subprocess.run([sys.executable, "-c", "\n".join(runnable)], cwd=tmp_path, check=True)
