import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import ModelError


def test_matmul_broadcasts_open_and_empty_dims():
    def feeds(n, k):
        return {"a": random(n, 1, 3, k), "b": random(2, k, 5), "v": random(k)}

    nodes = [node("MatMul", "a b"), node("MatMul", "a v", "z"), node("MatMul", "v b", "u")]
    shapes = {"a": ["n", 1, 3, "k"], "b": [2, "k", 5], "v": ["k"]}
    proto = model(nodes, feeds(2, 4), outputs="y z u", shapes=shapes)
    for given in feeds(2, 4), feeds(1, 0), feeds(0, 3):
        a, b, v = given.values()
        assert_close(run_compiled(proto, given), {"y": a @ b, "z": a @ v, "u": v @ b})


@pytest.mark.parametrize("opset", [7, 13])
def test_gemm_factors_transposes_and_biases(opset):
    feeds = [{"a": random(4, m), "column": random(m, 1)} for m in (3, 1)]
    nodes = [
        node("Gemm", "a b row", "y", transA=1, transB=1, alpha=0.5, beta=-2.0),
        node("Gemm", "a b column", "z", transA=1, transB=1),
        node("Gemm", "a b nan", "u", transA=1, transB=1, beta=0.0),
    ]
    weights = {"b": random(5, 4), "row": random(5), "nan": np.float32("nan")}
    shapes = {"a": [4, "m"], "column": ["m", 1]}
    check(model(nodes, feeds[0], weights, "y z u", opset=opset, shapes=shapes), *feeds)


def test_integer_gemm_keeps_every_bit():
    feeds = {"a": np.array([[2**55 + 1, 3]]), "b": np.array([[1], [2]]), "c": np.array([7])}
    proto = model([node("Gemm", "a b c", alpha=3.0, beta=-1.0)], feeds)
    assert_close(run_compiled(proto, feeds), {"y": 3 * feeds["a"] @ feeds["b"] - 7})


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ij,kl,jk->li", [(2, 3), (4, 5), (3, 4)]),
        ("...ij,...jk", [(2, 1, 3, 4), (1, 5, 4, 2)]),
        ("iji,jk->ki", [(3, 2, 3), (2, 4)]),
        ("iii", [(3, 3, 3)]),
        ("b a, B", [(2, 3), (4,)]),
        ("ij,ij,->i", [(2, 3), (2, 1), ()]),
        ("i...j,k->...", [(2, 3, 4), (5,)]),
        ("ij,jk", [(2, 0), (0, 3)]),
    ],
)
def test_einsum(equation, shapes):
    feeds = {f"x{i}": random(*shape) for i, shape in enumerate(shapes)}
    opened = {name: [f"d{n}" if n > 1 else n for n in x.shape] for name, x in feeds.items()}
    proto = model([node("Einsum", " ".join(feeds), equation=equation)], feeds, shapes=opened)
    expected = np.asarray(np.einsum(equation, *feeds.values()))
    assert_close(run_compiled(proto, feeds), {"y": expected})


@pytest.mark.parametrize("equation", ["ij,jk", "ijk", "i", "ij->k", "ij->ii", "i1", "i..j"])
def test_bad_einsum_equations(equation):
    feeds = {"x": random(2, 2)}
    with pytest.raises(ModelError, match=r"equation for|does not fit rank|repeats a label"):
        run_compiled(model([node("Einsum", "x", equation=equation)], feeds), feeds)


def test_det_pivots_and_meets_singular_matrices():
    special = [np.eye(3)[[1, 0, 2]], np.eye(3)[[1, 2, 0]], np.zeros((3, 3)), np.ones((3, 3))]
    proto = model([node("Det", "x")], {"x": random(1, 1, 1)}, shapes={"x": ["b", "n", "n"]})
    for x in np.array(special, np.float32), random(3, 7, 7), random(2, 1, 1), random(2, 0, 0):
        assert_close(run_compiled(proto, {"x": x}), {"y": np.linalg.det(x)})
    x = random(1, 3, 3)
    x[0, 2, 1] = np.nan
    assert np.isnan(run_compiled(proto, {"x": x})["y"]).all()


def test_grouped_matmul_with_open_tokens():
    w, b = random(3, 5, 4), random(3, 5)
    feeds = {"x": random(2, 4), "g": np.array([[2, 0], [1, 1]])}
    nodes = [node("GroupedMatMul", "x w g b", transB=1)]
    proto = model(nodes, feeds, {"w": w, "b": b}, opset=29, shapes={"x": ["m", 4], "g": ["m", 2]})
    for tokens in 2, 0:
        x, g = feeds["x"][:tokens], feeds["g"][:tokens]
        expected = np.einsum("mk,msnk->msn", x, w[g]) + b[g]
        assert_close(run_compiled(proto, {"x": x, "g": g}), {"y": expected})
