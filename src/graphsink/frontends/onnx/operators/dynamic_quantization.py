"""ONNX Runtime's fusions of integer products with the scaling around them."""

from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.operators.linear_algebra import stretched_to
from graphsink.frontends.onnx.operators.quantization import matmul_integer
from graphsink.frontends.onnx.operators.recurrent import lstm
from graphsink.frontends.onnx.registry import microsoft
from graphsink.ir import Value
from graphsink.ir.dtypes import BYTES, FLOAT32
from graphsink.ops.composites.quantization import (
    expect_scale,
    expect_type,
    from_codes,
    quantize_dynamically,
)


@microsoft("MatMulIntegerToFloat")
def matmul_integer_to_float(
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None = None,
    b_zero: Value | None = None,
    bias: Value | None = None,
) -> Value:
    sums = ops.cast(matmul_integer(a, b, a_zero, b_zero), FLOAT32)
    left, right = (
        stretched_to(ops.cast(expect_scale(scale), FLOAT32), sums) for scale in (a_scale, b_scale)
    )
    y = sums * (left * right)
    if bias:
        y += ops.widen(ops.expect_shape(bias, y.shape[-1:], "the bias"))
    return ops.cast(y, a_scale.dtype)


@microsoft("DynamicQuantizeMatMul")
def dynamic_quantize_matmul(
    a: Value, b: Value, b_scale: Value, b_zero: Value | None = None, bias: Value | None = None
) -> Value:
    codes, scale, zero = quantize_dynamically(expect_type(a, [FLOAT32], "A"))
    return matmul_integer_to_float(codes, b, scale, b_scale, zero, b_zero, bias)


def _quantizing_product(rows: Value, weights: Value) -> Value:
    return ops.matmul(from_codes(*quantize_dynamically(rows)), weights)


def _lstm_weights(codes: Value, scale: Value, zero: Value, name: str) -> Value:
    """From [directions, depth, gates] to the layout of ONNX's LSTM."""
    if expect_type(codes, BYTES, name).rank != 3:
        raise ModelError(f"{name} has shape {list(codes.shape)}, but must have rank 3")
    directions, _, gates = codes.shape
    shape = (directions, gates) if scale.rank > 1 else (directions,)
    scale = ops.expect_shape(ops.cast(expect_scale(scale), FLOAT32), shape, f"{name}_scale")
    zero = ops.expect_shape(zero, shape, f"{name}_zero_point")
    scale, zero = (ops.reshape(x, (directions, 1, -1)) for x in (scale, zero))
    return ops.move_axis(from_codes(codes, scale, zero), 1, 2)


@microsoft("DynamicQuantizeLSTM")
@forwarding_to(lstm)
def dynamic_quantize_lstm(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None,
    lengths: Value | None,
    initial_h: Value | None,
    initial_c: Value | None,
    peepholes: Value | None,
    w_scale: Value,
    w_zero: Value,
    r_scale: Value,
    r_zero: Value,
    **attributes: Any,
) -> list[Value]:
    w, r = _lstm_weights(w, w_scale, w_zero, "W"), _lstm_weights(r, r_scale, r_zero, "R")
    others = bias, lengths, initial_h, initial_c, peepholes
    return lstm(_quantizing_product, x, w, r, *others, **attributes)
