"""Index arithmetic stays small, whatever the chain of views and however many parts are joined."""

import math
import re

import numpy as np
import pytest
from cpu.formulas import evaluate, feed, op, to_onnx
from hypothesis import given, settings
from hypothesis import strategies as st
from support import model, node

import graphsink
from graphsink.build import pipeline
from graphsink.ir import dims
from graphsink.ops.views import Reshape
from graphsink.options import Options
from graphsink.schedule.scalars import loops_over


def shuffled(x, times, *shape):
    for _ in range(times):
        x = op("Relu", x.transpose(1, 0).reshape(*shape))
    return x


def c_sources(outputs):
    options = Options.parse({})
    _, sources = pipeline.in_memory(lambda file: pipeline.build(to_onnx(outputs), options, file), 1)
    return list(sources.functions.values())


def assert_exact(outputs, size_sets=({},), **options):
    built = graphsink.compile(to_onnx(outputs), **options)
    for sizes in size_sets:
        feeds, expected = evaluate(outputs, sizes)
        for name, got in built.run(feeds).items():
            np.testing.assert_array_equal(got, expected[name], name)


def test_chains_of_transposes_and_reshapes():
    left = feed(6, 35)
    for _ in range(20):
        left = left.transpose(1, 0).reshape(6, 35)
    outputs = {f"times_{n}": shuffled(feed(3, 50176), n, 3, 50176) for n in (2, 4, 9)}
    outputs["open"] = shuffled(feed(3, "n"), 7, 3, -1)
    outputs["operand"] = left @ op("Add", np.eye(35), 0.0)
    assert_exact(outputs, [{"n": 5}, {"n": 400_009}])


def test_the_code_of_a_chain_does_not_grow_with_its_length():
    short, long = (c_sources({"y": shuffled(feed(6, 35), n, 6, 35)}) for n in (8, 40))
    assert max(map(len, long)) < 2 * max(map(len, short))


def calls_in(dim):
    for call in (atom for atoms in dims.terms(dim) for atom in atoms if type(atom) is dims.Call):
        yield from (call, *calls_in(call.a), *calls_in(call.b))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.data())
def test_no_part_of_an_index_is_much_larger_than_its_tensor(data):
    factors = data.draw(st.lists(st.sampled_from([2, 3, 7, 64, 251]), min_size=3, max_size=5))

    def draw_shape():
        order = data.draw(st.permutations(factors))
        cut = data.draw(st.integers(1, len(order) - 1))
        return math.prod(order[:cut]), math.prod(order[cut:])

    variables, index = loops_over(shape := draw_shape())
    point = {v: data.draw(st.integers(0, v.high)) for v in variables}
    expected = tuple(point.values())
    for source in [draw_shape() for _ in range(4)]:
        index = Reshape(shape).source_index(index, source)[::-1]
        expected = np.unravel_index(np.ravel_multi_index(expected, shape), source)[::-1]
        shape = source[::-1]
    assert tuple(dims.evaluate(dim, point) for dim in index) == expected
    for call in calls_in(dims.flatten(index, shape)):
        assert max(map(abs, (*dims.bounds(call.a), *dims.bounds(call.b)))) <= 2 * math.prod(shape)


@pytest.mark.parametrize("jit_compile", [1, 0])
def test_a_number_beyond_64_bits_is_refused(jit_compile):
    x = feed("n")
    for _ in range(3):
        x = op("Slice", x, [0], [2**62], [0], [2**62])
    with pytest.raises(graphsink.UnsupportedError, match="overflows int64"):
        graphsink.compile(to_onnx({"y": x}), jit_compile=jit_compile)


@pytest.mark.parametrize("jit_compile", [1, 0])
def test_open_dims_whose_product_overflows_are_refused(jit_compile):
    feeds = {"x": np.ones(1, np.float32), "shape": np.array([2, 3, 4])}
    nodes = [node("Expand", "x shape", "many", name="grow"), node("ReduceSum", "many")]
    built = graphsink.compile(model(nodes, feeds), jit_compile=jit_compile)
    assert built.run(feeds)["y"] == 24
    message = "'grow': a result of shape [4194304, 4194304, 4194304] has more than"
    with pytest.raises(graphsink.RunError, match=re.escape(message)):
        built.run(feeds | {"shape": np.array([2**22] * 3)})


@pytest.mark.parametrize("options", [{}, {"jit_compile": 0}], ids=str)
def test_concat_of_many_parts(options):
    def integers(generator, shape):
        return generator.integers(-9, 9, shape)

    shared = feed("n", "m", 2)
    parts = [shared, op("Relu", shared), feed("n", 3, 2)] * 20
    groups = [op("Concat", *(feed(2, 1 + i % 3) for i in range(30)), axis=1) for _ in range(3)]
    outputs = {
        "middle": op("Relu", op("Concat", *parts, axis=1)),
        "first": op("Concat", *(feed(1 + i % 2, fill=integers) for i in range(60)), [7], axis=0),
        "nested": op("Concat", *groups, axis=1),
    }
    assert_exact(outputs, [{"n": 3, "m": 40}, {"n": 1, "m": 0}, {"n": 0, "m": 1}], **options)


def test_a_wide_concat_has_no_branch_for_each_part():
    few, many = (
        c_sources({"y": op("Concat", *(feed(8, 3) for _ in range(n)), axis=1)}) for n in (50, 500)
    )
    assert [source.count("\n") for source in many] == [source.count("\n") for source in few]
