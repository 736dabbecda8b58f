"""Elementwise arithmetic, comparisons, logic and bit operations."""

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.common import elementwise
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value, dtypes
from graphsink.ops.composites import functions
from graphsink.ops.composites.attributes import check_choice

_DIRECT: dict[str, Callable[..., Value]] = {
    **elementwise.UNARY,
    **elementwise.BINARY,
    "And": lambda a, b: a & b,
    "BitwiseNot": lambda x: ~x,
    "Ceil": ops.ceil,
    "Equal": ops.equal,
    "Floor": ops.floor,
    "GreaterOrEqual": lambda a, b: a >= b,
    "IsNaN": ops.is_nan,
    "LessOrEqual": lambda a, b: a <= b,
    "Max": lambda *inputs: reduce(ops.maximum, inputs),
    "Min": lambda *inputs: reduce(ops.minimum, inputs),
    "Not": lambda x: ~x,
    "Or": lambda a, b: a | b,
    "Round": ops.round_even,
    "Sign": functions.sign,
    "Where": ops.where,
    "Xor": lambda a, b: a ^ b,
}
for _name, _function in _DIRECT.items():
    operator(_name)(_function)


def through_floats(function: Callable[[Value], Value], x: Value) -> Value:
    """`function` of any numbers. Integers go through float64, and the result is truncated."""
    wide = ops.widen(x) if dtypes.is_float(x.dtype) else ops.cast(x, dtypes.FLOAT64)
    return ops.cast(function(wide), x.dtype)


operator("Erf")(partial(through_floats, ops.erf))


@operator("Pow")
@ops.widened
def power(base: Value, exponent: Value) -> Value:
    if base.dtype == exponent.dtype or _holds_exactly(base, exponent):
        return ops.power(base, ops.cast(exponent, base.dtype))
    whole = dtypes.is_integer(base.dtype) and dtypes.is_integer(exponent.dtype)
    common = dtypes.INT64 if whole else dtypes.FLOAT64
    return ops.power(ops.cast(base, common), ops.cast(exponent, common))


def _holds_exactly(base: Value, exponent: Value) -> bool:
    """Whether the type of `base` can hold the exponent."""
    numbers = ops.known_or_none(exponent)
    if numbers is None or numbers.dtype == object:
        return np.can_cast(exponent.dtype, base.dtype)
    with np.errstate(all="ignore"):
        return bool(numbers.astype(base.dtype).tolist() == numbers.tolist())


@operator("Mod")
def mod(a: Value, b: Value, *, fmod: int) -> Value:
    if fmod not in (0, 1):
        raise ModelError(f"fmod must be 0 or 1, not {fmod}")
    return ops.remainder(a, b) if fmod else functions.floored_remainder(a, b)


@operator("BitShift")
def bit_shift(x: Value, distance: Value, *, direction: str) -> Value:
    check_choice("direction", direction, ("LEFT", "RIGHT"))
    return (ops.shift_left if direction == "LEFT" else ops.shift_right)(x, distance)


@operator("Sum")
@ops.widened
def total(first: Value, *rest: Value) -> Value:
    return sum(rest, first)


@operator("Mean")
@ops.widened
def mean(first: Value, *rest: Value) -> Value:
    return sum(rest, first) / (1 + len(rest))


@operator("Clip")
def clip_by_attributes(x: Value, *, min: float, max: float) -> Value:
    return ops.clamp(x, min, max)


@operator("Clip", since=11)
def clip(x: Value, low: Value | None = None, high: Value | None = None) -> Value:
    return elementwise.clip(x, low and ops.reshape(low, ()), high and ops.reshape(high, ()))


@operator("IsInf")
def is_inf(x: Value, *, detect_negative: int, detect_positive: int) -> Value:
    if detect_negative and detect_positive:
        return ops.equal(ops.absolute(ops.widen(x)), math.inf)
    if detect_negative or detect_positive:
        return ops.equal(x, math.inf if detect_positive else -math.inf)
    return ops.full(x.shape, False, dtypes.BOOL)
