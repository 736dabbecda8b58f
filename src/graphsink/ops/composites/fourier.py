"""Discrete Fourier transforms as matrix products.

A signal has shape [..., length, parts], with 1 part if it is real and 2 if it is complex. Short
lengths take one product, long ones a product for each factor (Cooley-Tukey). A length with a large
prime factor, or one that is open, becomes a convolution of a length that does factor (Bluestein).
"""

import math
from collections.abc import Sequence

from graphsink import ops
from graphsink.ir import Dim, DType, Value, dims, dtypes
from graphsink.ops.composites.selection import stack

_LONGEST_DIRECT = 512
_PREFERRED_FACTOR = 64


@ops.widened
def dft(z: Value, bins: Dim) -> Value:
    """The first `bins` frequencies."""
    length = z.shape[-2]
    factors = _factors(length) if isinstance(length, int) else None
    if factors and len(factors) == 1:
        return _direct(z, bins)
    spectrum = ops.slice_axis(_factored(z, factors) if factors else _chirp(z), -2, 0, bins)
    if z.shape[-1] == 2:
        return spectrum
    # A bin that is its own mirror image is real, which rounding would blur.
    k = ops.unsqueeze(ops.iota(bins), 1)
    real = ops.equal(k, 0) | ops.equal(k * 2, length)
    return ops.where(real & ops.constant([False, True]), 0, spectrum)


@ops.widened
def inverse_dft(z: Value) -> Value:
    return _conjugate(dft(_conjugate(z), z.shape[-2])) / z.shape[-2]


@ops.widened
def inverse_real_dft(half: Value, length: Dim) -> Value:
    """The real signal whose spectrum starts with `half`."""
    bins = length // 2 + 1
    k = ops.unsqueeze(ops.iota(bins), 1)
    mirrored = (k > 0) & (k * 2 < length)  # these also stand for their conjugates
    spectrum = fit(half, bins) * (ops.cast(mirrored, half.dtype) + 1)
    return ops.slice_axis(inverse_dft(fit(spectrum, length)), -1, 0, 1)


def fit(z: Value, length: Dim) -> Value:
    """`z`, cut or filled with zeros to `length`."""
    return ops.pad_axis(z, -2, 0, length - z.shape[-2])


def _factors(length: int) -> list[Dim] | None:
    if length <= _LONGEST_DIRECT:
        return [length]
    divisors = [d for d in range(2, _LONGEST_DIRECT + 1) if length % d == 0]
    if not divisors:
        return None
    wanted = min(_PREFERRED_FACTOR, math.isqrt(length))
    first = min(divisors, key=lambda d: abs(d - wanted))
    rest = _factors(length // first)
    return rest and [first, *rest]


def _roots(powers: Value, order: Dim, dtype: DType) -> Value:
    """exp(-2 pi i * powers / order). Whole turns are dropped in integers, where that is exact."""
    angle = ops.cast(ops.remainder(powers, order), dtypes.FLOAT64) * math.tau / order
    return ops.cast(stack([ops.cos(angle), -ops.sin(angle)], -1), dtype)


def _conjugate(z: Value) -> Value:
    return z if z.shape[-1] == 1 else z * ops.constant([1, -1], z.dtype)


def _multiply(z: Value, w: Value) -> Value:
    """The product with a complex `w`."""
    product = ops.slice_axis(z, -1, 0, 1) * w
    if z.shape[-1] == 1:
        return product
    return product + ops.slice_axis(z, -1, 1, 1) * ops.flip(_conjugate(w), -1)


def _times_table(rows: Dim, columns: Dim) -> Value:
    return ops.unsqueeze(ops.iota(rows), 1) * ops.iota(columns)


def _direct(z: Value, bins: Dim) -> Value:
    *batch, length, parts = z.shape
    matrix = ops.unsqueeze(_roots(_times_table(length, bins), length, z.dtype), 1)
    if parts == 2:  # the rows for imaginary parts hold i times the roots
        matrix = ops.concat([matrix, ops.flip(_conjugate(matrix), -1)], 1)
    rows = ops.reshape(z, (dims.product(batch), length * parts))
    product = ops.matmul(rows, ops.reshape(matrix, (length * parts, bins * 2)))
    return ops.reshape(product, (*batch, bins, 2))


def _factored(z: Value, factors: Sequence[Dim]) -> Value:
    *batch, length, parts = z.shape
    first, *others = factors
    if not others:
        return _direct(z, length)
    rest = dims.product(others)
    z = _direct(ops.move_axis(ops.reshape(z, (*batch, first, rest, parts)), -3, -2), first)
    z = _multiply(z, _roots(_times_table(rest, first), length, z.dtype))
    z = _factored(ops.move_axis(z, -3, -2), others)
    return ops.reshape(ops.move_axis(z, -3, -2), (*batch, length, 2))


def _chirp(z: Value) -> Value:
    length = z.shape[-2]
    cube_root = ops.power(ops.as_value(2 * length, dtypes.FLOAT64), 1 / 3)
    side = ops.to_dim(ops.cast(cube_root, dtypes.INT64) + 1, 1, 1290)  # the cube is a valid dim
    factors, size = [side] * 3, side * side * side
    distance = ops.minimum(ops.iota(size), size - ops.iota(size))
    chirp = _roots(distance * distance, 2 * length, z.dtype)
    front = ops.slice_axis(chirp, 0, 0, length)
    signal = _factored(fit(_multiply(z, front), size), factors)
    product = _multiply(signal, _factored(_conjugate(chirp), factors))
    convolved = ops.slice_axis(_factored(_conjugate(product), factors), -2, 0, length)
    return _multiply(_conjugate(convolved), front) / size
