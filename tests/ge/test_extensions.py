"""Users' own operators and rewrites."""

import numpy as np
import pytest
import support
from onnx import helper
from support import assert_close, node, random

import graphsink
from graphsink import ge, ops
from graphsink.ge import passes
from graphsink.ge.es import all as op

X = random(300, 40)
DECAY = """
for (i64 row = begin; row < end; row++) {
    f32 state = first[0];
    for (i64 i = row * n0; i < (row + 1) * n0; i++) out[i] = state = state * rate + p0[i];
}  // no final newline"""


def decay(x, *, rate=0.5):
    first, (rows, width) = ops.constant([1], x.dtype), x.shape
    return ge.call_c(DECAY, x.dtype, x.shape, tiles=rows, p0=x, n0=width, first=first, rate=rate)


def decayed(x, rate):
    y, state = np.empty_like(x), 1
    for i in range(x.shape[1]):
        y[:, i] = state = state * rate + x[:, i]
    return y


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"super_kernel_scopes": {"all": ["*"]}},
        {"jit_compile": 0},
        {"precision_mode": "force_fp16"},
    ],
)
def test_an_operator_in_c_between_built_in_ones(b, options):
    ge.register_op("Decay")(decay)
    x = op.Transpose(op.Tanh(b.create_input(0, name="x", shape=[-1, 40])), [1, 0])
    y = op.Add(op.Decay(op.Decay(x), rate=0.25), x, name="y")
    constant = op.Decay(b.create_const(X[:2]), name="constant")
    model = graphsink.compile(b.build_and_reset([y, constant]), threads=2, **options)
    for rows in (300, 7):
        x = np.tanh(X[:rows]).T
        expected = {"y": decayed(decayed(x, 0.5), 0.25) + x, "constant": decayed(X[:2], 0.5)}
        atol = 1e-2 if "precision_mode" in options else 1e-5
        assert_close(model.run({"x": X[:rows]}), expected, atol=atol)


def test_a_composite_fuses_like_a_built_in_operator(b):
    @ge.register_op("Halves", outputs="low high")
    def halves(x, *, at):
        return ops.minimum(x, at), ops.maximum(x, at)

    parts = op.Halves(b.create_input(0, name="x", shape=X.shape), at=0.5)
    model = graphsink.compile(b.build_and_reset([op.Sub(parts.high, parts.low, name="y")]))
    assert_close(model.run({"x": X}), {"y": np.abs(X - 0.5)})
    assert len(model.summary()["kernels"]) == 1


def onnx_model(kind, **attributes):
    proto = support.model([node(kind, "x", domain="com.example", **attributes)], {"x": X})
    proto.opset_import.append(helper.make_opsetid("com.example", 1))
    return proto


def test_an_onnx_domain_and_the_name_map(tmp_path):
    ge.register_op("Decay", domain="com.example")(decay)
    ge.register_op("Twice")(lambda x: x * 2)
    assert_close(
        graphsink.compile(onnx_model("Decay", rate=0.25)).run({"x": X}), {"y": decayed(X, 0.25)}
    )
    (names := tmp_path / "names.txt").write_text("Theirs:Twice\n")
    model = graphsink.compile(onnx_model("Theirs"), op_name_map=names)
    assert_close(model.run({"x": X}), {"y": X * 2})
    with pytest.raises(graphsink.UnsupportedError, match="'speed'"):
        graphsink.compile(onnx_model("Decay", speed=1))
    with pytest.raises(AttributeError, match="no operator 'Decay'"):
        op.Decay  # noqa: B018


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: None, "must give 1 tensors"),
        (lambda x: ge.call_c("", x.dtype, x.shape, out=x), "'out' cannot name"),
        (lambda x: ge.call_c("\nout[0] = y;", x.dtype, [1]), "custom operator:2.*identifier 'y'"),
    ],
)
def test_a_faulty_operator_is_reported(b, function, message):
    ge.register_op("Faulty")(function)
    with pytest.raises(graphsink.Error, match=message):
        graphsink.compile(b.build_and_reset([op.Faulty(b.create_input(0, shape=[2]))]))


def test_a_built_in_operator_cannot_be_replaced():
    for name in "Relu6", "Gemm":
        with pytest.raises(graphsink.ModelError, match="built-in"):
            ge.register_op(name)


@pytest.mark.parametrize("stage", list(ge.PassStage))
def test_a_rule_sees_the_graph_of_its_stage(b, stage):
    @ge.register_fusion_pass(stage)
    @ge.rule("gelu")
    def relu_for_gelu(node, x):
        return ops.maximum(x, 0)

    x = b.create_input(0, name="x", shape=X.shape)
    whole, spelled = op.Gelu(-x), x * 0.5 * (op.Erf(x * 0.5**0.5) + 1)
    graph = b.build_and_reset([whole, spelled])
    whole, spelled = graphsink.compile(graph).run({"x": X}).values()
    np.testing.assert_array_equal(whole, np.maximum(-X, 0))
    assert np.array_equal(spelled, np.maximum(X, 0)) == ("INFER_SHAPE" not in stage)
    passes.unregister_fusion_pass(relu_for_gelu)
    assert all(y.min() < 0 for y in graphsink.compile(graph).run({"x": X}).values())


def test_a_faulty_rule_is_reported(b):
    register = ge.register_fusion_pass("AFTER_INFER_SHAPE")
    with pytest.raises(graphsink.ModelError, match="can never match 'Relu'"):
        register(ge.rule("Relu")(lambda node, x: x))
    register(ge.rule(passes.Softmax)(lambda node, x: ops.reshape(x, [-1])))
    with pytest.raises(graphsink.ModelError, match="same type"):
        graphsink.compile(b.build_and_reset([op.Softmax(b.create_input(0, shape=[2, 2]))]))
