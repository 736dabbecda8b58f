"""Quantised kernels, with every instruction that multiplies bytes. Integer results are exact."""

import ml_dtypes
import numpy as np
import pytest
from cpu.conftest import targets
from cpu.formulas import feed, op

I8, U8 = np.int8, np.uint8
pytestmark = pytest.mark.parametrize(
    "target",
    targets(
        *("x86-64-v3", "x86-64-v3+vnni", "x86-64-v4", "x86-64-v4+vnni", "x86-64-v4+amx+vnni"),
        *("aarch64", "aarch64+dotprod", "aarch64+i8mm"),
    ),
    indirect=True,
)


def drawn(generator, shape, dtype):
    """Over the whole range, with both ends far more often than by chance."""
    ends = ml_dtypes.iinfo(dtype)
    margin = (ends.max - ends.min) // 4 + 1
    numbers = generator.integers(ends.min - margin, ends.max + margin, shape, endpoint=True)
    return np.asarray(numbers.clip(ends.min, ends.max)).astype(dtype)


def codes(*shape, dtype=I8):
    return drawn(np.random.default_rng([2, *shape]), shape, dtype)


def fed(*shape, dtype=U8):
    return feed(*shape, fill=lambda generator, sizes: drawn(generator, sizes, dtype))


def scales(*shape):
    return np.random.default_rng([3, *shape]).uniform(0.01, 0.1, shape).astype(np.float32)


def matrix(depth, columns, dtype, block=0, zero=False):
    shape = (-(-depth // block), columns) if block else (columns,)
    zeros = [codes(*shape, dtype=dtype)] if zero else []
    numbers = codes(depth, columns, dtype=dtype)
    axis = {"axis": 0, "block_size": block} if block else {"axis": 1}
    return op("DequantizeLinear", numbers, scales(*shape), *zeros, **axis)


def kinds(summary):
    return {kernel["name"].split("_")[0] for kernel in summary["kernels"]}


def test_matrix_products(check):
    def product(*inputs):
        return op("MatMulInteger", *inputs)

    full = feed(7, 4100, fill=lambda generator, shape: np.full(shape, 255, U8))
    rarely_large = (codes(64, 100) // 4).astype(I8)
    rarely_large[10:12, 70], rarely_large[62:, 3] = (127, 2), (-128, -1)
    shapes = [(1, 1, 2), (1, 72, 129), (5, 7, 15), (29, 12, 65), (300, 36, 17), (49, 192, 40)]
    summary = check(
        {f"{m}x{k}x{n}": product(fed(m, k), codes(k, n)) for m, k, n in shapes}
        | {
            "extremes": product(full, np.tile(I8([127, -128]), (4100, 9))),
            "few_pairs_saturate": product(fed(9, 64), rarely_large),
            "none_saturates": product(fed(9, 64), (codes(64, 50) // 2).astype(I8)),
            "signed": product(fed(3, 5, 8, dtype=I8), codes(8, 20), I8(-7), codes(20)),
            "unsigned_weights": product(fed(6, 9), codes(9, 33, dtype=U8), U8(200), U8(3)),
            "centred_weights": product(fed(6, 8), codes(8, 33, dtype=U8), U8(128), U8(128)),
            "zero_at_run_time": product(fed(6, 8), codes(8, 18), fed(), I8(5)),
            "zero_for_each_row": product(fed(6, 8), codes(8, 19), fed(6), I8(5)),
            "transposed": product(fed(12, 5).transpose(1, 0), codes(12, 3)),
            "open_rows": product(fed("n", 20), codes(20, 70), U8(9)),
            "open_rows_deep": product(fed("n", 96), codes(96, 33), U8(9)),
        },
        [{"n": 1}, {"n": 23}],
    )
    assert "product" not in kinds(summary)


def test_convolutions(check):
    def conv(image, filters, zero=77, **attributes):
        return op("ConvInteger", fed(*image), codes(*filters), U8(zero), **attributes)

    ones, unsigned = [1] * 4, codes(6, 4, 3, 3, dtype=U8)
    last = fed(1, 9, 9, 3).transpose(0, 3, 1, 2)
    summary = check(
        {
            "padded": conv((2, 8, 5, 6), (20, 8, 3, 3), pads=ones),
            "odd_channels": conv((1, 9, 5, 5), (5, 9, 3, 2), pads=ones, dilations=[1, 2]),
            "image": conv((1, 3, 11, 12), (17, 3, 7, 7), pads=[3] * 4, strides=[2, 2]),
            "image_channels_last": op("ConvInteger", last, codes(8, 3, 3, 3)),
            "image_dilated": conv((1, 2, 7, 7), (3, 2, 2, 2), dilations=[2, 2]),
            "grouped": conv((1, 10, 4, 4), (6, 5, 1, 1), group=2),
            "grouped_windows": conv((1, 16, 13, "n"), (140, 8, 3, 3), pads=ones, group=2),
            "strided_points": conv((2, 32, 9, 9), (40, 32, 1, 1), strides=[2, 2]),
            "depthwise": conv((1, 19, 6, 11), (19, 1, 3, 3), pads=ones, group=19),
            "depthwise_at_0": conv((1, 16, 9, 9), (32, 1, 5, 5), 0, strides=[2, 2], group=16),
            "depthwise_7x7": conv((2, 17, 3, "n"), (17, 1, 7, 7), pads=[3] * 4, group=17),
            "depthwise_1d": conv((1, 18, 30), (18, 1, 4), pads=[5, 0], dilations=[2], group=18),
            "depthwise_3d": conv((1, 3, 4, 4, 4), (3, 1, 2, 3, 1), pads=[2] * 6, group=3),
            "depthwise_9_bits": op("ConvInteger", fed(1, 6, 4, 4), unsigned[:, :1], fed(), group=6),
            "one_axis": conv((1, 8, "n"), (4, 8, 3), pads=[1, 1]),
            "zero_points": op(
                "ConvInteger", fed(1, 8, 5, 5), unsigned, fed(), unsigned[:, 0, 0, 0],
                pads=ones, group=2,
            ),
        },
        [{"n": 1}, {"n": 19}],
    )  # fmt: skip
    assert not kinds(summary) & {"product", "stencil", "depthwise"}


def test_requantised_layers(check):
    """Scales that are powers of two leave no rounding but the quantisation's, ties included."""

    def through_codes(x, scale, zero):
        return op("DequantizeLinear", op("QuantizeLinear", x, scale, zero), scale, zero)

    def layer(x, *filters, **attributes):
        steps = 2.0 ** -(7 + np.arange(filters[0]) % 3)
        weights = op("DequantizeLinear", codes(*filters), steps, axis=0)
        return op("Conv", x, weights, np.arange(filters[0]) / 4, **attributes)

    x = through_codes(feed(1, 8, 6, 7), 1 / 32, I8(-3))
    wide = through_codes(op("Relu", layer(x, 20, 8, 1, 1)), 1 / 64, I8(-128))
    mixed = op("Clip", layer(wide, 20, 1, 3, 3, group=20, pads=[1] * 4), 0.0, 6.0)
    narrow = through_codes(layer(through_codes(mixed, 1 / 16, U8(1)), 8, 20, 1, 1), 1 / 8, I8(5))
    shortcut = through_codes(layer(x, 8, 8, 3, 3, pads=[1] * 4), 1 / 4, U8(131))
    summary = check({"y": op("QuantizeLinear", narrow + shortcut, 1 / 2, I8(11))})
    assert {kernel["dtype"] for kernel in summary["kernels"]} <= {"uint8", "int8"}


def test_packed_weights(check):
    every_float8 = np.arange(-400, 400).reshape(40, 20).astype(ml_dtypes.float8_e4m3fn)
    filters = op("DequantizeLinear", codes(18, 9, 3, 3), scales(18), axis=0)
    positions = feed(2, 3, fill=lambda generator, shape: generator.integers(-9, 9, shape))
    check(
        {
            "int8": feed(3, 13) @ matrix(13, 70, I8),
            "uint8_blocks": feed(40, 300) @ matrix(300, 17, U8, 4, zero=True),
            "int4": feed("n", 520) @ matrix(520, 67, ml_dtypes.int4, 32),
            "uint4": feed(1, 2100) @ matrix(2100, 33, ml_dtypes.uint4, 16, zero=True),
            "odd_blocks": feed(2, 10) @ matrix(10, 5, ml_dtypes.uint4, 3),
            "float8": feed(2, 40) @ op("DequantizeLinear", every_float8, 0.5),
            "conv": op("Conv", feed(1, 9, 5, 5), filters, pads=[1] * 4),
            "rows": op("Gather", matrix(9, 37, ml_dtypes.int4, 4, zero=True), positions),
            "columns": op("Gather", matrix(40, 9, ml_dtypes.uint4, 16), positions, axis=1),
        },
        [{"n": 1}, {"n": 50}],
    )


def test_rows_rounded_in_blocks(check):
    """Rounding loses nothing of these rows: a block holds multiples of its peak over 127."""

    def rows(*shape):
        def fill(generator, sizes):
            numbers = drawn(generator, sizes, I8).clip(-127).astype(np.float32)
            numbers[..., ::16] = 127
            return numbers * 2.0 ** (np.arange(sizes[-1], dtype=np.float32) // 32 % 3)

        return feed(*shape, fill=fill)

    summary = check(
        {
            "int8": rows(3, 13) @ matrix(13, 70, I8),
            "uint8": rows(14, 100) @ matrix(100, 17, U8, 64, zero=True),
            "int4": rows("n", 520) @ matrix(520, 67, ml_dtypes.int4, 32),
            "whole_panels": rows("n", 96) @ matrix(96, 320, ml_dtypes.uint4, 32, zero=True),
            "one_row": rows(1, 64) @ matrix(64, 192, I8, 32),
            "uint4": rows(2, 1, 2100) @ matrix(2100, 33, ml_dtypes.uint4, 16, zero=True),
        },
        [{"n": 0}, {"n": 1}, {"n": 110}],
        activation_type="int8",
    )
    assert kinds(summary) == {"blockproduct"}


def test_saturation_that_is_corrected_afterwards(check):
    """So few pairs are large that the kernel takes its other way to the exact sums."""
    filters = (codes(40, 64, 3, 3) // 4).astype(I8)
    filters[37, 62:, 2, 2], filters[0, :2, 0, 1] = (127, 127), (-128, -1)
    image = feed(1, 64, 4, 5, fill=lambda generator, shape: np.full(shape, 255, U8))
    check({"y": op("ConvInteger", image, filters, U8(3), pads=[1] * 4)})
