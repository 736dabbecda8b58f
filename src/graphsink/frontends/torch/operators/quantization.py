"""The operators that PT2E quantisation and torchao leave around the float ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.torch.registry import operator
from graphsink.frontends.torch.tensors import DTYPES, converted
from graphsink.ir import Dim, DType, Operand, Type, Value, dims, dtypes
from graphsink.ir.dtypes import FLOAT32, INT8
from graphsink.ops.composites import slicing
from graphsink.ops.composites.quantization import (
    dequantize,
    expect_scale,
    from_codes,
    stored_as,
    to_codes,
)
from graphsink.ops.elementwise import Cast
from graphsink.ops.views import replaced

Blocks = Sequence[Dim]  # for each axis, how many neighbours share a scale

NARROW_TYPES = [np.dtype(name) for name in ("int2", "uint2", "int4", "uint4")]


def _decomposed(*names: str) -> Callable[..., Any]:
    return operator(*(f"quantized_decomposed.{name}" for name in names))


def _per_block(parameter: Operand, x: Value, blocks: Blocks, what: str) -> Value:
    """In the rank of `x`, or as a scalar."""
    if not isinstance(parameter, Value):
        return converted(parameter, FLOAT32)
    if any(isinstance(size, int) and size < 1 for size in blocks) or len(blocks) != x.rank:
        raise ModelError(f"blocks of {list(blocks)} do not fit {list(x.shape)}")
    if parameter.size == 1:
        return ops.reshape(parameter, ())
    counts = [1 if n == size else n // size for n, size in zip(x.shape, blocks, strict=True)]
    if isinstance(gap := dims.product(counts) - parameter.size, int) and gap:
        raise ModelError(f"{what} has shape {list(parameter.shape)}, but must have {counts}")
    return ops.reshape(parameter, counts)


def _parameters(x: Value, blocks: Blocks, scale: Operand, zero: Operand | None) -> list[Value]:
    """The scale in float32, and the zero point in the same shape or as a scalar."""
    zero = 0 if zero is None or (isinstance(zero, Value) and zero.size == 0) else zero
    scale = expect_scale(ops.cast(_per_block(scale, x, blocks, "the scale"), FLOAT32))
    return [scale, _per_block(zero, x, blocks, "the zero point")]


def _blocked_axes(parameter: Value, x: Value) -> list[int]:
    return [axis for axis, count in enumerate(parameter.shape) if count not in (1, x.shape[axis])]


def _spread(parameter: Value, x: Value) -> Value:
    for axis in _blocked_axes(parameter, x):
        size = x.shape[axis] // parameter.shape[axis]
        parameter = slicing.repeat(parameter, axis, size, each=True)
    return parameter


def _exactly(x: Value, dtype: DType) -> Value | None:
    """`x` in an integer type, if that is sure to hold it."""
    while x.dtype != dtype and isinstance(x.op, Cast) and np.can_cast(x.inputs[0].dtype, x.dtype):
        x = x.inputs[0]
    if x.dtype == dtype:
        return x
    if (array := ops.known_or_none(x)) is None or array.size == 0:
        return None
    low, high = dtypes.finite_range(dtype)
    whole = dtypes.is_integer(x.dtype) or np.array_equal(np.rint(array), array)
    fits = whole and low <= array.min() and array.max() <= high
    return ops.constant(array, dtype) if fits else None


def _zero_point(x: Value, blocks: Blocks, zero: Operand | None, dtype: DType) -> Value | None:
    """As a code of that type, which integer kernels need. torch's is wider, and may not fit."""
    given = zero if isinstance(zero, Value) else converted(zero or 0, FLOAT32)
    return (code := _exactly(given, dtype)) and _per_block(code, x, blocks, "the zero point")


def _check_codes(dtype: DType) -> None:
    if not dtypes.is_integer(dtype):
        raise UnsupportedError(f"codes of {dtype} are not supported")


def _quantized(
    x: Value,
    blocks: Blocks,
    scale: Operand,
    zero: Operand | None,
    limits: Sequence[Operand | None],
    out: Type,
    *,
    shifts_first: bool = False,
) -> Value:
    """`shifts_first` adds the zero point before rounding, which decides where ties go."""
    _check_codes(out.dtype)
    step, shift = (_spread(each, x) for each in _parameters(x, blocks, scale, zero))
    steps, shift = ops.cast(x, FLOAT32) * (1 / step), ops.cast(shift, FLOAT32)
    if shifts_first or not (point := _zero_point(x, blocks, zero, out.dtype)):
        steps = (steps if shifts_first else ops.round_even(steps)) + shift
        point, shift = None, ops.constant(0, FLOAT32)
    bounds = zip(limits, dtypes.finite_range(out.dtype), (ops.maximum, ops.minimum), strict=True)
    for limit, saturation, bound in bounds:
        if isinstance(limit, Value):
            steps = bound(steps, ops.reshape(ops.cast(limit, FLOAT32), ()) - shift)
        elif limit not in (None, saturation):
            steps = bound(steps, converted(limit, FLOAT32) - shift)
    return to_codes(steps, point and _spread(point, x), out.dtype)


def _dequantized(
    codes: Value, blocks: Blocks, scale: Operand, zero: Operand | None, out: Type
) -> Value:
    _check_codes(codes.dtype)
    step, shift = _parameters(codes, blocks, scale, zero)
    axes = _blocked_axes(step, codes)
    if len(axes) == 1 and list(blocks).count(1) == codes.rank - 1 and not dims.symbols(*blocks):
        # torch has no tensors of 4 bits, and keeps each such code in a byte.
        codes = next(filter(None, (_exactly(codes, dtype) for dtype in NARROW_TYPES)), codes)
        size = dims.fixed(blocks[axes[0]])
        return stored_as(
            dequantize(codes, step, ops.cast(shift, FLOAT32), axes[0], size), out.dtype
        )
    if point := _zero_point(codes, blocks, zero, codes.dtype):
        return stored_as(from_codes(codes, _spread(step, codes), _spread(point, codes)), out.dtype)
    centred = ops.cast(codes, FLOAT32) - _spread(ops.cast(shift, FLOAT32), codes)
    return centred * _spread(step, codes)


def _channels(x: Value, axis: int) -> Blocks:
    return replaced(x.shape, ops.axis_of(axis, x.rank), 1)


def _groups(x: Value, size: Dim) -> Blocks:
    """Along the last axis."""
    return [*[1] * (x.rank - 1), dims.minimum(size, x.shape[-1])]


@_decomposed("quantize_per_tensor")
def quantize_per_tensor(x: Value, scale: Operand, zero: Operand, *rest: Any, out: Type) -> Value:
    return _quantized(x, x.shape, scale, zero, rest[:2], out)


@_decomposed("quantize_per_channel")
def quantize_per_channel(
    x: Value, scale: Value, zero: Value, axis: int, *rest: Any, out: Type
) -> Value:
    return _quantized(x, _channels(x, axis), scale, zero, rest[:2], out)


@_decomposed("quantize_per_token", "quantize_per_channel_group")
def quantize_rows(
    x: Value,
    scale: Value,
    zero: Value,
    low: int,
    high: int,
    dtype: Any,
    size: int | None = None,
    *,
    out: Type,
) -> Value:
    blocks = _groups(x, x.shape[-1] if size is None else size)
    return _quantized(x, blocks, scale, zero, (low, high), out, shifts_first=True)


@operator("torchao.quantize_affine")
def quantize_affine(
    x: Value, blocks: Blocks, scale: Value, zero: Value | None, dtype: Any, *limits: Any, out: Type
) -> Value:
    if None in limits and dtype not in DTYPES:
        raise UnsupportedError(f"codes of {dtype} need quant_min and quant_max")
    return _quantized(x, blocks, scale, zero, limits, out)


# What follows the zero point only restates the types of the codes and of the result.


@_decomposed("dequantize_per_tensor")
def dequantize_per_tensor(
    x: Value, scale: Operand, zero: Operand, *_: Any, out_dtype: Any, out: Type
) -> Value:
    return _dequantized(x, x.shape, scale, zero, out)


@_decomposed("dequantize_per_channel")
def dequantize_per_channel(
    x: Value, scale: Value, zero: Value | None, axis: int, *_: Any, out_dtype: Any, out: Type
) -> Value:
    return _dequantized(x, _channels(x, axis), scale, zero, out)


@_decomposed("dequantize_per_token")
def dequantize_per_token(x: Value, scale: Value, zero: Value, *_: Any, out: Type) -> Value:
    return _dequantized(x, _groups(x, x.shape[-1]), scale, zero, out)


@_decomposed("dequantize_per_channel_group")
def dequantize_groups(x: Value, scale: Value, zero: Value | None, *rest: Any, out: Type) -> Value:
    *_, size, _ = rest
    return _dequantized(x, _groups(x, size), scale, zero, out)


@operator("torchao.dequantize_affine")
def dequantize_affine(
    x: Value, blocks: Blocks, scale: Value, zero: Value | None, *_: Any, out: Type
) -> Value:
    return _dequantized(x, blocks, scale, zero, out)


_decomposed("convert_element_type")(lambda x, dtype: x)


def _extremes(x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
    """The range of `x` and 0."""
    low, high = (ops.reduce(x, name, axes) for name in ("min", "max"))
    return ops.minimum(low, 0), ops.maximum(high, 0)


@_decomposed("choose_qparams")
def choose(x: Value, low: int, high: int, epsilon: float, dtype: Any) -> list[Value]:
    least, most = (ops.reshape(each, (1,)) for each in _extremes(x, range(x.rank)))
    scale = ops.maximum((most - least) / (high - low), epsilon)
    zero = ops.clamp(low - ops.round_even(least / scale), low, high)
    return [scale, ops.cast(zero, DTYPES[dtype])]  # so that its readers see that it fits a code


@_decomposed("choose_qparams_symmetric")
def choose_symmetric(x: Value, low: int, high: int, epsilon: float, dtype: Any) -> list[Value]:
    largest = ops.reshape(ops.reduce(ops.absolute(x), "max", range(x.rank)), (1,))
    scale = ops.maximum(largest / ((high - low) / 2), epsilon)
    return [scale, ops.constant([128 * (DTYPES[dtype] == dtypes.UINT8)])]


@_decomposed("choose_qparams_per_token")
def choose_per_token(x: Value, dtype: Any) -> list[Value]:
    scale = ops.maximum(ops.reduce(ops.absolute(x), "max", [-1]), 1e-5) / 127
    return [scale, ops.full(scale.shape, 0, INT8)]


@_decomposed("choose_qparams_per_token_asymmetric")
def choose_per_token_asymmetric(x: Value, dtype: Any) -> list[Value]:
    least, most = _extremes(x, [-1])
    scale = ops.maximum((most - least) / 255, float(np.finfo(FLOAT32).eps))
    least, most = least / scale, most / scale
    zero = ops.where((least - 128) + (most + 127) > 0, -128 - least, 127 - most)
    return [scale, to_codes(zero, None, INT8)]
