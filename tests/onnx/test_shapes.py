"""Shape operators, and the shape arithmetic that exporters write around them."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import assert_close, check, model, node, random, run_compiled, run_onnxruntime

from graphsink import ir
from graphsink.errors import ModelError, RunError
from graphsink.frontends.onnx import translate

END, START = 2**63 - 1, -(2**63)
NUMBERS = {"zero": 0, "one": 1, "two": 2, "first": [0], "second": [1], "last": [-1], "end": [END]}


def built_shapes(proto):
    """The shapes of the outputs as text. A run-time size is spelled `size`."""
    source, named, inputs = translate(proto), {}, []
    for x in source.inputs:
        shape = [d if isinstance(d, int) else named.setdefault(d, ir.Symbol(d)) for d in x.shape]
        inputs.append(ir.Parameter(x.name, ir.Type(x.dtype, tuple(shape)))())
    return [str(list(value.shape)) for value in source.build(inputs).values()]


def test_exported_shape_chains_give_exact_dims():
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape first", "b"),
        node("Gather", "shape one", "length"),
        node("Unsqueeze", "length first", "s"),
        node("Concat", "b last s", "wanted", axis=0),
        node("Shape", "wanted", "rank"),
        node("ConstantOfShape", "rank", "ones", value=helper.make_tensor("", 7, [1], [1])),
        node("Mul", "ones last", "minus"),
        node("Equal", "wanted minus", "keep"),
        node("Where", "keep ones wanted", "target"),
        node("Expand", "column target", "expanded"),
        node("Range", "zero length one", "range"),
        node("Cast", "length", "real", to=TensorProto.FLOAT),
        node("Range", "real_zero real real_one", "real_range"),
        node("Slice", "x first end second", "whole"),
        node("Slice", "x last start second last", "flipped"),
        node("Slice", "table first s", "head"),
        node("Div", "length two", "half"),
        node("Range", "zero half one", "half_range"),
        node("Concat", "b s last four", "heads", axis=0),
        node("Reshape", "x heads", "split"),
        node("Reshape", "x rows", "merged"),
        node("Gather", "x last", "final", axis=1),
        node("Mul", "real factor", "scaled"),
        node("Floor", "scaled", "floored"),
        node("Cast", "floored", "longer", to=TensorProto.INT64),
        node("Unsqueeze", "longer first", "longers"),
        node("Concat", "b longers four", "sizes", axis=0),
        node("Resize", "x _ _ sizes", "resized"),
        node("Resize", "resized _ _ shape", "restored", mode="linear"),
    ]
    expected = {
        "expanded": "[b, 3, s]",
        "range": "[s]",
        "real_range": "[s]",
        "whole": "[b, s, 8]",
        "flipped": "[b, s, 8]",
        "head": "[min(16, s), 2]",
        "half_range": "[div(s, 2)]",
        "split": "[b, s, 2, 4]",
        "merged": "[b * s, 8]",
        "final": "[b, 1, 8]",
        "resized": "[b, s * 2, 4]",
        "restored": "[b, s, 8]",
    }
    weights = NUMBERS | {"column": random(1, 3, 1), "table": random(16, 2), "start": [START]}
    weights |= {"four": [4], "rows": [-1, 8], "factor": np.float32(2)}
    weights |= {"real_zero": np.float32(0), "real_one": np.float32(1)}
    feeds = [{"x": random(2, 5, 8)}, {"x": random(1, 1, 8)}, {"x": random(3, 20, 8)}]
    proto = model(nodes, feeds[0], weights, " ".join(expected), shapes={"x": ["b", "s", 8]})
    assert built_shapes(proto) == list(expected.values())
    check(proto, *feeds)


def test_a_partly_known_shape_keeps_its_known_dims():
    nodes = [
        node("Shape", "x", "b", end=1),
        node("Concat", "b k last", "shape", axis=0),
        node("Reshape", "x shape"),
    ]
    feeds = [{"x": random(2, 6, 2), "k": np.array([k])} for k in (3, 0, 12)]
    proto = model(nodes, feeds[0], NUMBERS, shapes={"x": ["b", 6, 2]})
    assert built_shapes(proto) == ["[b, size, div(b * 12, b * size)]"]
    check(proto, *feeds)


def test_reshape_to_a_run_time_shape():
    feeds = [{"x": random(2, 3, 4), "s": np.array(s)} for s in ([0, -1], [-1, 3], [24, 1])]
    proto = model([node("Reshape", "x s")], feeds[0])
    check(proto, *feeds)
    for shape in ([5, 5], [-1, -1], [-2, -12], [-1, 5]):
        with pytest.raises(RunError):
            run_compiled(proto, feeds[0] | {"s": np.array(shape)})


BOUNDS = [(1, -1, 1), (-2, END, 1), (-9, 9, 2), (3, 1, 1), (-1, START, -1), (9, 0, -2)]
BOUNDS += [(-9, -10, -1), (1, 3, -1), (0, END, 2**40), (2, START, -3)]


def test_slice_with_constant_bounds_on_an_open_dim():
    nodes = [node("Slice", f"x a{i} b{i} last c{i}", f"y{i}") for i in range(len(BOUNDS))]
    weights = {f"{k}{i}": [v] for i, b in enumerate(BOUNDS) for k, v in zip("abc", b, strict=True)}
    feeds = [{"x": random(2, n)} for n in (5, 2, 1, 0, 12)]
    outputs = " ".join(n.output[0] for n in nodes)
    check(model(nodes, feeds[0], weights | NUMBERS, outputs, shapes={"x": [2, "n"]}), *feeds)


def test_slice_with_run_time_bounds():
    feeds = [
        {"x": random(n, 2)} | {k: np.array([v]) for k, v in zip("abc", bounds, strict=True)}
        for bounds, n in itertools.product(BOUNDS, (5, 0))
    ]
    check(model([node("Slice", "x a b _ c")], feeds[0], shapes={"x": ["n", 2]}), *feeds)


def test_slice_from_minus_an_open_dim():
    nodes = [node("Shape", "w", "n"), node("Neg", "n", "from"), node("Slice", "x from end")]
    feeds = [{"x": random(5), "w": random(n)} for n in (2, 0, 7)]
    check(model(nodes, feeds[0], NUMBERS, shapes={"w": ["n"]}), *feeds)


def test_operands_that_were_attributes():
    nodes = [
        node("Slice", "x", "a", starts=[1], ends=[1000], axes=[2]),
        node("Split", "x", "b c", axis=2, split=[1, 3]),
        node("Split", "x", "d e", axis=2),
        node("Squeeze", "x", "f", axes=[1]),
        node("Unsqueeze", "x", "g", axes=[4, 0]),
        node("Pad", "x", "h", pads=[0, 1, 2, 1, 0, -1], value=1.5),
        node("Flatten", "x", "i", axis=3),
        node("Transpose", "x", "j"),
        node("Tile", "x repeats", "k"),
        node("Size", "x", "l"),
    ]
    feeds = [{"x": random(n, 1, 4)} for n in (3, 1)]
    outputs, shapes = "a b c d e f g h i j k l", {"x": ["n", 1, 4]}
    check(model(nodes, feeds[0], {"repeats": [2, 3, 1]}, outputs, opset=7, shapes=shapes), *feeds)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("shape", [[4, 5], ["h", "w"]])
def test_pad(mode, shape):
    x, pads = random(4, 5), {"a": [1, 2, 3, 0], "b": [-1, 9, 2, 11], "c": [2, -2, -1, 1]}
    feeds = {"x": x, "d_pads": np.array(pads["b"])}
    nodes = [node("Pad", f"x {name}_pads", name, mode=mode) for name in "abcd"]
    weights = {f"{name}_pads": widths for name, widths in pads.items()}

    def padded(top, left, bottom, right):
        kept = x[max(-top, 0) : 4 + min(bottom, 0), max(-left, 0) : 5 + min(right, 0)]
        return np.pad(kept, np.maximum([(top, bottom), (left, right)], 0), mode)

    got = run_compiled(model(nodes, feeds, weights, "a b c d", shapes={"x": shape}), feeds)
    assert_close(got, {name: padded(*p) for name, p in (pads | {"d": pads["b"]}).items()})


def test_rearranging_open_dims():
    nodes = [
        node("DepthToSpace", "x", "a", blocksize=2, mode="CRD"),
        node("SpaceToDepth", "x", "b", blocksize=2),
        node("CenterCropPad", "x crop", "c", axes=[-1, 2]),
        node("Split", "x", "d e", axis=3, num_outputs=2),
        node("Concat", "x x", "f", axis=-2),
    ]
    feeds = [{"x": random(2, 4, 2, 8)}, {"x": random(1, 4, 6, 2)}]
    shapes = {"x": ["n", 4, "h", "w"]}
    proto = model(nodes, feeds[0], {"crop": [5, 3]}, "a b c d e f", shapes=shapes)
    assert built_shapes(proto)[2] == "[n, 4, 3, 5]"
    check(proto, *feeds)


@pytest.mark.parametrize("opset", [11, 21])
def test_squeeze_of_no_axes_follows_shape_inference_and_not_onnxruntime(opset):
    feeds, squeeze = {"x": random(1, 3, 1)}, node("Squeeze", "x" if opset < 13 else "x axes")
    if opset < 13:
        squeeze.attribute.add(name="axes", type=onnx.AttributeProto.INTS)
    proto = model([squeeze], feeds, {"axes": np.zeros(0, np.int64)}, opset=opset)
    inferred = onnx.shape_inference.infer_shapes(proto).graph.output[0].type.tensor_type.shape
    assert run_compiled(proto, feeds)["y"].shape == tuple(dim.dim_value for dim in inferred.dim)
    assert len(inferred.dim) == 3
    assert run_onnxruntime(proto, feeds)["y"].shape == (3,)


def test_squeeze_of_all_axes_stops_when_the_rank_would_differ():
    proto = model([node("Squeeze", "x")], {"x": random(3, 1)}, shapes={"x": ["n", 1]})
    check(proto, {"x": random(3, 1)}, {"x": random(0, 1)})
    with pytest.raises(RunError, match="change the rank"):
        run_compiled(proto, {"x": random(1, 1)})


@pytest.mark.parametrize(
    ("bad", "operand", "message"),
    [
        (node("Reshape", "x k"), [-1, -1], "undecided"),
        (node("Reshape", "x k"), [4, -1], "cannot reshape"),
        (node("Squeeze", "x k"), [0], "squeezed dim is 2"),
        (node("Split", "x k", "y z"), [1, 2], "add up to 3"),
        (node("Slice", "x k k k k"), [0], "step must not be 0"),
        (node("Expand", "x k"), [4], "cannot broadcast"),
        (node("Tile", "x k"), [2], "1 repeats for 2 axes"),
        (node("Pad", "x k", mode="mirror"), [0] * 4, "mirror"),
    ],
)
def test_bad_operands_are_named(bad, operand, message):
    with pytest.raises(ModelError, match=message):
        built_shapes(model([bad], {"x": random(2, 3)}, {"k": operand}))


def test_an_omitted_output_of_split_still_takes_its_part():
    x = random(6)
    got = run_compiled(model([node("Split", "x", "y _ _")], {"x": x}, opset=13), {"x": x})
    assert_close(got, {"y": x[:2]})
