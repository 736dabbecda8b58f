"""Decoders for GGUF block formats. Each maps uint8 [blocks, bytes] to float32 [blocks, values]."""

from collections.abc import Callable
from typing import NamedTuple

import ml_dtypes
import numpy as np

from graphsink import ops
from graphsink.ir import DType, Value, dtypes
from graphsink.ir.dtypes import FLOAT16, FLOAT32, INT8, UINT8

_NONLINEAR_LEVELS = (-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113)


def _bytes(blocks: Value, start: int, count: int) -> Value:
    return ops.slice_axis(blocks, 1, start, count)


def _signed(blocks: Value, start: int, count: int) -> Value:
    return ops.bitcast(_bytes(blocks, start, count), INT8)


def _float(blocks: Value, start: int, dtype: DType = FLOAT16) -> Value:
    """The little-endian float at `start`, as a float32 column."""
    word = np.dtype(f"uint{8 * dtype.itemsize}")
    parts = (ops.cast(_bytes(blocks, start + i, 1), word) * 256**i for i in range(dtype.itemsize))
    return ops.widen(ops.bitcast(sum(parts, next(parts)), dtype))


def _fields(blocks: Value, start: int, count: int, bits: int, run: int) -> Value:
    """`count` fields. Each `run` bytes give all their lowest fields, then the next ones up."""
    rows, length = blocks.shape[0], count * bits // 8
    runs = ops.reshape(_bytes(blocks, start, length), (rows, length // run, 1, run))
    shifts = ops.constant(np.arange(0, 8, bits)[:, None], UINT8)
    return ops.reshape(ops.shift_right(runs, shifts) & (2**bits - 1), (rows, count))


def _scaled(codes: Value, scales: Value, offsets: Value | None = None, *, zero: int = 0) -> Value:
    """(codes - zero) * scales + offsets, where each scale covers an equal run of codes."""
    (rows, count), runs = codes.shape, scales.shape[1]
    levels = ops.reshape(ops.cast(codes, FLOAT32) - zero, (rows, runs, count // runs))
    values = levels * ops.unsqueeze(scales, 2)
    values = values if offsets is None else values + ops.unsqueeze(offsets, 2)
    return ops.reshape(values, codes.shape)


def _nibbles(b: Value, start: int) -> Value:
    return _fields(b, start, 32, 4, 16)


def _five_bits(b: Value, start: int) -> Value:
    return _fields(b, start, 32, 1, 1) * 16 + _nibbles(b, start + 4)


def _nonlinear(codes: Value) -> Value:
    return ops.take(ops.constant(_NONLINEAR_LEVELS, FLOAT32), codes)


def _doubled_float4(codes: Value) -> Value:
    levels = np.arange(16, dtype=UINT8).view(ml_dtypes.float4_e2m1fn).astype(FLOAT32)
    return ops.take(ops.constant(levels * 2 + 0), codes)  # the formats have no negative zero


def _q2_k(b: Value) -> Value:
    scales = _scaled(_bytes(b, 0, 16) & 15, _float(b, 80))
    floors = _scaled(ops.shift_right(_bytes(b, 0, 16), 4), _float(b, 82))
    return _scaled(_fields(b, 16, 256, 2, 32), scales, -floors)


def _q3_k(b: Value) -> Value:
    steps = _fields(b, 96, 16, 4, 8) + _fields(b, 104, 16, 2, 4) * 16
    codes = _fields(b, 32, 256, 2, 32) + _fields(b, 0, 256, 1, 32) * 4
    return _scaled(codes, _scaled(steps, _float(b, 108), zero=32), zero=4)


def _with_six_bit_scales(b: Value, codes: Value) -> Value:
    def eight(start: int, shift: int) -> Value:
        """Four lie in the low bits of four bytes; the others borrow those bytes' top bits."""
        front, low = _bytes(b, start, 4), ops.shift_right(_bytes(b, 12, 4), shift) & 15
        return ops.concat([front & 63, ops.shift_right(front, 6) * 16 + low], 1)

    return _scaled(codes, _scaled(eight(4, 0), _float(b, 0)), -_scaled(eight(8, 4), _float(b, 2)))


def _q5_k(b: Value) -> Value:
    return _with_six_bit_scales(b, _fields(b, 48, 256, 4, 32) + _fields(b, 16, 256, 1, 32) * 16)


def _q6_k(b: Value) -> Value:
    codes = _fields(b, 0, 256, 4, 64) + _fields(b, 128, 256, 2, 32) * 16
    return _scaled(codes, _scaled(_signed(b, 192, 16), _float(b, 208)), zero=32)


def _iq4_xs(b: Value) -> Value:
    steps = _fields(b, 4, 8, 4, 1) + _fields(b, 2, 8, 2, 1) * 16
    return _scaled(_nonlinear(_fields(b, 8, 256, 4, 16)), _scaled(steps, _float(b, 0), zero=32))


def _tq1_0(b: Value) -> Value:
    """A byte is a fraction of 256, whose leading base-3 digits are the codes."""
    planes = [
        _bytes(b, start, count) * 3**digit
        for start, count, digits in ((0, 32, 5), (32, 16, 5), (48, 4, 4))
        for digit in range(digits)
    ]
    codes = ops.shift_right(ops.cast(ops.concat(planes, 1), dtypes.INT32) * 3, 8)
    return _scaled(codes, _float(b, 52), zero=1)


def _mxfp4(b: Value) -> Value:
    halved_scales = ops.constant(2.0 ** (np.arange(256) - 128), FLOAT32)
    return _scaled(_doubled_float4(_nibbles(b, 1)), ops.take(halved_scales, _bytes(b, 0, 1)))


def _nvfp4(b: Value) -> Value:
    """The scales are float8 without a sign. Its NaN counts as 0, or as 480 with the top bit set."""
    scales = np.arange(127, dtype=UINT8).view(ml_dtypes.float8_e4m3fn).astype(FLOAT32)
    halved = ops.constant(np.concatenate([scales, [0], scales, [480]]) / 2, FLOAT32)
    return _scaled(_doubled_float4(_fields(b, 4, 64, 4, 8)), ops.take(halved, _bytes(b, 0, 4)))


class Format(NamedTuple):
    values: int
    bytes: int
    decode: Callable[[Value], Value]


FORMATS = {
    "q1_0": Format(128, 18, lambda b: _scaled(_fields(b, 2, 128, 1, 1) * 2, _float(b, 0), zero=1)),
    "q2_0": Format(64, 18, lambda b: _scaled(_fields(b, 2, 64, 2, 1), _float(b, 0), zero=1)),
    "q4_0": Format(32, 18, lambda b: _scaled(_nibbles(b, 2), _float(b, 0), zero=8)),
    "q4_1": Format(32, 20, lambda b: _scaled(_nibbles(b, 4), _float(b, 0), _float(b, 2))),
    "q5_0": Format(32, 22, lambda b: _scaled(_five_bits(b, 2), _float(b, 0), zero=16)),
    "q5_1": Format(32, 24, lambda b: _scaled(_five_bits(b, 4), _float(b, 0), _float(b, 2))),
    "q8_0": Format(32, 34, lambda b: _scaled(_signed(b, 2, 32), _float(b, 0))),
    "q8_1": Format(32, 36, lambda b: _scaled(_signed(b, 4, 32), _float(b, 0))),
    "q2_k": Format(256, 84, _q2_k),
    "q3_k": Format(256, 110, _q3_k),
    "q4_k": Format(256, 144, lambda b: _with_six_bit_scales(b, _fields(b, 16, 256, 4, 32))),
    "q5_k": Format(256, 176, _q5_k),
    "q6_k": Format(256, 210, _q6_k),
    "q8_k": Format(256, 292, lambda b: _scaled(_signed(b, 4, 256), _float(b, 0, FLOAT32))),
    "iq4_nl": Format(32, 18, lambda b: _scaled(_nonlinear(_nibbles(b, 2)), _float(b, 0))),
    "iq4_xs": Format(256, 136, _iq4_xs),
    "tq1_0": Format(256, 54, _tq1_0),
    "tq2_0": Format(256, 66, lambda b: _scaled(_fields(b, 0, 256, 2, 32), _float(b, 64), zero=1)),
    "mxfp4": Format(32, 17, _mxfp4),
    "nvfp4": Format(64, 36, _nvfp4),
}
