"""TensorFlow's operators against NumPy. Each test builds one graph with many outputs."""

import math

import numpy as np
import pytest
from support import assert_close, random

import graphsink

ODD = np.array([0, 0.5, -0.5, 1.5, 2.5, -2.5, 7, -9, np.inf, -np.inf, np.nan], np.float32)


def check(g, **tolerances):
    assert_close(g.compile().run(g.feeds), g.expected, **tolerances)


def test_elementwise_functions(g):
    x, y = g.input("x", ODD), g.input("y", ODD[:, None])
    with np.errstate(all="ignore"):
        g.expect(g.Relu6(x), np.clip(ODD, 0, 6))
        g.expect(g.Rsqrt(x), 1 / np.sqrt(ODD))
        g.expect(g.Round(x), np.rint(ODD))
        g.expect(g.IsFinite(x), np.isfinite(ODD))
        g.expect(g.LeakyRelu(x), np.where(ODD > 0, ODD, ODD * 0.2))
        g.expect(g.Selu(x), 1.050701 * np.where(ODD > 0, ODD, 1.6732632 * np.expm1(ODD)))
        g.expect(g.SquaredDifference(x, y), (ODD - ODD[:, None]) ** 2)
        g.expect(g.DivNoNan(x, y), np.where(ODD[:, None] == 0, 0, ODD / ODD[:, None]))
    a, b = np.array([[-7], [7], [6]], np.int32), np.array([2, -2, 3], np.int32)
    g.expect(g.FloorDiv(g.input("a", a), b), a // b)
    g.expect(g.FloorMod("a", b), a % b)
    g.expect(g.TruncateDiv("a", b), np.trunc(a / b).astype(np.int32))
    g.expect(g.Select([True, False, True], "a", -a), [a[0], -a[1], a[2]])
    check(g)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-5), (np.float64, 1e-12)])
def test_erfc_keeps_its_precision_in_the_tail(g, dtype, rtol):
    x = np.append(np.linspace(-6, 9, 301), ODD).astype(dtype)
    g.expect(g.Erfc(g.input("x", x)), np.vectorize(math.erfc)(x).astype(dtype))
    check(g, rtol=rtol, atol=0)


def strided_slice(g, x, index):
    masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
    bounds = []
    for k, item in enumerate(index):
        part = item if isinstance(item, slice) else slice(item if type(item) is int else 0, 0)
        bits = part.start is None, part.stop is None, item is ..., item is None, type(item) is int
        masks = {key: mask | bit << k for (key, mask), bit in zip(masks.items(), bits, strict=True)}
        bounds.append([part.start or 0, part.stop or 0, part.step or 1])
    keywords = {f"{key}_mask": mask for key, mask in masks.items()}
    return g.StridedSlice(x, *np.array(bounds, np.int32).T.copy(), **keywords)


@pytest.mark.parametrize("shape", [None, (-1, -1, 5)])
def test_strided_slice_is_pythons_indexing(g, shape):
    x, s = random(3, 4, 5), np.s_
    g.input("x", x, shape)
    for index in [
        s[1, ..., None, ::-2],
        s[None, -1, 1:],
        s[..., -2],
        s[-9:1:-1, :],
        s[9:-9:-1, 3:1],
        s[:2, ..., 2:0:-1, None, 4],
    ]:
        g.expect(strided_slice(g, "x", index), x[index])
    check(g)


def test_a_slice_with_bounds_from_an_input(g):
    x = random(5)
    g.StridedSlice(g.input("x", x), *(g.input(n, np.int32([1])) for n in "abc"), name="y")
    model = g.compile()
    for a, b, c in [(1, 4, 2), (4, 0, -2), (-9, -7, -1), (9, -9, -1)]:
        bounds = dict(zip("abc", np.int32([[a], [b], [c]]), strict=True))
        assert_close(model.run({"x": x, **bounds}), {"y": x[a:b:c]})


def windows(x, lengths, strides, padding, fill=0.0, dilation=1):
    """[n, h, w, c, *window] of NHWC images."""
    spans, pads = [(n - 1) * dilation + 1 for n in lengths], []
    for extent, span, stride in zip(x.shape[1:3], spans, strides, strict=True):
        total = max((math.ceil(extent / stride) - 1) * stride + span - extent, 0)
        pads.append((total // 2, total - total // 2) if padding == "SAME" else (0, 0))
    x = np.pad(x, [(0, 0), *pads, (0, 0)], constant_values=fill)
    every = np.lib.stride_tricks.sliding_window_view(x, spans, (1, 2))
    return every[:, :: strides[0], :: strides[1], :, ::dilation, ::dilation]


@pytest.mark.parametrize(
    ("padding", "layout"), [("SAME", "NHWC"), ("SAME", "NCHW"), ("VALID", "NHWC")]
)
def test_layers_in_both_layouts(g, padding, layout):
    x, w, vectors = random(2, 8, 7, 4), random(3, 2, 4, 2), np.abs(random(4, 4))
    order = ["NHWC".index(axis) for axis in layout]
    g.input("x", x.transpose(order), tuple(np.array([-1, -1, 7, 4])[order].tolist()))
    strides, ksize = ([numbers[axis] for axis in order] for numbers in ([1, 2, 3, 1], [1, 3, 2, 1]))
    shared = {"strides": strides, "padding": padding, "data_format": layout}

    def expect(port, array):
        g.expect(port, array.transpose(order))

    taps = windows(x, (3, 2), (2, 3), padding)
    product = np.einsum("nhwcij,ijcf->nhwf", taps, w)
    expect(
        g.BiasAdd(g.Conv2D("x", w, **shared), w[0, 0, 0], data_format=layout), product + w[0, 0, 0]
    )
    depthwise = np.einsum("nhwcij,ijcm->nhwcm", taps, w).reshape(*taps.shape[:3], 8)
    expect(g.DepthwiseConv2dNative("x", w, **shared), depthwise)
    taps = windows(x, (3, 2), (2, 3), padding, np.nan)
    expect(g.MaxPool("x", ksize=ksize, **shared), np.nanmax(taps, (4, 5)))
    expect(g.AvgPool("x", ksize=ksize, **shared), np.nanmean(taps, (4, 5)))
    scale, offset, *given = vectors
    for training, (mean, variance) in enumerate([given, (x.mean((0, 1, 2)), x.var((0, 1, 2)))]):
        y = g.FusedBatchNormV3("x", *vectors, is_training=bool(training), data_format=layout)
        expect(y, (x - mean) / np.sqrt(variance + 1e-4) * scale + offset)
    check(g)


def test_the_transposed_convolution_is_the_adjoint(g):
    w, y, shape = random(3, 3, 2, 3), random(1, 3, 3, 3), (1, 6, 5, 2)
    units = np.eye(60, dtype=np.float32).reshape(60, *shape[1:])
    adjoint = np.einsum("nhwcij,ijcf,hwf->n", windows(units, (3, 3), (2, 2), "SAME"), w, y[0])
    port = g.Conv2DBackpropInput(shape, w, g.input("y", y), strides=[1, 2, 2, 1], padding="SAME")
    g.expect(port, adjoint.reshape(shape))
    check(g)


def test_a_dilated_convolution_through_the_batch(g):
    x, w = random(2, 10, 8, 4), random(3, 3, 4, 5)
    spread = g.SpaceToBatchND(g.input("x", x), [2, 2], [[2, 2], [2, 2]])
    y = g.Conv2D(spread, w, strides=[1, 1, 1, 1], padding="VALID")
    taps = windows(x, (3, 3), (1, 1), "SAME", dilation=2)
    g.expect(g.BatchToSpaceND(y, [2, 2], [[0, 0]] * 2), np.einsum("nhwcij,ijcf->nhwf", taps, w))
    check(g)


def test_resizing(g):
    row = np.float32([0, 3, 9])
    g.input("x", row.reshape(1, 1, 3, 1))
    for flags, source, nearest in [
        ({}, np.arange(5) * 0.6, [0, 0, 1, 1, 2]),
        ({"align_corners": True}, np.arange(5) * 0.5, [0, 1, 1, 2, 2]),
        ({"half_pixel_centers": True}, np.arange(5) * 0.6 - 0.2, [0, 0, 1, 2, 2]),
    ]:
        blended = np.interp(source, range(3), row).astype(np.float32)
        g.expect(g.ResizeBilinear("x", [1, 5], **flags), blended.reshape(1, 1, 5, 1))
        g.expect(g.ResizeNearestNeighbor("x", [1, 5], **flags), row[nearest].reshape(1, 1, 5, 1))
    check(g)


def test_shapes_and_indices_with_an_open_batch(g):
    x, index = random(2, 3, 4), np.int32([[3, 0], [1, 1]])
    g.input("x", x, (-1, 3, 4))
    batch = strided_slice(g, g.Shape("x"), [0])
    g.expect(g.Reshape("x", g.Pack(-1, batch)), x.reshape(-1, 2))
    g.expect(g.Range(0, g.Size("x"), 5), np.arange(0, 24, 5, np.int32))
    g.expect(g.ConcatV2("x", g.ZerosLike("x"), -1), np.concatenate([x, 0 * x], -1))
    g.expect(g.SplitV("x", [1, -1], 2, num_split=2) + ":1", x[..., 1:])
    g.expect(g.Unpack("x", num=3, axis=1) + ":2", x[:, 2])
    g.expect(g.Slice("x", [1, 0, 1], [-1, 2, -1]), x[1:, :2, 1:])
    widths = [[0, 0], [2, 1], [0, 3]]
    for mode in "REFLECT", "SYMMETRIC":
        g.expect(g.MirrorPad("x", widths, mode=mode), np.pad(x, widths, mode.lower()))
    picked = np.take_along_axis(x, index[:, None], 2)
    g.expect(g.GatherV2("x", g.input("i", index), 2, batch_dims=1), picked)
    g.expect(g.OneHot("i", 3, 1.0, 0.0), np.eye(4, 3, dtype=np.float32)[index])
    g.expect(g.Cumsum("x", 1, exclusive=True, reverse=True), x[:, ::-1].cumsum(1)[:, ::-1] - x)
    g.expect(g.Mean("x", [0, -1], keep_dims=True), x.mean((0, 2), keepdims=True))
    g.expect(g.Sum("x", []), x)
    g.expect(g.ArgMin("x", 1), x.argmin(1))
    g.expect(g.TopKV2("x", 2) + ":1", np.argsort(-x)[..., :2].astype(np.int32))
    g.expect(g.Where(g.Greater("x", 0.0)), np.argwhere(x > 0))
    g.expect(g.MatrixBandPart("x", -1, 1), np.tril(x, 1))
    g.expect(g.BatchMatMulV2("x", "x", adj_x=True), x.mT @ x)
    check(g)


def test_an_index_does_not_count_from_the_end(g):
    g.GatherV2(g.input("x", random(3)), g.input("i", np.int32([-1])), 0, name="lookup")
    with pytest.raises(graphsink.RunError, match=r"'lookup'.*out of range"):
        g.compile().run(g.feeds)


def test_matrix_inverse_pivots_and_refuses_a_singular_matrix(g):
    x = random(3, 5, 5)
    x[0, 0, 0], x[1] = 0, np.eye(5)[::-1] + 1e-9
    g.expect(g.MatrixInverse(g.input("x", x), name="inverse"), np.linalg.inv(x))
    g.expect(g.MatrixInverse("x", adjoint=True), np.linalg.inv(x.mT))
    model = g.compile()
    assert_close(model.run(g.feeds), g.expected)
    x[2, 3] = 2 * x[2, 1]
    with pytest.raises(graphsink.RunError, match="the matrix is singular"):
        model.run({"x": x})


def test_a_float16_inverse_needs_automatic_cast(g, tmp_path):
    x = (random(4, 4) + 3 * np.eye(4)).astype(np.float16)
    g.MatrixInverse(g.input("x", x), name="y", T=np.float16)
    with pytest.raises(graphsink.UnsupportedError, match="AutoCastMode"):
        g.compile()
    (tmp_path / "init.conf").write_text("AutoCastMode = 1\n")
    expected = {"y": np.linalg.inv(x.astype(np.float64)).astype(np.float16)}
    assert_close(g.compile(op_info_dir=tmp_path).run(g.feeds), expected, rtol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_erfc_is_exact_at_zero_and_at_the_ends(g, dtype):
    g.expect(
        g.Erfc(g.input("x", np.array([0, np.inf, -np.inf], dtype))), np.array([1, 0, 2], dtype)
    )
    assert_close(g.compile().run(g.feeds), g.expected, rtol=0, atol=0)


def test_a_float_range_counts_its_steps_in_its_own_type(g):
    for limit in 0.3, g.input("limit", np.float32(0.3)):
        g.expect(g.Range(0.0, limit, 0.1), np.float32([0, 0.1, 0.2]))
    assert_close(g.compile().run(g.feeds), g.expected)
