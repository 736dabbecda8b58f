"""Elementwise operators. Their operands take the type of the result, as in torch."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from graphsink import ops
from graphsink.frontends.common.elementwise import UNARY, clip, gelu, on_floats
from graphsink.frontends.torch.registry import operator
from graphsink.frontends.torch.tensors import converted, promoted
from graphsink.ir import Operand, Type, Value, dtypes
from graphsink.ops.composites import functions


def _operands(out: Type, *operands: Any) -> list[Any]:
    """Bools compute as uint8. Cast back, their sum is "or" and their product is "and"."""
    dtype = dtypes.arithmetic_type(out.dtype)
    values = [None if x is None else converted(x, dtype) for x in operands]
    return [x and ops.cast(x, dtypes.UINT8) for x in values] if dtype == dtypes.BOOL else values


def _atan2(y: Value, x: Value) -> Value:
    """Equal magnitudes are a case of their own, since 0 / 0 and inf / inf are NaN."""
    a, b = ops.absolute(y), ops.absolute(x)
    angle = ops.atan(ops.where(ops.equal(a, b), ops.cast(a > 0, a.dtype), a / b))
    leftwards = functions.copy_sign(ops.as_value(1, x.dtype), x) < 0
    return functions.copy_sign(ops.where(leftwards, math.pi - angle, angle), y)


def _floor_divide(a: Value, b: Value) -> Value:
    rest = ops.remainder(a, b)
    behind = ops.cast(~ops.equal(rest, 0) & ((rest < 0) ^ (b < 0)), a.dtype)
    if not dtypes.is_float(a.dtype):
        return a / b - behind
    whole = ops.round_even((a - rest) / b) - behind
    return ops.where(ops.equal(b, 0) | (ops.equal(whole, 0)), ops.trunc(a / b), whole)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{name.lower(): function for name, function in UNARY.items()},
    "atan2": _atan2,
    "bitwise_and": lambda a, b: a & b,
    "bitwise_or": lambda a, b: a | b,
    "bitwise_xor": lambda a, b: a ^ b,
    "ceil": on_floats(ops.ceil),
    "clamp": clip,
    "copysign": functions.copy_sign,
    "elu": lambda x, alpha, scale, rate: ops.where(x > 0, x, ops.expm1(x * rate) * alpha) * scale,
    "erf": ops.erf,
    "exp2": lambda x: ops.power(2, x),
    "floor": on_floats(ops.floor),
    "fmod": ops.remainder,
    "hardtanh": clip,
    "leaky_relu": lambda x, slope: ops.where(x > 0, x, x * slope),
    "log10": ops.log10,
    "log2": ops.log2,
    "maximum": ops.maximum,
    "minimum": ops.minimum,
    "mul": lambda a, b: a * b,
    "pow": ops.power,
    "prims.fma": lambda a, b, c: a * b + c,  # from compiled optimisers
    "remainder": functions.floored_remainder,
    "round.default": on_floats(ops.round_even),
    "rsqrt": lambda x: 1 / ops.sqrt(x),
    "sign": lambda x: ops.cast(x > 0, x.dtype) - ops.cast(x < 0, x.dtype),
    "trunc": on_floats(ops.trunc),
}
_COMPARISONS: dict[str, Callable[[Value, Value], Value]] = {
    "eq": ops.equal,
    "ge": lambda a, b: a >= b,
    "gt": lambda a, b: a > b,
    "le": lambda a, b: a <= b,
    "lt": lambda a, b: a < b,
    "ne": lambda a, b: ~ops.equal(a, b),
}
_LOGIC: dict[str, Callable[..., Value]] = {
    "logical_and": lambda a, b: a & b,
    "logical_not": lambda x: ~x,
    "logical_or": lambda a, b: a | b,
    "logical_xor": lambda a, b: a ^ b,
}


def _apply(function: Callable[..., Value], *operands: Any, out: Type) -> Value:
    return function(*_operands(out, *operands))


def _compare(function: Callable[[Value, Value], Value], a: Value, b: Operand) -> Value:
    return function(converted(a, dtype := promoted(a, b)), converted(b, dtype))


def _on_truths(function: Callable[..., Value], *operands: Value) -> Value:
    return function(*(ops.cast(x, dtypes.BOOL) for x in operands))


for _name, _function in _FUNCTIONS.items():
    operator(_name)(partial(_apply, _function))
for _name, _function in _COMPARISONS.items():
    operator(_name, moves=True)(partial(_compare, _function))
for _name, _function in _LOGIC.items():
    operator(_name)(partial(_on_truths, _function))

operator("bitwise_not")(lambda x: ~x)
operator("gelu")(gelu)
operator("isnan")(ops.is_nan)


@operator("isinf")
def is_inf(x: Value) -> Value:
    if dtypes.is_float(x.dtype):
        return ops.equal(ops.absolute(x), math.inf)
    return ops.full(x.shape, False, dtypes.BOOL)


def _add_scaled(
    combine: Callable[..., Value], a: Operand, b: Operand, alpha: Operand = 1, *, out: Type
) -> Value:
    x, y, factor = _operands(out, a, b, alpha)
    return combine(x, y if alpha == 1 else y * factor)


operator("add")(partial(_add_scaled, Value.__add__))
operator("sub")(partial(_add_scaled, Value.__sub__))


@operator("div", "true_divide")
def divide(a: Operand, b: Operand, *, out: Type, rounding_mode: str | None = None) -> Value:
    x, y = _operands(out, a, b)
    if rounding_mode == "floor":
        return _floor_divide(x, y)
    quotient: Value = x / y
    return on_floats(ops.trunc)(quotient) if rounding_mode else quotient


@operator("where.self", moves=True)
def where(condition: Value, chosen: Value, otherwise: Value, *, out: Type) -> Value:
    pair = (converted(x, out.dtype) for x in (chosen, otherwise))
    return ops.where(ops.cast(condition, dtypes.BOOL), *pair)
