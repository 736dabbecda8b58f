"""How far a tensor is from what it should be."""

import math

import numpy as np

from graphsink.ir import Array, dtypes
from graphsink.schedule import halves
from graphsink.schedule.halves import SURELY_A_MASK

LARGEST = halves.LARGEST[dtypes.FLOAT16]
SATURATED = -0.9 * LARGEST  # a mask in float16, with whatever was added to it


def distance(got: Array, expected: Array) -> float:
    """The relative L2 error of floats; of anything else, the share of elements that differ."""
    if got.shape != expected.shape:
        return math.inf
    if not dtypes.is_float(expected.dtype):
        return float(np.mean(got != expected)) if got.size else 0
    a, b = got.astype(np.float64), expected.astype(np.float64)
    # A mask's huge numbers would drown every other error. bfloat16 rounds them.
    is_mask = np.isclose(a, b, rtol=2**-7) | ((a >= -LARGEST) & (a <= SATURATED))
    masked = (b <= -SURELY_A_MASK) & is_mask
    counted = ~(masked | (np.isinf(b) & (a == b)) | (np.isnan(a) & np.isnan(b)))
    a, b = a[counted], b[counted]
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        return math.inf
    unit = np.abs(b).max(initial=0) or 1  # the squares of large doubles would overflow
    with np.errstate(over="ignore"):
        return float(np.linalg.norm(a / unit - b / unit) / (np.linalg.norm(b / unit) or 1))


def beyond_float16(expected: Array) -> float | None:
    """The largest magnitude that float16 cannot hold, masks aside."""
    if expected.dtype != dtypes.FLOAT32:
        return None
    largest = np.abs(expected[np.isfinite(expected) & (expected > -SURELY_A_MASK)]).max(initial=0)
    return float(largest) if largest > LARGEST else None
