"""One test for each kind of wrong answer that graph optimisers are known to have given."""

import numpy as np
import onnx.parser
import pytest
from support import assert_close, check, model, node, random, run_compiled

INF, NAN = np.inf, np.nan


def parse(text, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}')


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def test_zero_padding_is_not_the_padding_of_a_pool():
    proto = parse("""g (float[1, 17, 4, 5] x) => (y, z) <int64[8] pads = {0,0,1,0, 0,0,2,1}> {
        p = Pad(x, pads)
        y = MaxPool<kernel_shape = [2, 2], pads = [1, 1, 0, 0]>(p)
        z = AveragePool<kernel_shape = [3, 2], pads = [0, 1, 1, 0]>(p)
    }""")
    check(proto, {"x": -1 - np.abs(random(1, 17, 4, 5))})


def test_a_cast_that_loses_information_stays():
    proto = parse("""g (float[5] x, int64[3] i) => (half, whole, truth, byte, single) {
        a = Cast<to = 10>(x) half = Cast<to = 11>(a)
        b = Cast<to = 6>(x) whole = Cast<to = 1>(b)
        c = Cast<to = 9>(x) truth = Cast<to = 1>(c)
        d = Cast<to = 2>(i) byte = Cast<to = 7>(d)
        e = Cast<to = 1>(i) single = Cast<to = 7>(e)
    }""")
    x, i = np.float32([0.1, -2.7, 0, 2049, 1e-9]), np.array([-1, 300, 2**24 + 1])
    expected = {
        "half": x.astype(np.float16).astype(np.float64),
        "whole": np.float32([0, -2, 0, 2049, 0]),
        "truth": np.float32([1, 1, 0, 1, 1]),
        "byte": np.array([255, 44, 1]),
        "single": np.array([-1, 300, 2**24]),
    }
    assert_close(run_compiled(proto, {"x": x, "i": i}), expected, rtol=0, atol=0)


@pytest.mark.parametrize("flip", [0, 1])
def test_gemm_keeps_its_attributes_under_batch_normalization(flip):
    nodes = [
        node("Gemm", "x w c", "g", alpha=-1.5, beta=0.25, transA=flip, transB=1 - flip),
        node("BatchNormalization", "g scale bias mean variance"),
    ]
    weights = dict(zip(["c", "scale", "bias", "mean"], random(4, 6), strict=True))
    weights |= {"w": random(6, 6), "variance": np.exp(random(6))}
    feeds = {"x": random(6, 6, seed=1)}
    check(model(nodes, feeds, weights), feeds)


def test_every_link_of_a_fusable_chain_can_be_an_output():
    nodes = [
        node("Conv", "x w", "a"),
        node("Relu", "a", "b"),
        node("Mul", "b a", "c"),
        node("MatMul", "c m", "d"),
        node("Tanh", "d", "e"),
    ]
    feeds, weights = {"x": random(1, 3, 6, 7)}, {"w": random(16, 3, 3, 3) / 4, "m": random(5, 9)}
    check(model(nodes, feeds, weights, "e a d b c"), feeds)


def test_outputs_that_no_kernel_computes():
    proto = parse("""g (float[2, 3] x) => (x, w, y, twin, flat, copy) <int64[2] w = {7, -7}> {
        y = Neg(x) twin = Neg(x) flat = Flatten<axis = 0>(y) copy = Identity(x)
    }""")
    x = random(2, 3)
    expected = {"x": x, "w": np.array([7, -7]), "y": -x, "twin": -x, "flat": -x.reshape(1, 6)}
    got = run_compiled(proto, {"x": x})
    assert_close(got, expected | {"copy": x})
    assert not np.shares_memory(got["y"], got["twin"]) and not np.shares_memory(got["x"], x)


def test_names_need_not_be_identifiers():
    names = ["a.b", "a/b", "a_b", "0", "int", "*/ x", 'q"\\', "%s\n", "名前", "??/"]
    feeds = {name: random(3, seed=i) for i, name in enumerate(names)}
    nodes = [onnx.helper.make_node("Neg", [name], [f"-{name}"], name) for name in names]
    proto = model(nodes, feeds, outputs="")
    proto.graph.output.extend(onnx.ValueInfoProto(name=f"-{name}") for name in names)
    assert_close(run_compiled(proto, feeds), {f"-{name}": -x for name, x in feeds.items()})


def test_an_update_spares_what_a_view_still_reads():
    proto = parse("""g (float[24, 24] x) => (y, z) <int64[1, 1] row = {3}, int64[1] at = {5}> {
        a = MatMul(x, x)
        view = Transpose(a)
        new = Gather(x, at)
        b = ScatterND(a, row, new)
        y = Sub(b, view)
        c = Softmax(x)
        turned = Transpose(c)
        z = Add(c, turned)
    }""")
    check(proto, {"x": random(24, 24) / 4})


NORMALIZATION = """g (float[3, 40] x, float{} scale) => (y, z)
<int64[1] last = {{-1}}, float epsilon = {{1e-5}}, float two = {{2}}, float[1] one = {{1}}> {{
    mean = ReduceMean(x, last) offset = Sub(x, mean)
    square = Pow(offset, two) variance = ReduceMean(square, last)
    safe = Add(variance, epsilon) spread = Sqrt(safe)
    unit = Div(offset, spread) y = Mul(unit, scale)
    z = LayerNormalization(x, one)
}}"""


@pytest.mark.parametrize(("mean", "shape"), [(0, [2, 1, 40]), (0, [3, 1]), (2**13, [40])])
def test_layer_normalization_with_a_wide_scale_or_a_large_mean(mean, shape):
    steps = np.round(random(3, 20) * 4) / 4  # exact in float32, and so is their mean
    offset, scale = np.concatenate([steps, -steps], 1), random(*shape)
    unit = offset / np.sqrt(offset.var(1, keepdims=True) + np.float32(1e-5))
    got = run_compiled(parse(NORMALIZATION.format(shape)), {"x": offset + mean, "scale": scale})
    assert_close(got, {"y": unit * scale, "z": unit})


@pytest.mark.parametrize("inner", ["0", "n"])
def test_empty_operands(inner):
    proto = parse(f"""g (float[3, {inner}] a, float[{inner}, 3] b, float[3, 3] c)
    => (product, nothing, total, joined) <int64[1] one = {{1}}> {{
        p = MatMul(a, b) product = Add(p, c)
        nothing = MatMul(b, c)
        total = ReduceSum(a, one)
        joined = Concat<axis = 1>(a, c, a)
    }}""")
    a, b, c = random(3, 0), random(0, 3), random(3, 3)
    expected = {"product": c, "nothing": b, "total": np.zeros((3, 1), np.float32), "joined": c}
    assert_close(run_compiled(proto, {"a": a, "b": b, "c": c}), expected)


def test_slices_that_run_backwards():
    bounds = [(-1, -(2**63), -1), (99, 0, -3), (4, -99, -2), (1, 4, -1), (3, 3, -1), (5, 2, -9)]
    x = random(2, 7)
    weights, nodes, expected = {"axis": [-1]}, [], {}
    for i, (start, end, step) in enumerate(bounds):
        weights |= {f"start{i}": [start], f"end{i}": [end], f"step{i}": [step]}
        nodes.append(node("Slice", f"x start{i} end{i} axis step{i}", f"y{i}"))
        expected[f"y{i}"] = x[:, start:end:step]
    proto = model(nodes, {"x": x}, weights, " ".join(expected))
    assert_close(run_compiled(proto, {"x": x}), expected)


@pytest.mark.parametrize("fed", ["", "a", "ab"])
def test_signs_of_integer_division(fed):
    arrays = {"a": np.int32([9, -9, 9, -9, -8, -1]), "b": np.int32([4, 4, -4, -4, 4, 2])}
    feeds = {name: arrays.pop(name) for name in fed}
    nodes = [node("Div", "a b", "q"), node("Mod", "a b", "m"), node("Mod", "a b", "r", fmod=1)]
    expected = {"q": [2, -2, -2, 2, -2, 0], "m": [1, 3, -3, -1, 0, 1], "r": [1, -1, 1, -1, 0, -1]}
    got = run_compiled(model(nodes, feeds, arrays, "q m r"), feeds)
    assert_close(got, {name: np.int32(values) for name, values in expected.items()})


def test_algebra_keeps_nan_infinity_and_the_sign_of_zero():
    proto = parse("""g (float[5] x) => (times, minus, over, same, chosen, plus) <float zero = {0}> {
        times = Mul(zero, x) minus = Sub(x, x) over = Div(x, x) same = Equal(x, x)
        negative = Less(x, zero) chosen = Where(negative, zero, over)
        plus = Add(x, zero)
    }""")
    x = np.float32([NAN, INF, -INF, -0.0, 3])
    with np.errstate(invalid="ignore"):
        expected = {"times": x * 0, "minus": x - x, "over": x / x, "same": ~np.isnan(x)}
        expected |= {"chosen": np.where(x < 0, 0, x / x), "plus": x + 0}
    got = run_compiled(proto, {"x": x})
    assert_close(got, expected)
    assert np.signbit(got["times"][3]) and not np.signbit(got["plus"][3])


@pytest.mark.parametrize(("fill", "guard"), [(-1e30, False), (-INF, False), (-INF, True)])
def test_a_fully_masked_row_of_attention(fill, guard):
    nodes = [
        node("Transpose", "k", "t", perm=[0, 1, 3, 2]),
        node("MatMul", "q t", "scores"),
        node("Where", "keep scores fill", "masked"),
        node("Softmax", "masked", "p"),
        node("IsNaN", "p", "lost"),
        node("Where", "lost zero p", "guarded"),
        node("MatMul", "guarded v" if guard else "p v"),
    ]
    q, k, v = random(3, 1, 2, 19, 16) / 2
    keep = np.tri(19, k=-1, dtype=bool)
    with np.errstate(invalid="ignore"):
        p = softmax(np.where(keep, q @ k.mT, np.float32(fill)))
    feeds = {"q": q, "k": k, "v": v, "keep": keep}
    proto = model(nodes, feeds, {"fill": np.float32(fill), "zero": np.float32(0)})
    assert_close(run_compiled(proto, feeds), {"y": (np.nan_to_num(p) if guard else p) @ v})


def test_ceil_mode_drops_a_window_in_the_padding_and_counts_the_end_padding():
    window = {"kernel_shape": [2], "strides": [2], "ceil_mode": 1}
    nodes = [
        node("MaxPool", "x", "largest", pads=[1, 1], **window),
        node("AveragePool", "x", "padded", pads=[0, 1], count_include_pad=1, **window),
        node("AveragePool", "x", "overhung", count_include_pad=1, **window),
    ]
    expected = {"largest": [-2, -4, -8], "padded": [-3, -7, -5], "overhung": [-3, -7, -10]}
    feeds = {"x": np.float32([[[-2, -4, -6, -8, -10]]])}
    got = run_compiled(model(nodes, feeds, outputs=" ".join(expected)), feeds)
    assert_close(got, {name: np.float32([[row]]) for name, row in expected.items()})


@pytest.mark.parametrize(
    ("transform", "size", "halves"),  # the source positions, in halves of a pixel
    [("asymmetric", 6, [0, 1, 2, 3, 4, 5]), ("align_corners", 5, [0, 1, 2, 3, 4])],
)
def test_resize_on_exact_ties_and_at_the_border(transform, size, halves):
    down, up = np.float32(halves) // 2, np.minimum((np.float32(halves) + 1) // 2, 2)
    expected = {"floor": down, "round_prefer_floor": down, "ceil": up, "round_prefer_ceil": up}
    common = {"coordinate_transformation_mode": transform}
    nodes = [node("Resize", "x _ _ size", m, nearest_mode=m, **common) for m in expected]
    feeds = {"x": np.float32([0, 1, 2])}
    proto = model(nodes, feeds, {"size": [size]}, " ".join(expected))
    assert_close(run_compiled(proto, feeds), expected)


def test_a_value_that_only_an_inner_branch_reads_survives():
    proto = parse("""g (bool a, bool b, float[9, 9] x) => (y) <float w = {3}> {
        early = MatMul(x, x)
        p = Softmax(x) q = MatMul(p, p) late = MatMul(q, p)
        y = If(a) <
            then_branch = t () => (r) {
                own = MatMul(late, late)
                r = If(b) <
                    then_branch = tt () => (s) { s = Add(early, own) },
                    else_branch = te () => (s) { s = Mul(own, w) }> },
            else_branch = e () => (r) { own = Neg(late) r = Identity(own) }>
    }""")
    flags = np.array(True), np.array(False)
    check(proto, *({"a": a, "b": b, "x": random(9, 9)} for a in flags for b in flags))


def test_the_softmax_family_flattens_before_opset_13():
    x = random(2, 3, 4)
    nodes = [node("Softmax", "x"), node("LogSoftmax", "x", "z", axis=0), node("Hardmax", "x", "h")]
    rows = x.reshape(2, 12)
    expected = {"y": softmax(rows), "z": np.log(softmax(x.ravel()))}
    expected["h"] = np.float32(rows == rows.max(1, keepdims=True))
    got = run_compiled(model(nodes, {"x": x}, outputs="y z h", opset=12), {"x": x})
    assert_close(got, {name: array.reshape(x.shape) for name, array in expected.items()})
