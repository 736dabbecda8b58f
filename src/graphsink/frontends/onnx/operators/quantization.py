"""Linear quantization, and products of quantized tensors."""

from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.operators.casts import convert
from graphsink.frontends.onnx.operators.convolution import per_channel, window_geometry
from graphsink.frontends.onnx.registry import operator
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.ir import DType, Value, dims, dtypes
from graphsink.ir.dtypes import FLOAT32
from graphsink.ops.composites import integer_products, slicing
from graphsink.ops.composites.integer_products import centred
from graphsink.ops.views import replaced


def _spread(parameter: Value, x: Value, axis: int, block_size: int = 0) -> Value:
    """A scale or zero point for the tensor, an axis or blocks, shaped to broadcast against `x`."""
    if block_size < 0:
        raise ModelError(f"block_size must not be negative, but is {block_size}")
    if parameter.size == 1:
        return ops.reshape(parameter, ())
    axis, what = ops.axis_of(axis, x.rank), "a scale or zero point"
    length = x.shape[axis]
    if not block_size:
        parameter = ops.expect_shape(parameter, (length,), what)
        return ops.reshape(parameter, (length, *[1] * (x.rank - 1 - axis)))
    blocks = dims.ceil_div(length, block_size)
    parameter = ops.expect_shape(parameter, replaced(x.shape, axis, blocks), what)
    return ops.slice_axis(slicing.repeat(parameter, axis, block_size, each=True), axis, 0, length)


def _to_codes(
    steps: Value, zero: Value | None, dtype: DType, opset: int, saturate: int = 1
) -> Value:
    """Quantizes: `steps` is the real value divided by the scale."""
    whole = dtypes.is_integer(dtype)
    steps = ops.round_even(ops.widen(steps)) if whole else ops.widen(steps)
    if zero is not None:
        steps += ops.cast(zero, steps.dtype)
    if whole:
        return ops.cast(ops.clamp(steps, *dtypes.finite_range(dtype)), dtype)
    return convert(steps, dtype, opset, saturate)


def _to_steps(codes: Value, zero: Value | None) -> Value:
    if zero is None:
        return ops.cast(codes, FLOAT32)
    exact = dtypes.INT64 if codes.dtype.itemsize >= 4 else FLOAT32
    zero = ops.as_value(zero, codes.dtype)
    return ops.cast(ops.cast(codes, exact) - ops.cast(zero, exact), FLOAT32)


@operator("QuantizeLinear")
def quantize_linear(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    opset: int,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = dtype_of(output_dtype) if output_dtype else zero.dtype if zero else dtypes.UINT8
    if zero and zero.dtype != dtype:
        raise ModelError(f"output_dtype is {dtype}, but the zero point is {zero.dtype}")
    division = dtype_of(precision) if precision else scale.dtype
    if dtypes.is_integer(division) or division.itemsize == 1:  # these cannot hold a quotient
        division = dtypes.FLOAT64 if dtypes.is_integer(division) else FLOAT32
    steps = ops.cast(x, division) / ops.cast(_spread(scale, x, axis, block_size), division)
    return _to_codes(steps, zero and _spread(zero, x, axis, block_size), dtype, opset, saturate)


@operator("DequantizeLinear")
def dequantize_linear(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    steps = _to_steps(x, zero and _spread(zero, x, axis, block_size))
    values = steps * ops.cast(_spread(scale, x, axis, block_size), FLOAT32)
    return ops.cast(values, dtype_of(output_dtype) if output_dtype else scale.dtype)


@operator("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Value, *, opset: int) -> tuple[Value, Value, Value]:
    low = ops.minimum(ops.reduce(x, "min", range(x.rank), keep=False), 0)
    high = ops.maximum(ops.reduce(x, "max", range(x.rank), keep=False), 0)
    scale = ops.where(ops.equal(low, high), 1, (high - low) / 255)
    zero = _to_codes(-low / scale, None, dtypes.UINT8, opset)
    return _to_codes(x / scale, zero, dtypes.UINT8, opset), scale, zero


def _by_row(parameter: Value, a: Value) -> Value:
    return _spread(parameter, a, -2) if parameter.rank <= 1 else parameter


@operator("MatMulInteger")
def matmul_integer(
    a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    return integer_products.matmul(centred(a, a_zero and _by_row(a_zero, a)), centred(b, b_zero))


@operator("QLinearMatMul")
def quantized_matmul(
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    y_scale: Value,
    y_zero: Value,
    *,
    opset: int,
) -> Value:
    if dtypes.is_integer(a.dtype) and dtypes.is_integer(b.dtype):
        sums = ops.cast(matmul_integer(a, b, a_zero, b_zero), FLOAT32)
    else:
        sums = ops.matmul(_to_steps(a, _by_row(a_zero, a)), _to_steps(b, b_zero))
    dropped = [axis for axis, operand in ((-2, a), (-1, b)) if operand.rank == 1]
    sums = ops.unsqueeze(sums, *dropped)  # so that the scales broadcast
    ratio = ops.widen(_by_row(a_scale, a)) * ops.widen(b_scale)
    steps = sums * ops.broadcast(ratio / ops.widen(_by_row(y_scale, sums)), sums.shape)
    return ops.squeeze(_to_codes(steps, _by_row(y_zero, sums), y_zero.dtype, opset), *dropped)


@operator("ConvInteger")
@forwarding_to(window_geometry)
def conv_integer(
    x: Value,
    weights: Value,
    x_zero: Value | None = None,
    weights_zero: Value | None = None,
    *,
    group: int,
    **geometry: Any,
) -> Value:
    window = window_geometry(x, weights, **geometry)
    image = centred(x, x_zero and ops.reshape(x_zero, ()))
    filters = centred(weights, weights_zero and _spread(weights_zero, weights, 0))
    return integer_products.conv(image, filters, window, group)


@operator("QLinearConv")
@forwarding_to(window_geometry)
def quantized_conv(
    x: Value,
    x_scale: Value,
    x_zero: Value,
    weights: Value,
    weights_scale: Value,
    weights_zero: Value,
    y_scale: Value,
    y_zero: Value,
    bias: Value | None = None,
    *,
    opset: int,
    group: int,
    **geometry: Any,
) -> Value:
    sums = conv_integer(x, weights, x_zero, weights_zero, group=group, **geometry)
    if bias:
        sums += per_channel(bias, sums, "the bias")
    ratio = ops.reshape(x_scale, ()) * _spread(weights_scale, sums, 1) / ops.reshape(y_scale, ())
    return _to_codes(ops.cast(sums, FLOAT32) * ratio, ops.reshape(y_zero, ()), y_zero.dtype, opset)
