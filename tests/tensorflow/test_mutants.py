"""A damaged or oversized GraphDef gives a result or a `graphsink.Error`."""

import numpy as np
import pytest
from fuzzing import generate, mutated_message, survives
from support import random
from tensorboard.compat.proto import attr_value_pb2, types_pb2

import graphsink


def layers(g):
    steps = {"strides": [1, 2, 2, 1], "padding": "SAME", "data_format": "NHWC"}
    y = g.Conv2D(g.input("x", random(1, 6, 6, 3)), random(3, 3, 3, 2), **steps)
    y = g.FusedBatchNormV3(y, *[np.ones(2, "f")] * 4, epsilon=0.1, is_training=False)
    y = g.MaxPool(g.Pad(y, [[0, 0], [1, 1], [1, 1], [0, 0]]), ksize=[1, 2, 2, 1], **steps)
    y = g.StridedSlice(y, [0, 1], [1, 3], [1, 1], shrink_axis_mask=1, end_mask=2)
    y = g.Reshape(g.Transpose(g.ConcatV2(y, y, -1), [2, 0, 1]), [4, -1])
    g.Softmax(g.Mean(g.MatMul(y, y, transpose_b=True), [0], keep_dims=True))


def control_flow(g):
    x, p = g.input("x", random(3)), g.input("p", True)
    test, body = g.function("test", "i v"), g.function("body", "i v")
    test.returning(test.Less("i", 3))
    body.returning(body.AddV2("i", 1), body.Tanh("v"))
    sides = g.Switch(g.While(0, x, cond=test, body=body) + ":1", p)
    g.Merge(g.Neg(sides), g.GatherV2(sides + ":1", [0, 2], 0))


@pytest.mark.long
@pytest.mark.parametrize("fill", [layers, control_flow])
def test_mutants(g, fill):
    def attempt(proto):
        g.proto = proto
        generate(g.save())

    fill(g)
    survives(attempt, mutated_message, g.proto, 400)


def test_functions_cannot_multiply_past_the_limit(g):
    inner = "Neg"
    for level in range(25):
        function = g.function(f"f{level}", "v")
        call = getattr(function, inner)
        inner = function.returning(call(call("v"))).name
    getattr(g, inner)(g.input("x", random(3)))
    with pytest.raises(graphsink.ModelError, match="its functions expanded; the limit"):
        g.compile()


def test_a_few_listed_numbers_cannot_become_gigabytes(g):
    def listed(*numbers):
        shape = {"dim": [{"size": 2**29}]}
        tensor = {"dtype": types_pb2.DT_FLOAT, "tensor_shape": shape, "float_val": numbers}
        return attr_value_pb2.AttrValue(tensor=tensor)

    g.AddV2(g.input("x", random(1)), g.Const(value=listed(1)))
    assert g.compile().summary()["weight_bytes"] < 1000
    g.Const(value=listed(1, 2))
    with pytest.raises(graphsink.ModelError, match="2 listed numbers would grow"):
        g.compile()
