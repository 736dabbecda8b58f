"""Models past a stated limit are refused, and small files stay small."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import model, node

import graphsink
from graphsink.ir import context
from graphsink.prepare import guard

X = {"x": np.ones(1, np.float32)}


def calling(depth, times):
    """Each function calls the next one that many times."""
    proto = model([node("f0", "x", domain="own")], X)
    proto.opset_import.add(domain="own", version=1)
    for level in range(depth):
        callee = {"op_type": f"f{level + 1}", "domain": "own"}
        callee = callee if level < depth - 1 else {"op_type": "Neg"}
        body = [node(inputs=f"v{k}", outputs=f"v{k + 1}", **callee) for k in range(times)]
        ports = ["v0"], [f"v{times}"]
        proto.functions.append(
            helper.make_function("own", f"f{level}", *ports, body, proto.opset_import)
        )
    return proto


def sparse(size):
    proto = model([node("Add", "x s")], X)
    values, index = numpy_helper.from_array(X["x"], "s"), numpy_helper.from_array(np.array([0]))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, index, [size]))
    return proto


@pytest.mark.parametrize(
    ("proto", "message"),
    [
        (calling(40, 1), "nest more than 32 deep"),
        (calling(30, 2), "2147483647 nodes, its functions expanded; the limit is 200000"),
        (model([node("Neg", "x")], {"x": np.ones([1] * 17)}), "rank 17; the limit is 16"),
        (model([node("Reshape", "x s")], X, {"s": [1] * 33}), "'y': its result has rank 33"),
        (model([node("Expand", "x s")], X, {"s": [2**21] * 2}), "'y': .* 4398046511104 elements"),
        (sparse(2**30), "sparse tensor 's' would grow"),
    ],
    ids=["nesting", "nodes", "rank", "inner rank", "size", "sparse"],
)
def test_refusals(proto, message):
    with pytest.raises(graphsink.ModelError, match=message):
        graphsink.compile(proto)


def test_what_is_within_them_builds():
    assert graphsink.compile(calling(30, 1)).run(X)["y"] == -1
    assert graphsink.compile(sparse(3)).run(X)["y"].tolist() == [2, 1, 1]


def test_bodies_cannot_be_built_without_end(monkeypatch):
    monkeypatch.setattr(guard, "MOST_BUILDS", 100)
    with pytest.raises(graphsink.ModelError, match="over 100 nodes"):
        graphsink.compile(calling(7, 2))


def doubling():
    nodes = [node("Identity", "one", "c0")]
    for k in range(18):
        nodes += [
            node("Add", f"c{k} one", f"d{k}"),
            node("Concat", f"c{k} d{k}", f"c{k + 1}", axis=0),
        ]
    return [*nodes, node("Add", "c18 x")], np.float32([k.bit_count() + 2 for k in range(2**18)])


def fanning_out():
    nodes = [node("Range", "one end one", "c0"), node("Identity", "x", "s0")]
    for k in range(40):
        nodes += [node("Add", f"c{k} one", f"c{k + 1}"), node("Max", f"s{k} c{k}", f"s{k + 1}")]
    return [*nodes, node("Identity", "s40")], np.arange(40, 4136, dtype=np.float32)


@pytest.mark.parametrize("case", [doubling, fanning_out])
def test_folding_stops_at_its_budget_and_kernels_do_the_rest(monkeypatch, case):
    monkeypatch.setattr(context, "FREE_ELEMENTS", 30_000)
    monkeypatch.setattr("graphsink.ops.static.FREELY_FOLDED", 5000)
    nodes, expected = case()
    one = np.float32([1] if case is doubling else 1)
    built = graphsink.compile(model(nodes, X, {"one": one, "end": np.float32(4097)}))
    assert 0 < built.summary()["weight_bytes"] <= 4 * 30_000
    np.testing.assert_array_equal(built.run(X)["y"], expected)


def test_stored_weights_always_fold(monkeypatch, tmp_path):
    monkeypatch.setattr(context, "FREE_ELEMENTS", 0)
    nodes = [node("Cast", "w", "a", to=1), node("Sqrt", "a", "b"), node("Add", "b x")]
    nodes[1].name = "folded"
    onnx.save(model(nodes, X, {"w": np.arange(5000, dtype=np.int16)}), tmp_path / "m.onnx")
    assert [k["nodes"] for k in graphsink.compile(tmp_path / "m.onnx").summary()["kernels"]] == [
        ["y"]
    ]
