"""Operators that ONNX has no schema for, such as those of the domain com.microsoft."""

import numpy as np
import pytest
from onnx import helper
from support import model, node

import graphsink
from graphsink.frontends.onnx import registry

X = np.array([1, -2, 3], np.float32)


@pytest.fixture(autouse=True)
def affine(monkeypatch):
    monkeypatch.setattr(registry, "TABLES", dict(registry.TABLES))

    @registry.operator("Affine", domain="com.example")
    def shift(x, bias=None, *, scale=2.0):
        return x * scale if bias is None else x * scale + bias

    @registry.operator("Affine", domain="com.example", since=3)
    def negate(x):
        return -x


def example(inputs, version=1, op_type="Affine", **attributes):
    proto = model([node(op_type, inputs, name="n", domain="com.example", **attributes)], {"x": X})
    proto.opset_import.append(helper.make_opsetid("com.example", version))
    return proto


@pytest.mark.parametrize(
    ("proto", "expected"),
    [
        (example("x"), X * 2),
        (example("x x", version=2, scale=3.0), X * 4),
        (example("x", version=3), -X),
    ],
)
def test_the_function_gives_the_defaults_and_the_opset_picks_the_function(proto, expected):
    np.testing.assert_array_equal(graphsink.compile(proto).run({"x": X})["y"], expected)


@pytest.mark.parametrize(
    ("proto", "message"),
    [
        (example("x", offset=1), "Affine 'n': the attribute 'offset' is not supported"),
        (example("_ x"), "Affine 'n': its input 'x' is missing"),
        (example("x x x"), "Affine 'n': its inputs and attributes do not fit"),
        (example("x", op_type="Other"), "Other 'n': this operator of the domain 'com.example'"),
    ],
)
def test_the_signature_stands_in_for_the_schema(proto, message):
    with pytest.raises(graphsink.ModelError, match=message):
        graphsink.compile(proto)
