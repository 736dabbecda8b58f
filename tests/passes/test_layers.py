"""Layout choice, and the folding of scales and shifts into weights."""

import numpy as np
import pytest
from passes.graphs import optimized
from support import random

IMAGE = {"x": random(2, 8, 6, 6)}
WEIGHTS = {name: random(8, seed=seed) for seed, name in enumerate(["b", "gain", "shift", "mean"])}
WEIGHTS |= {
    "variance": random(8) ** 2 + 0.5,
    "w": random(8, 8, 1, 1) / 3,
    "w3": random(8, 8, 3, 3) / 8,
}
NORM = "y = BatchNormalization(c, gain, shift, mean, variance)"


@pytest.mark.parametrize("layer", ["Conv(x, w3)", "Conv(x, w3, b)", "Conv<group=8>(x, single, b)"])
def test_batch_norm_folds_into_a_convolution(layer):
    left = optimized(f"c = {layer} {NORM}", IMAGE, WEIGHTS | {"single": random(8, 1, 3, 3)})
    assert left == {"Transpose": 2, "Conv": 1, "add": 1}


def test_batch_norm_folds_into_a_dense_layer():
    text = f"c = Gemm<transB=1>(x, dense, b) {NORM}"
    left = optimized(text, {"x": random(3, 5)}, WEIGHTS | {"dense": random(8, 5)})
    assert left == {"MatMul": 1, "add": 1}


def test_a_layer_with_another_user_is_not_duplicated():
    left = optimized(f"c = Conv(x, w) {NORM}", IMAGE, WEIGHTS, "y c")
    assert (left["Conv"], left["mul"]) == (1, 1)


@pytest.mark.parametrize(
    "scale", [random(3, 1), np.float32([1, np.inf, 2])], ids=["per_row", "infinite"]
)
def test_scales_that_must_stay_out_of_the_weights(scale):
    left = optimized(
        "m = MatMul(x, w) y = Mul(m, s)", {"x": random(3, 4)}, {"w": random(4, 3), "s": scale}
    )
    assert left == {"MatMul": 1, "mul": 1}


@pytest.mark.parametrize("shape", [(2, 8, 6, 6), ("n", 8, "h", "w")], ids=["fixed", "open"])
@pytest.mark.parametrize(
    "between",
    [
        "b = Relu(a)",
        "b = Add(a, x)",
        "b = PRelu(a, slopes)",
        "b = MaxPool<kernel_shape=[3,2], strides=[2,1], pads=[1,0,1,1]>(a)",
        "b = AveragePool<kernel_shape=[2,3], pads=[1,1,0,1], count_include_pad=1>(a)",
        "g = GlobalAveragePool(a) s = Sigmoid(g) b = Mul(a, s)",
        "l, r = Split<axis=1, num_outputs=2>(a) b = Concat<axis=1>(r, l)",
        'b = Pad<mode="edge">(a, pads)',
        "b = Softmax<axis=1>(a)",
        "b = InstanceNormalization(a, gain, shift)",
        "b = GroupNormalization<num_groups=2>(a, gain, shift)",
        'b = Resize<mode="nearest">(a, "", scales)',
    ],
)
def test_a_network_stays_channels_last(between, shape):
    weights = {name: array for name, array in WEIGHTS.items() if name != "b"}
    weights |= {"slopes": random(8, 1, 1), "pads": np.array([0, 0, 1, 2, 0, 0, 0, 1])}
    weights |= {"scales": np.float32([1, 1, 2, 3])}
    left = optimized(
        f"a = Conv(x, w) {between} y = Conv(b, w)", IMAGE, weights, shapes={"x": shape}
    )
    assert left["Transpose"] == 2  # of the input, and of the output


@pytest.mark.parametrize(
    "shape", [[2, 8, 36], [2, 2, 4, 6, 6], [2, 288], [16, 6, 6], [1, 2, 48, 6, 1]]
)
def test_reshapes_keep_their_meaning_after_a_convolution(shape):
    left = optimized("c = Conv(x, w) y = Reshape(c, s)", IMAGE, WEIGHTS | {"s": np.array(shape)})
    assert left["Reshape"] == 1


@pytest.mark.parametrize(
    ("pads", "fill", "copies"),
    [
        ([0, 0, 1, 2, 0, 0, 0, 1], 0.0, 0),
        ([0, 0, 1, 2, 0, 0, 0, 1], 1.0, 1),
        ([1] + [0] * 7, 0.0, 1),
        ([0, 0, -1, -1] * 2, 0.0, 0),
    ],
    ids=["zeros", "ones", "batch", "cropping"],
)
def test_only_spatial_zeros_merge_into_a_convolution(pads, fill, copies):
    text = "a = Conv(x, w) p = Pad(a, pads, fill) y = Conv<pads=[1,1,1,1]>(p, w3)"
    weights = WEIGHTS | {"pads": np.array(pads), "fill": fill}
    assert optimized(text, IMAGE, weights)["Pad"] == copies


def test_a_scale_that_would_overflow_the_weights_stays_out():
    feeds = {"x": np.full((2, 4), 1e-25, np.float32)}
    weights = {"w": random(4, 3) * 1e20, "s": np.float32([1e20, 2e20, 3e20])}
    assert optimized("m = MatMul(x, w) y = Mul(m, s)", feeds, weights) == {"MatMul": 1, "mul": 1}
