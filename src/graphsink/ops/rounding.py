"""Chooses codes and scales for a matrix of finite floats. Every zero point is 0."""

import numpy as np

from graphsink.ir import Array, DType, dtypes
from graphsink.ir.dtypes import FLOAT16, FLOAT32, INT8
from graphsink.ops.quantized import QuantizedArray

AT_ONCE = 1 << 16  # weights; their temporaries stay in cache
# Where a block's peak may land. Codes reach further below 0, so a scale takes the opposite sign.
PEAK_CODES = {
    "int4": (-7, -7.4, -7.7, -8, -8.3, -8.6, -9),
    "int8": (-122, -123, -124, -125, -126, -127, -128),
}
# With its largest scale in this range, a matrix loses next to nothing to float16 scales.
FLOAT16_SCALES = 2.0**-13, 65504


def quantized_rows(matrix: Array, dtype: DType, block: int) -> QuantizedArray:
    """Each `block` numbers of a row share a scale."""
    step = max(1, AT_ONCE // matrix.shape[1])
    parts = [slice(first, first + step) for first in range(0, len(matrix), step)]
    scale = np.concatenate([_best_scales(_blocks(matrix[part], block), dtype) for part in parts])
    if FLOAT16_SCALES[0] <= np.abs(scale).max() <= FLOAT16_SCALES[1]:
        scale = scale.astype(FLOAT16).astype(FLOAT32)
    codes = np.empty(matrix.shape, dtype)
    for part in parts:
        whole = _rounded(_divided(_blocks(matrix[part], block), scale[part, :, None]), dtype)
        codes[part] = whole.reshape(len(whole), -1)[:, : matrix.shape[1]].astype(INT8)
    return QuantizedArray(codes, scale, np.zeros_like(scale), (1, block))


def _blocks(rows: Array, size: int) -> Array:
    filled = np.zeros((len(rows), rows.shape[1] + -rows.shape[1] % size), FLOAT32)
    filled[:, : rows.shape[1]] = rows
    return filled.reshape(len(rows), -1, size)


def _divided(numbers: Array, divisors: Array) -> Array:
    return np.asarray(numbers / np.where(divisors == 0, 1, divisors))


def _rounded(steps: Array, dtype: DType) -> Array:
    return np.asarray(np.rint(steps).clip(*dtypes.finite_range(dtype)))


def _best_scales(blocks: Array, dtype: DType) -> Array:
    """Rounds each block in several ways, fits a scale to each by least squares, keeps the best."""
    peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(-1, keepdims=True), -1)
    units, scales, errors = _divided(blocks, peaks), [], []
    for peak_code in PEAK_CODES[dtype.name]:
        codes = _rounded(units * peak_code, dtype)
        scales.append(_divided(np.vecdot(codes, units), np.vecdot(codes, codes)))
        misses = units - codes * scales[-1][..., None]
        errors.append(np.vecdot(misses, misses))
    return np.asarray(np.choose(np.argmin(errors, 0), scales) * peaks[..., 0])
