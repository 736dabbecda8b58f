"""Linear quantization, and products of quantized tensors."""

from functools import partial
from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.operators.casts import convert
from graphsink.frontends.onnx.operators.convolution import per_channel, window_geometry
from graphsink.frontends.onnx.registry import microsoft, operator
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.ir import DType, Value, dims, dtypes
from graphsink.ir.dtypes import FLOAT32
from graphsink.ops.composites.convolution import convolve
from graphsink.ops.composites.quantization import (
    centred,
    dequantize,
    expect_scale,
    from_codes,
    per_tensor,
    quantize_dynamically,
    spread,
    stored_as,
    to_codes,
    zero_point,
)


def _check_code_type(dtype: DType) -> None:
    if not (dtypes.is_integer(dtype) or (dtypes.is_float(dtype) and dtype.itemsize == 1)):
        raise ModelError(f"codes and zero points must be integers or small floats, not {dtype}")


def _check_pair(scale: Value, zero: Value | None) -> None:
    """Either may be a scalar or a vector of one element, but not beside many of the other."""
    if zero and 1 in (scale.size, zero.size) and dims.at_most(2, scale.size * zero.size):
        shapes = f"{list(zero.shape)}, but the scale has {list(scale.shape)}"
        raise ModelError(f"the zero point has shape {shapes}")


def _to_codes(
    steps: Value, zero: Value | None, dtype: DType, opset: int, saturate: int = 1
) -> Value:
    """Quantizes: `steps` is the real value divided by the scale."""
    _check_code_type(dtype)
    if dtypes.is_integer(dtype):
        return to_codes(steps, zero, dtype)
    steps = ops.widen(steps)
    return convert(steps + ops.cast(zero, steps.dtype) if zero else steps, dtype, opset, saturate)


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
    _check_pair(scale, zero)
    if scale.dtype != dtypes.INT32:
        expect_scale(scale)
    division = dtype_of(precision) if precision else scale.dtype
    if dtypes.is_integer(division) or division.itemsize == 1:  # these cannot hold a quotient
        division = dtypes.FLOAT64 if dtypes.is_integer(division) else FLOAT32
    steps = ops.cast(x, division) / ops.cast(spread(scale, x, axis, block_size), division)
    return _to_codes(steps, zero and spread(zero, x, axis, block_size), dtype, opset, saturate)


microsoft("QuantizeLinear")(partial(quantize_linear, opset=13))


@microsoft("DequantizeLinear")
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
    _check_code_type(x.dtype)
    _check_pair(scale, zero)
    values = dequantize(x, scale, zero_point(zero, x.dtype), axis, block_size)
    return stored_as(values, dtype_of(output_dtype) if output_dtype else scale.dtype)


@operator("DynamicQuantizeLinear")
def dynamic_quantize_linear(x: Value) -> tuple[Value, Value, Value]:
    return quantize_dynamically(x)


def _by_row(parameter: Value, a: Value) -> Value:
    return spread(parameter, a, -2) if parameter.rank <= 1 else parameter


@operator("MatMulInteger")
def matmul_integer(
    a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    for zero, axis in (a_zero, -1), (b_zero, -2):
        if zero and zero.rank > 1 and dims.at_most(2, zero.shape[axis]):
            raise ModelError(f"a zero point of shape {list(zero.shape)} varies along the sums")
    return ops.matmul(centred(a, a_zero and _by_row(a_zero, a)), centred(b, b_zero))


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
    a_scale, b_scale, y_scale = map(expect_scale, (a_scale, b_scale, y_scale))
    if dtypes.is_integer(a.dtype) and dtypes.is_integer(b.dtype):
        sums = ops.cast(matmul_integer(a, b, a_zero, b_zero), FLOAT32)
    else:
        one = ops.constant(1, FLOAT32)
        sums = ops.matmul(from_codes(a, one, _by_row(a_zero, a)), from_codes(b, one, b_zero))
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
    image = centred(x, x_zero and per_tensor(x_zero))
    filters = centred(weights, weights_zero and spread(weights_zero, weights, 0))
    return convolve(image, filters, window, group)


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
    x_scale, weights_scale, y_scale = map(expect_scale, (x_scale, weights_scale, y_scale))
    ratio = per_tensor(x_scale) * spread(weights_scale, sums, 1) / per_tensor(y_scale)
    return _to_codes(ops.cast(sums, FLOAT32) * ratio, per_tensor(y_zero), y_zero.dtype, opset)
