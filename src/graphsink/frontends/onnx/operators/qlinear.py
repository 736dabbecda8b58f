"""ONNX Runtime's operators from bytes to bytes: each dequantises, computes and quantises."""

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.operators.linear_algebra import stretched_to
from graphsink.frontends.onnx.registry import microsoft
from graphsink.ir import DType, Value
from graphsink.ir.dtypes import BYTES, FLOAT32, INT32
from graphsink.ops.composites.quantization import (
    centred,
    dequantize,
    expect_scale,
    expect_type,
    per_tensor,
    spread,
    to_codes,
)


def _scale(scale: Value) -> Value:
    return ops.cast(per_tensor(expect_scale(scale)), FLOAT32)


def _real(x: Value, scale: Value, zero: Value | None) -> Value:
    codes = expect_type(x, BYTES, "a quantised input")
    return dequantize(codes, per_tensor(scale), zero and per_tensor(zero))


def _codes(y: Value, scale: Value, zero: Value | None, dtype: DType) -> Value:
    return to_codes(y / _scale(scale), zero and per_tensor(zero), dtype)


def _register_binary(name: str, function: str) -> None:
    @microsoft(name)
    def binary(
        a: Value,
        a_scale: Value,
        a_zero: Value | None,
        b: Value,
        b_scale: Value,
        b_zero: Value | None,
        y_scale: Value,
        y_zero: Value | None = None,
    ) -> Value:
        y = Value.arithmetic(function, _real(a, a_scale, a_zero), _real(b, b_scale, b_zero))
        return _codes(y, y_scale, y_zero, a.dtype)


_register_binary("QLinearAdd", "add")
_register_binary("QLinearMul", "mul")


@microsoft("QGemm")
def gemm(
    a: Value,
    a_scale: Value,
    a_zero: Value | None,
    b: Value,
    b_scale: Value,
    b_zero: Value | None = None,
    c: Value | None = None,
    y_scale: Value | None = None,
    y_zero: Value | None = None,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    if (a.rank, b.rank) != (2, 2):
        raise ModelError(f"it multiplies matrices, not {list(a.shape)} by {list(b.shape)}")
    if y_zero and not y_scale:
        raise ModelError("it has y_zero_point, but no y_scale")
    a, b = (ops.move_axis(x, 0, 1) if turned else x for x, turned in ((a, transA), (b, transB)))
    left = centred(a, a_zero and per_tensor(a_zero))
    sums = ops.matmul(left, centred(b, b_zero and spread(b_zero, b, 1)))
    if c:
        sums += stretched_to(expect_type(c, [INT32], "C"), sums)
    ratio = _scale(a_scale) * alpha * spread(ops.cast(expect_scale(b_scale), FLOAT32), b, 1)
    if not y_scale:
        return ops.cast(sums, FLOAT32) * ratio
    steps = ops.cast(sums, FLOAT32) * (ratio / _scale(y_scale))
    return to_codes(steps, y_zero and per_tensor(y_zero), a.dtype)
