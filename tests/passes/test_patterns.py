"""Layer normalisation, GELU and attention, as exporters spell them."""

import math

import numpy as np
import pytest
from passes.graphs import optimized
from support import random

NUMBERS = {"half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "zero": 0.0, "eps": 1e-5}
NUMBERS |= {"root": math.sqrt(2), "inverse": math.sqrt(0.5), "rough": 1.41, "scale": 0.35}

LAYER_NORM = """
    mean = ReduceMean<axes=[-1]>(x) offset = Sub(x, mean) square = Pow(offset, two)
    variance = ReduceMean<axes=[-1]>(square) shifted = Add(variance, eps) deviation = Sqrt(shifted)
    y = Div(offset, deviation)
"""


@pytest.mark.parametrize(
    ("old", "new", "count"),
    [
        ("", "", 1),
        ("Pow(offset, two)", "Mul(offset, offset)", 1),
        ("Add(variance, eps)", "Add(eps, variance)", 1),
        ("y = Div(offset, deviation)", "r = Reciprocal(deviation) y = Mul(r, offset)", 1),
        ("square = Pow(offset,", "again = Sub(x, mean) square = Pow(again,", 1),
        ("[-1]", "[0, 2]", 1),
        ("[-1]>(square)", "[1]>(square)", 0),
        ("[-1]>(x)", "[-1]>(other)", 0),
        ("[-1]>", "[-1], keepdims=0>", 0),
        ("ReduceMean<axes=[-1]>(square)", "ReduceSum<axes=[-1]>(square)", 0),
        ("Sub(x, mean)", "Sub(mean, x)", 0),
        ("Div(offset,", "Div(x,", 0),
        ("Pow(offset,", "Pow(x,", 0),
    ],
)
def test_layer_norm(old, new, count):
    feeds = {"x": random(4, 4, 4), "other": random(4, 4, 4, seed=1)}
    assert optimized(LAYER_NORM.replace(old, new), feeds, NUMBERS, opset=11)["Normalize"] == count


def test_layer_norm_as_one_operator():
    left = optimized(
        "y = LayerNormalization(x, g, b)", {"x": random(2, 8)}, {"g": random(8), "b": random(8)}
    )
    assert left == {"Normalize": 1, "mul": 1, "add": 1}


@pytest.mark.parametrize(
    "product",
    [
        "a = Mul(x, gate) y = Mul(a, half)",
        "a = Mul(half, gate) y = Mul(x, a)",
        "a = Mul(x, half) y = Mul(a, gate)",
    ],
)
@pytest.mark.parametrize(
    ("argument", "count"),
    [("Div(x, root)", 1), ("Mul(inverse, x)", 1), ("Div(x, rough)", 0), ("Div(other, root)", 0)],
)
def test_gelu(argument, count, product):
    text = f"u = {argument} e = Erf(u) gate = Add(e, one) {product}"
    assert optimized(text, {"x": random(9), "other": random(9, seed=1)}, NUMBERS)["gelu"] == count


def test_gelu_by_tanh_becomes_a_sigmoid():
    text = """
        h = Mul(x, half) cube = Pow(x, three) c = Mul(cube, small) s = Add(x, c) u = Mul(s, factor)
        t = Tanh(u) gate = Add(t, one) y = Mul(h, gate)
    """
    left = optimized(text, {"x": random(30) * 3}, NUMBERS | {"small": 0.044715, "factor": 0.797885})
    assert (left["sigmoid"], left["tanh"]) == (1, 0)


SCORES = "kt = Transpose<perm=[0,1,3,2]>(k) s = MatMul(q, kt)"
MIX = "p = Softmax(l) y = MatMul(p, v)"
ATTENTION = {
    "divided": f"{SCORES} d = Div(s, three) l = Add(d, mask) {MIX}",
    "selected": f"{SCORES} l = Where(visible, s, lowest) {MIX}",
    "capped": f"{SCORES} t = Tanh(s) l = Mul(t, three) {MIX}",
    "scaled_operands_and_nan_guard": """
        kt = Transpose<perm=[0,1,3,2]>(k) a = Mul(q, scale) b = Mul(kt, scale) s = MatMul(a, b)
        l = Add(s, mask) p = Softmax(l) nan = IsNaN(p) g = Where(nan, zero, p) y = MatMul(g, v)
    """,
    "heads_merged_into_the_batch": """
        a = Reshape(q, merged) b = Reshape(k, merged) c = Reshape(v, merged)
        kt = Transpose<perm=[0,2,1]>(b) s = MatMul(a, kt) h = Reshape(s, split) m = Add(h, mask)
        l = Reshape(m, merged) p = Softmax(l) y = MatMul(p, c)
    """,
    "one_operator": "y = Attention<is_causal=1>(q, k, v)",
}


def optimized_attention(text, outputs="y", **keywords):
    feeds = {name: random(2, 3, 5, 5, seed=seed) for seed, name in enumerate("qkv")}
    feeds |= {"mask": random(2, 1, 1, 5), "visible": random(5, 5) > 0}
    weights = {"merged": np.array([6, 5, 5]), "split": np.array([2, 3, 5, 5]), "lowest": -1e30}
    weights |= {"divisor": np.int32(2)}
    return optimized(text, feeds, NUMBERS | weights, outputs, opset=23, **keywords)


@pytest.mark.parametrize("spelling", ATTENTION)
def test_attention(spelling):
    left = optimized_attention(ATTENTION[spelling])
    assert (left["Attention"], left["MatMul"], left["Softmax"]) == (1, 0, 0)


def test_attention_with_open_dims():
    shapes = dict.fromkeys("qkv", ("b", 3, "s", 5)) | {"mask": ("b", 1, 1, "s")}
    assert optimized_attention(ATTENTION["divided"], shapes=shapes)["Attention"] == 1


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        (f"{SCORES} p = Softmax<axis=2>(s) y = MatMul(p, v)", "y"),
        (f"{SCORES} p = Softmax(s) y = MatMul(v, p)", "y"),
        (f"{SCORES} l = Transpose<perm=[0,1,3,2]>(s) {MIX}", "y"),
        (f"{SCORES} p = Softmax(s) y = MatMul(p, v)", "y p"),
    ],
    ids=["over_queries", "weights_on_the_right", "transposed_scores", "weights_are_an_output"],
)
def test_what_only_looks_like_attention(text, outputs):
    assert optimized_attention(text, outputs)["Attention"] == 0


def test_an_integer_division_of_the_scores_is_no_scale():
    text = f"{SCORES} i = Cast<to=6>(s) h = Div(i, divisor) l = Cast<to=1>(h) {MIX}"
    assert optimized_attention(text)["div"] == 1
