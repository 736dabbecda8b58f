"""Vector loads and stores of bytes, on every target and between guard pages."""

import platform

import numpy as np
from cpu.conftest import _request, _run
from cpu.formulas import feed, op
from onnx import TensorProto
from options.aipp_reference import config, identity, noise, parameters, preprocess
from support import model, node

import graphsink


def test_spaced_bytes(check):
    def floats(dtype, *shape):
        x = feed(*shape, fill=lambda g, shape: g.integers(0, 256, shape).astype(dtype))
        return lambda step: op(
            "Cast", op("Slice", x, [0], [999], [1], [step]), to=TensorProto.FLOAT
        )

    # Each row ends on the last byte that a whole vector needs.
    outputs = {f"every_{step}": floats(np.uint8, 2, 31 * step + 1)(step) for step in range(1, 6)}
    outputs |= {f"signed_{step}": floats(np.int8, "m", "n")(step) for step in (1, 3)}
    x = feed("m", "n") * 256.0
    outputs["stored"] = op("Cast", op("Clip", x, 0.0, 255.0), to=TensorProto.UINT8)
    one_over = op("Clip", feed(3, 17) * 256.0 + feed(3, 1), 0.0, 255.0)
    outputs["stored_one_lane"] = op("Cast", one_over, to=TensorProto.UINT8)
    outputs["stored_signed"] = op("Cast", op("Clip", x, -128.0, 127.0), to=TensorProto.INT8)
    check(outputs, [{"m": 2, "n": n} for n in (1, 15, 46, 67)])


def test_a_vector_cast_wraps_as_a_scalar_one_does():
    numbers = [
        -1.9,
        255.9,
        256,
        300,
        -200,
        2**24 + 2,
        2**31,
        -(2**40),
        2**63,
        -1e30,
        np.inf,
        np.nan,
    ]
    feeds = {"x": np.array(numbers * 3, np.float32)}
    proto = model([node("Neg", "x", "t"), node("Cast", "t", to=TensorProto.UINT8)], feeds)
    got = graphsink.compile(proto).run({"x": -feeds["x"]})["y"]
    assert got.tolist() == [255, 255, 0, 44, 56, 2, 0, 0, 255, 0, 255, 0] * 3


def test_paired_and_listed_bytes(target, runner, tmp_path):
    """AIPP is what reads bytes in those ways. Its images fill their buffer exactly."""
    command = runner("aarch64" if target == "aarch64" else platform.machine())
    even = {"input_format": "YUV420SP_U8", "src_image_size_w": 32, "src_image_size_h": 2}
    odd = even | {"src_image_size_w": 34, "crop": 1, "crop_size_w": 31, "crop_size_h": 2}
    odd |= {"load_start_pos_w": 2, "padding": 1, "left_padding_size": 1}
    packed = even | {"input_format": "RGB888_U8"}

    def build(fields):
        (path := tmp_path / "aipp.cfg").write_text(config(fields))
        built = graphsink.compile(identity((1, 3, 2, 32)), insert_op_conf=path, target=target)
        built.save(tmp_path / "model.om")
        return built.summary()

    def compare(summary, fields, length):
        image = noise(*summary["inputs"][0]["shape"])
        want = preprocess(image.ravel()[:length], fields, 3, 2, 32)[None]
        feeds = {"x": image, "ascend_dynamic_aipp_data": parameters([fields])}
        request = _request(summary, feeds, {"y": want})
        for side in "start", "end":
            got = _run([*command, tmp_path / "model.om", "2", side], request, summary)
            np.testing.assert_array_equal(got["y"], want)

    compare(build(even), even, 96)
    compare(build(odd), odd, 102)
    dynamic = build({"aipp_mode": "dynamic", "max_src_image_size": 192})
    for fields, length in (even, 96), (odd, 102), (packed, 192):
        compare(dynamic, fields, length)
