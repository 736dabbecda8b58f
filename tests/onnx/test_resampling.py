"""Resizing, sampling at coordinates, and Col2Im."""

import itertools

import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

TRANSFORMS = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"]
TRANSFORMS += ["asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
OPEN = {"x": ["n", 2, "h", "w"]}
IMAGES = [{"x": random(1, 2, 4, 8)}, {"x": random(2, 2, 6, 5)}]


def check_all(op_type, forms, feeds, weights=None, **options):
    """Checks one model with a node for each pair of inputs and attributes."""
    nodes = [node(op_type, ins, f"y{i}", **attributes) for i, (ins, attributes) in enumerate(forms)]
    outputs = " ".join(n.output[0] for n in nodes)
    check(model(nodes, feeds[0], weights, outputs, **options), *feeds)


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("shapes", [None, OPEN])
def test_resize(transform, shapes):
    weights = {"whole": np.float32([2, 3]), "odd": np.float32([0.5, 1.7]), "sizes": [1, 16]}
    modes = [{"nearest_mode": rounding} for rounding in ROUNDINGS]
    modes += [{"mode": "linear"}, {"mode": "cubic", "exclude_outside": 1}]
    common = {"coordinate_transformation_mode": transform, "axes": [2, 3]}
    operands = ["x _ whole", "x _ odd", "x _ _ sizes"]
    forms = [(inputs, mode | common) for mode in modes for inputs in operands]
    if shapes:  # these take many kernels, so the transforms share the combinations out
        forms = forms[TRANSFORMS.index(transform) % 4 :: 4]
    check_all("Resize", forms, IMAGES if shapes else IMAGES[:1], weights, shapes=shapes)


def test_resize_to_sizes_lands_exactly_on_a_pixel():
    """The middle of 7 is 3. Dividing by the scale in float32 gives a little less."""
    feeds = {"x": np.arange(7, dtype=np.float32)}
    proto = model([node("Resize", "x _ _ sizes", nearest_mode="floor")], feeds, {"sizes": [1]})
    assert_close(run_compiled(proto, feeds), {"y": np.float32([3])})


def test_resize_with_antialias_and_aspect_policies():
    forms = [
        ("x _ _ sizes", {"mode": m, "antialias": 1, "axes": [2, 3], "keep_aspect_ratio_policy": p})
        for m, p in itertools.product(["linear", "cubic"], ["stretch", "not_larger", "not_smaller"])
    ]
    feeds = [{"x": random(1, 2, 8, 16)}, {"x": random(2, 2, 12, 6)}]
    check_all("Resize", forms, feeds, {"sizes": [4, 4]}, shapes=OPEN)


def test_resize_in_opset_11():
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    shifted = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    forms = [("x roi none sizes", crop), ("x roi none sizes", crop | {"mode": "linear"})]
    forms += [("x none none sizes", shifted), ("x none scales", shifted)]
    weights = {"roi": np.float32([0, 0, 0.1, -0.2, 1, 1, 1.3, 0.9]), "none": np.float32([])}
    weights |= {"sizes": [1, 2, 5, 6], "scales": np.float32([1, 1, 3, 1 / 3])}
    check_all("Resize", forms, IMAGES[:1], weights, opset=11)


@pytest.mark.parametrize(
    ("op_type", "opset", "scale"), [("Upsample", 7, 1.5), ("Upsample", 9, 2.5), ("Resize", 10, 0.7)]
)
def test_early_resizing(op_type, opset, scale):
    scales = [1.0, 1.0, 2.0, scale]
    inputs, given = ("x", {"scales": scales}) if opset == 7 else ("x scales", {})
    forms = [(inputs, given | {"mode": mode}) for mode in ("nearest", "linear")]
    feeds = [*IMAGES, {"x": random(1, 2, 1, 10)}]
    check_all(op_type, forms, feeds, {"scales": np.float32(scales)}, opset=opset, shapes=OPEN)


def test_resized_integers_round_and_saturate():
    feeds = {"x": np.uint8([0, 0, 255, 255])}
    proto = model([node("Resize", "x _ _ sizes", mode="cubic")], feeds, {"sizes": [8]})
    expected = np.uint8([0, 0, 0, 58, 197, 255, 255, 255])
    assert_close(run_compiled(proto, feeds), {"y": expected})


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
def test_grid_sample(mode):
    forms = [
        ("x grid", {"mode": mode, "padding_mode": padding, "align_corners": corners})
        for padding, corners in itertools.product(["zeros", "border", "reflection"], [0, 1])
    ]
    feeds = [image | {"grid": random(len(image["x"]), 5, 6, 2) * 1.5} for image in IMAGES]
    check_all("GridSample", forms, feeds, opset=16, shapes=OPEN | {"grid": ["n", 5, 6, 2]})


def test_affine_grid():
    forms = [("theta size", {"align_corners": corners}) for corners in (0, 1)]
    feeds = [{"theta": random(2, 2, 3), "size": np.array([2, 1, h, 4])} for h in (3, 2)]
    check_all("AffineGrid", forms, feeds)


BOXES = np.float32([[0, 0, 7, 6], [-5, 1.2, 3, 30], [2, 2, 2, 2], [20, 20, 25, 25], [1, 3, 5, 9]])


@pytest.mark.parametrize(("opset", "mode"), [(10, "avg"), (16, "avg"), (16, "max")])
def test_roi_align(opset, mode):
    common = {"mode": mode, "output_height": 2, "output_width": 3, "spatial_scale": 0.75}
    forms = [("x rois images", common | {"sampling_ratio": ratio}) for ratio in (0, 2)]
    feeds = [IMAGES[1] | {"rois": BOXES[:k], "images": np.arange(k) % 2} for k in (5, 0)]
    shapes = OPEN | {"rois": ["k", 4], "images": ["k"]}
    check_all("RoiAlign", forms, feeds, opset=opset, shapes=shapes)


def test_max_roi_pool():
    forms = [("x rois", {"pooled_shape": [2, 3], "spatial_scale": scale}) for scale in (1.0, 0.5)]
    rois = np.column_stack([np.float32([0, 1, 1, 0, 1]), BOXES])
    check_all("MaxRoiPool", forms, [IMAGES[1] | {"rois": rois}], shapes=OPEN)


@pytest.mark.parametrize("shapes", [None, {"x": ["n", 12, "places"]}])
@pytest.mark.parametrize(
    ("attributes", "places"),
    [
        ({"dilations": [3, 2], "pads": [1, 0, 0, 2]}, 5 * 18),
        ({"strides": [2, 3]}, 3 * 6),  # tiles that leave the last row and columns empty
        ({"strides": [2, 3], "pads": [1, 1, 0, 0]}, 4 * 7),
    ],
)
def test_col2im_of_dense_and_of_disjoint_blocks(attributes, places, shapes):
    feeds, weights = [{"x": random(2, 12, places)}], {"image": [7, 20], "block": [2, 3]}
    check_all("Col2Im", [("x image block", attributes)], feeds, weights, shapes=shapes)


def test_col2im():
    attributes = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2]}
    feeds = [{"x": random(n, 12, 9)} for n in (1, 3)]
    weights, shapes = {"image": [5, 5], "block": [2, 3]}, {"x": ["n", 12, 9]}
    check_all("Col2Im", [("x image block", attributes)], feeds, weights, shapes=shapes)
