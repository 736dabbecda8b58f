"""A product with open rows has a second form for one row, over the same weights."""

import numpy as np
import pytest
from cpu.formulas import feed, op, weight
from support import model, node, random

import graphsink

# The last panel is partial. The second depth is summed in several blocks.
SIZES = [(96, 1003), (2600, 75)]
FORMATS = {
    "float32": ({}, 4, 1e-5),
    "float16": ({"precision_mode": "force_fp16"}, 2, 2e-3),
    "bfloat16": ({"precision_mode_v2": "mixed_bfloat16"}, 2, 2e-2),
    "int8": ({"weight_type": "int8"}, 1.07, 2e-2),
}


def layer(depth, columns, kind="MatMul", weights=None):
    weights = weights or {"w": random(depth, columns), "bias": random(columns)}
    nodes = [node(kind, "x w", "m"), node("Add", "m bias")]
    x = np.zeros((1, 1, depth), np.float32 if kind == "MatMul" else np.uint8)
    return model(nodes, {"x": x}, weights, shapes={"x": ["batch", "length", depth]}), weights


@pytest.mark.parametrize(("depth", "columns"), SIZES)
@pytest.mark.parametrize("name", FORMATS)
def test_any_number_of_rows_over_one_copy(name, depth, columns):
    (options, itemsize, tolerance), (proto, weights) = FORMATS[name], layer(depth, columns)
    built = graphsink.compile(proto, **options)
    assert built.summary()["weight_bytes"] < 1.15 * itemsize * depth * columns
    for shape in (1, 1), (0, 1), (2, 1), (1, 13):
        x = random(*shape, depth)
        expected = x.astype(np.float64) @ weights["w"] + weights["bias"]
        np.testing.assert_allclose(
            built.run({"x": x})["y"], expected, atol=4 * tolerance * depth**0.5
        )


@pytest.mark.parametrize("name", FORMATS)
def test_a_row_has_the_same_bits_alone(name):
    built = graphsink.compile(
        layer(2600, 75)[0], deterministic=1, deterministic_level=2, **FORMATS[name][0]
    )
    x = random(1, 13, 2600)
    alone = [built.run({"x": x[:, [row]]})["y"] for row in range(13)]
    np.testing.assert_array_equal(np.concatenate(alone, 1), built.run({"x": x})["y"])


def test_every_target(check):
    outputs = {
        "partial_panel": op("Relu", feed("rows", 33) @ weight(33, 1003) + weight(1003)),
        "deep": feed("rows", 2600) @ weight(2600, 75),
        "stack": feed(3, "rows", 40) @ weight(3, 40, 203),
        "strided": feed(70, "rows").transpose(1, 0) @ weight(70, 256),
    }
    check(outputs, [{"rows": 1}, {"rows": 7}])


def test_every_target_looks_up_rows_in_its_panels(check):
    table = weight(1003, 35)
    ids = feed(
        "rows", fill=lambda generator, shape: 1002 - np.arange(np.prod(shape)).reshape(shape)
    )
    outputs = {
        "rows": op("Gather", table, ids),
        "in_a_reduction": op("Softmax", op("Gather", table, ids)),
        "across": op("Gather", table, ids).transpose(1, 0),
        "in_the_epilogue": feed("rows", 8) @ weight(8, 35) + op("Gather", table, ids),
        "logits": feed("rows", 35) @ table.transpose(1, 0),
    }
    summary = check(outputs, [{"rows": 1}, {"rows": 150}])
    assert summary["weight_bytes"] < 1.1 * 4 * 1003 * 35


def test_bytes():
    generator = np.random.default_rng(0)
    weights = {"w": generator.integers(-128, 128, (96, 1003), np.int8), "bias": np.int32(3)}
    built = graphsink.compile(layer(96, 1003, "MatMulInteger", weights)[0])
    assert built.summary()["weight_bytes"] < 1.3 * weights["w"].size
    for rows in 1, 7:
        x = generator.integers(0, 256, (1, rows, 96), np.uint8)
        np.testing.assert_array_equal(built.run({"x": x})["y"], x.astype(int) @ weights["w"] + 3)
