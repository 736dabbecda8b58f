"""Folding, common subexpressions and the exact clean-ups."""

import numpy as np
import pytest
from onnx import helper
from passes.graphs import optimized
from support import random

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SPECIAL = {"x": np.float32([0, -0.0, 1, -2.5, 1e-40, 3e38, 70000.7, np.inf, -np.inf, np.nan])}


def test_constants_fold_and_dead_code_goes():
    text = "a = Exp(w) b = Transpose(a) dead = Sin(x) y = Add(x, b)"
    assert optimized(text, {"x": random(3, 2)}, {"w": random(2, 3)}) == {"add": 1}


def test_a_large_broadcast_is_not_folded():
    weights = {"w": random(1, 1500), "s": np.array([1500, 1500])}
    assert optimized("y = Expand(w, s)", {}, weights) == {"Broadcast": 1}


def test_equal_nodes_merge():
    text = "a = Mul(x, v) b = Mul(x, w) c = Sin(a) d = Sin(b) y = Add(c, d)"
    assert optimized(text, SPECIAL, {"v": 3.0, "w": 3.0}) == {"mul": 1, "sin": 1, "add": 1}


def test_the_two_zeros_do_not_merge():
    text, weights = "y = Mul(x, v) z = Mul(x, w)", {"v": 0.0, "w": -0.0}
    assert optimized(text, SPECIAL, weights, "y z", exact=True) == {"mul": 2}


@pytest.mark.parametrize(
    ("call", "number", "left"),
    [
        ("Mul(c, x)", 1.0, {}),
        ("Div(x, c)", 1.0, {}),
        ("Pow(x, c)", 1.0, {}),
        ("Sub(x, c)", 0.0, {}),
        ("Add(x, c)", -0.0, {}),
        ("Add(x, c)", 0.0, {"add": 1}),
        ("Sub(x, c)", -0.0, {"sub": 1}),
        ("Sub(c, x)", 0.0, {"sub": 1}),
        ("Mul(x, c)", 0.0, {"mul": 1}),
        ("Div(c, x)", 1.0, {"div": 1}),
        ("Div(x, c)", 8.0, {"mul": 1}),
        ("Div(x, c)", 3.0, {"div": 1}),
        ("Div(x, c)", 2.0**-140, {"div": 1}),
        ("Pow(x, c)", 2.0, {"mul": 1}),
    ],
)
def test_arithmetic_is_simplified_only_where_no_bit_changes(call, number, left):
    assert optimized(f"y = {call}", SPECIAL, {"c": number}, exact=True) == left


@pytest.mark.parametrize("exponent", [3.0, 4.0, 0.5, -0.5, -1.0])
def test_small_powers_are_expanded(exponent):
    assert "pow" not in optimized("y = Pow(x, c)", SPECIAL, {"c": exponent})


def test_an_identity_keeps_its_broadcast():
    left = optimized("y = Mul(x, c)", SPECIAL, {"c": np.ones((3, 1), np.float32)}, exact=True)
    assert left == {"Reshape": 1, "Broadcast": 1}


def test_a_constant_condition_picks_its_operand():
    weights = {"c": np.zeros(10, bool)}
    assert optimized("a = Sin(x) b = Cos(x) y = Where(c, a, b)", SPECIAL, weights) == {"cos": 1}


@pytest.mark.parametrize(
    ("source", "middle", "end", "casts"),
    [
        ("float32", "float64", "float32", 0),
        ("float16", "float32", "float16", 0),
        ("int8", "int64", "int8", 0),
        ("int8", "int32", "float32", 1),
        ("float64", "float32", "float64", 2),
        ("float32", "float16", "float32", 2),
        ("float32", "int32", "float32", 2),
        ("float32", "bool", "float32", 2),
        ("float16", "int8", "float16", 4),
        ("int64", "float64", "int64", 2),
        ("int32", "int8", "int32", 2),
        ("int8", "uint8", "int32", 2),
    ],
)
def test_only_a_cast_that_loses_nothing_is_skipped(source, middle, end, casts):
    x = np.array([-3.7, 0.1, 100.5] if "float" in source else [-3, 300, 2**60 + 1]).astype(source)
    first, second = (helper.np_dtype_to_tensor_dtype(np.dtype(name)) for name in (middle, end))
    text = f"a = Cast<to={first}>(x) y = Cast<to={second}>(a)"
    assert optimized(text, {"x": x}, exact=True)["Cast"] == casts


@pytest.mark.parametrize(("perm", "left"), [([2, 0, 1], {}), ([1, 2, 0], {"Transpose": 1})])
def test_transposes_compose(perm, left):
    text = f"a = Transpose<perm=[1,2,0]>(x) y = Transpose<perm={perm}>(a)"
    assert optimized(text, {"x": random(3, 3, 3)}, exact=True) == left


def test_shape_arithmetic_on_open_dims_folds_away():
    text = "s = Shape(x) flat = Reshape(x, rest) y = Reshape(flat, s)"
    feeds, shapes = {"x": random(2, 3, 4)}, {"x": ("n", "m", 4)}
    assert optimized(text, feeds, {"rest": np.array([-1])}, shapes=shapes, exact=True) == {}
