import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

OPEN = {"x": ["n", 3, "h", "w"]}
# Negative data shows any padding that takes part in a maximum.
IMAGES = [{"x": random(*shape) - 3} for shape in [(2, 3, 7, 8), (1, 3, 6, 5), (1, 3, 5, 9)]]
WINDOWS = [
    {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 2, 1]},
    {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    {"kernel_shape": [1, 4], "strides": [3, 3], "ceil_mode": 1},
    {"kernel_shape": [2, 2], "strides": [3, 2], "dilations": [2, 3], "ceil_mode": 1},
    {"kernel_shape": [3, 4], "strides": [2, 3], "auto_pad": "SAME_UPPER"},
    {"kernel_shape": [4, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"},
    # These two are pooled one axis at a time.
    {"kernel_shape": [5, 5], "pads": [2, 1, 2, 3]},
    {"kernel_shape": [7, 6], "strides": [2, 2], "pads": [3, 2, 1, 2], "ceil_mode": 1},
]


@pytest.mark.parametrize("shapes", [None, OPEN])
@pytest.mark.parametrize(
    ("op_type", "attributes"),
    [
        ("MaxPool", {}),
        ("AveragePool", {}),
        ("AveragePool", {"count_include_pad": 1}),
        ("LpPool", {"p": 3}),
    ],
)
def test_window_geometry(op_type, attributes, shapes):
    nodes = [node(op_type, "x", f"y{i}", **w, **attributes) for i, w in enumerate(WINDOWS)]
    names = " ".join(n.output[0] for n in nodes)
    check(model(nodes, IMAGES[0], outputs=names, shapes=shapes), *IMAGES[: 3 if shapes else 1])


@pytest.mark.parametrize("storage_order", [0, 1])
def test_max_pool_indices_name_the_first_of_equal_peaks(storage_order):
    feeds = [{"x": np.round(image["x"])} for image in IMAGES]
    nodes = [node("MaxPool", "x", "y i", storage_order=storage_order, **WINDOWS[1])]
    check(model(nodes, feeds[0], outputs="y i", shapes=OPEN), *feeds)


def test_max_pool_of_int8_in_three_dims():
    feeds = {"x": (random(2, 2, 4, 5, 3) * 20 - 60).astype(np.int8)}
    nodes = [node("MaxPool", "x", "y i", kernel_shape=[2, 3, 2], pads=[1] * 6, storage_order=1)]
    check(model(nodes, feeds, outputs="y i"), feeds)


def test_max_pool_keeps_nan_and_never_points_at_padding():
    feeds = {"x": np.array([[[-np.inf, 1, np.nan]]], np.float32)}
    nodes = [node("MaxPool", "x", "y i", kernel_shape=[2], strides=[2], pads=[1, 0])]
    expected = {"y": feeds["x"][..., ::2], "i": np.array([[[0, 2]]])}
    assert_close(run_compiled(model(nodes, feeds, outputs="y i"), feeds), expected)


def test_global_pools_with_open_dims():
    nodes = [
        node("GlobalAveragePool", "x", "a"),
        node("GlobalMaxPool", "x", "b"),
        node("GlobalLpPool", "x", "c"),
        node("GlobalLpPool", "x", "d", p=1),
    ]
    check(model(nodes, IMAGES[0], outputs="a b c d", opset=7, shapes=OPEN), *IMAGES)


def test_float16_averages_do_not_overflow():
    feeds = {"x": np.full((1, 1, 4, 4), 60000, np.float16)}
    nodes = [node("AveragePool", "x", kernel_shape=[4, 4]), node("GlobalAveragePool", "x", "z")]
    got = run_compiled(model(nodes, feeds, outputs="y z"), feeds)
    assert_close(got, dict.fromkeys("yz", feeds["x"][..., :1, :1]))


def test_max_unpool_with_open_dims():
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    feeds = [{"x": random(2, 3, 4, 6)}, {"x": random(1, 3, 8, 2)}]
    nodes = [node("MaxPool", "x", "p i", **window), node("MaxUnpool", "p i", **window)]
    check(model(nodes, feeds[0], shapes=OPEN), *feeds)
