"""Kernels that load and store float16. Small whole numbers make every result exact."""

import numpy as np
from cpu.formulas import constant, feed, op, to_onnx

import graphsink


def small(generator, shape):
    return generator.integers(-1, 2, shape).astype(np.float32)


def rows_of_table(generator, shape):
    return generator.integers(0, 50, shape)


def whole(*shape):
    return constant(small(np.random.default_rng(shape), shape))


def test_kernels_convert_as_they_load_and_store(check):
    rows, image = feed("n", 37, fill=small), feed(1, 19, 9, "n", fill=small)
    hidden = op("Relu", rows @ whole(37, 53) + whole(53))
    mixed = op("Conv", image, whole(21, 19, 1, 1))
    outputs = {
        "layers": hidden @ whole(53, 19),
        "both_stored": hidden.transpose(1, 0) @ hidden,
        "sums": op("ReduceSum", hidden, [1]),
        "strided": op("Slice", hidden, [0], [53], [1], [3]),
        "lookup": op("Gather", whole(50, 35), feed("n", fill=rows_of_table)),
        "depthwise": op("Conv", mixed, whole(21, 1, 3, 3), group=21, pads=[1] * 4),
        "conv": op("Conv", mixed, whole(5, 21, 3, 3), strides=[2, 2], pads=[1] * 4),
    }
    check(outputs, [{"n": 1}, {"n": 18}], precision_mode="force_fp16")
    summary = graphsink.compile(to_onnx(outputs), precision_mode="force_fp16").summary()
    assert {kernel["dtype"] for kernel in summary["kernels"]} == {"float16"}


def test_a_panel_that_many_rows_read_is_widened_once(check):
    outputs = {
        "in_blocks": feed(251, 1500, fill=small) @ whole(1500, 203),
        "shallow": feed(400, 9, fill=small) @ whole(9, 35),
        "taps": op("Conv", feed(1, 6, 401, fill=small), whole(40, 3, 3), group=2, pads=[1, 1]),
    }
    check(outputs, precision_mode="force_fp16")
