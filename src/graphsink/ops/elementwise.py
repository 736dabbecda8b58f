"""The elementwise primitives, in one table, and casts. Operands broadcast as in NumPy."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec

import numpy as np

from graphsink.errors import ModelError, RunError
from graphsink.ir import Array, DType, Expr, Op, Operand, Shape, Type, Value, dtypes
from graphsink.ir.dtypes import BOOL, FLOAT32, FLOAT64, FLOATS, INT64, INTEGERS, UINT64
from graphsink.ops.sources import constant
from graphsink.ops.views import broadcast, broadcast_shapes

NUMBERS = (*INTEGERS, *FLOATS)
BITS = (BOOL, *INTEGERS)
ORDERED = (BOOL, *NUMBERS)


class Function(NamedTuple):
    accepts: tuple[DType, ...]
    reference: Callable[..., Any]
    cost: int = 1  # roughly, in instructions
    compares: bool = False  # gives bool
    faults: bool = False  # can stop a run, for integers


def _nonzero(divisor: Array) -> Array:
    if divisor.dtype not in FLOATS and not divisor.all():
        raise RunError("integer division by zero")
    return divisor


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype in FLOATS else (a - np.fmod(a, _nonzero(b))) // b


def _power(a: Array, b: Array) -> Any:
    if a.dtype in FLOATS:
        wide = FLOAT64 if a.dtype == FLOAT32 else np.longdouble  # NumPy's own can be an ulp off
        power = np.power(a.astype(wide), b.astype(wide))
        # NumPy takes a lone 0.5 for a square root, which differs at -0 and at minus infinity.
        return np.where((b == 0.5) & ((a == 0) | np.isinf(a)), np.abs(a), power)
    # A negative exponent truncates to zero, except for the bases 1 and -1.
    return np.power(a, np.where(b < 0, b & 1, b)) * ((b >= 0) | (np.abs(a) == 1))


def _wrap_index(index: Array, length: Array) -> Any:
    index, length = np.broadcast_arrays(index, length)
    if (bad := (index < -length) | (index >= length)).any():
        raise RunError(f"index {index[bad][0]} is out of range for a dim of {length[bad][0]}")
    return np.where(index < 0, index + length, index)


def _in_double(function: Callable[[Array], Any]) -> Function:
    return Function(FLOATS, lambda x: function(x.astype(np.float64)), 20)


_erf, _erfc = np.vectorize(math.erf, [float]), np.vectorize(math.erfc, [float])

FUNCTIONS = {
    "neg": Function(NUMBERS, np.negative),
    "abs": Function(NUMBERS, np.abs),
    "floor": Function(FLOATS, np.floor),
    "ceil": Function(FLOATS, np.ceil),
    "trunc": Function(FLOATS, np.trunc),
    "round": Function(FLOATS, np.rint),  # ties go to the even neighbour
    "sqrt": Function(FLOATS, np.sqrt, 10),
    "exp": _in_double(np.exp),
    "expm1": _in_double(np.expm1),
    "log": _in_double(np.log),
    "log1p": _in_double(np.log1p),
    "log2": _in_double(np.log2),  # exact at powers of the base, unlike a quotient of logarithms
    "log10": _in_double(np.log10),
    "sin": _in_double(np.sin),
    "cos": _in_double(np.cos),
    "tan": _in_double(np.tan),
    "atan": _in_double(np.arctan),
    "tanh": _in_double(np.tanh),
    "erf": _in_double(_erf),
    "sigmoid": _in_double(lambda x: 1 / (1 + np.exp(-x))),
    "gelu": _in_double(lambda x: 0.5 * x * _erfc(-x / math.sqrt(2))),
    "add": Function(NUMBERS, np.add),
    "sub": Function(NUMBERS, np.subtract),
    "mul": Function(NUMBERS, np.multiply),
    "fma": Function((FLOAT32,), lambda a, b, c: a.astype(FLOAT64) * b + c),  # rounds once
    "div": Function(NUMBERS, _divide, 10, faults=True),  # integers truncate
    "rem": Function(NUMBERS, lambda a, b: np.fmod(a, _nonzero(b)), 20, faults=True),  # as in C
    "pow": Function(NUMBERS, _power, 60),
    "max": Function(ORDERED, np.maximum),  # NaN wins, here and in min
    "min": Function(ORDERED, np.minimum),
    "equal": Function(ORDERED, np.equal, compares=True),
    "less": Function(ORDERED, np.less, compares=True),
    "less_equal": Function(ORDERED, np.less_equal, compares=True),
    "not": Function(BITS, np.invert),
    "and": Function(BITS, np.bitwise_and),
    "or": Function(BITS, np.bitwise_or),
    "xor": Function(BITS, np.bitwise_xor),
    "shift_left": Function(INTEGERS, np.left_shift),  # too far a shift moves every bit out
    "shift_right": Function(INTEGERS, np.right_shift),
    "wrap_index": Function((INT64,), _wrap_index, 3, faults=True),  # checks, and adds if negative
    "where": Function(dtypes.ALL, np.where),
}
# Cheaper forms, with errors near 1e-4. Only options choose them.
FAST = {name: f"fast_{name}" for name in ("exp", "tanh", "erf", "sigmoid", "gelu")}
FUNCTIONS |= {FAST[name]: Function((FLOAT32,), FUNCTIONS[name].reference, 14) for name in FAST}


@dataclass(frozen=True)
class Pointwise(Op):
    """Each element of the result depends on the same element of each operand."""


@dataclass(frozen=True)
class Elementwise(Pointwise):
    name: str

    @property
    def function(self) -> Function:
        return FUNCTIONS[self.name]

    def infer(self, *inputs: Value) -> Type:
        dtype = inputs[-1].dtype
        if dtype not in self.function.accepts:
            accepted = ", ".join(map(str, self.function.accepts))
            raise ModelError(f"{self.name} takes {accepted}, not {dtype}")
        shape = broadcast_shapes(*(value.shape for value in inputs))
        return Type(BOOL if self.function.compares else dtype, shape)

    def reference(self, *inputs: Array) -> Array:
        dtype = BOOL if self.function.compares else inputs[-1].dtype
        return np.asarray(self.function.reference(*inputs)).astype(dtype, copy=False)


@dataclass(frozen=True)
class Cast(Pointwise):
    """Floats round to nearest, ties to even. Integers wrap.

    A float becomes an integer by truncating, saturating at 64 bits (NaN is 0), then wrapping.
    A narrow type casts only to and from its arithmetic type.
    """

    dtype: DType

    def infer(self, x: Value) -> Type:
        return Type(self.dtype, x.shape)

    def reference(self, x: Array) -> Array:
        if x.dtype in FLOATS and self.dtype in INTEGERS:
            x = np.nan_to_num(x.astype(FLOAT64))
            widest = UINT64 if self.dtype == UINT64 else INT64
            low, high = dtypes.finite_range(widest)
            inside = np.where(x < float(high), np.maximum(x, low), 0).astype(widest)
            x = np.where(x < float(high), inside, np.array(high, widest))
        return x.astype(self.dtype)


@dataclass(frozen=True)
class Bitcast(Pointwise):
    dtype: DType

    def infer(self, x: Value) -> Type:
        if x.dtype.itemsize != self.dtype.itemsize:
            raise ModelError(f"{x.dtype} and {self.dtype} differ in size")
        return Type(self.dtype, x.shape)

    def reference(self, x: Array) -> Array:
        return x.view(self.dtype)


def cast(x: Value, dtype: DType) -> Value:
    if x.dtype != dtype:
        for step in (dtypes.arithmetic_type(x.dtype), dtypes.arithmetic_type(dtype), dtype):
            x = x if x.dtype == step else Cast(step)(x)
    return x


def bitcast(x: Value, dtype: DType) -> Value:
    if dtype == BOOL and x.dtype != BOOL:  # a bool must hold 0 or 1
        return cast(bitcast(x, dtypes.UINT8), BOOL)
    return x if x.dtype == dtype else Bitcast(dtype)(x)


def widen(x: Value) -> Value:
    return cast(x, dtypes.arithmetic_type(x.dtype))


Rest = ParamSpec("Rest")


def widened(
    function: Callable[Concatenate[Value, Rest], Value],
) -> Callable[Concatenate[Value, Rest], Value]:
    """Runs `function` in arithmetic types, and rounds once, to the type of its first argument."""

    @wraps(function)
    def wrapper(x: Value, /, *rest: Any, **keywords: Any) -> Value:
        wide: Any = [widen(item) if isinstance(item, Value) else item for item in rest]
        return cast(function(widen(x), *wide, **keywords), x.dtype)

    return wrapper


def as_value(operand: Operand, dtype: DType) -> Value:
    """A number or a dim as a scalar of `dtype`. A value must have that type already."""
    if isinstance(operand, Value):
        if operand.dtype != dtype:
            raise ModelError(f"operands must have one type, but are {dtype} and {operand.dtype}")
        return operand
    return cast(constant(operand), dtype) if isinstance(operand, Expr) else constant(operand, dtype)


def full(shape: Shape, fill: Operand, dtype: DType) -> Value:
    return broadcast(as_value(fill, dtype), shape)


def aligned(operands: list[Value]) -> list[Value]:
    """Makes explicit the broadcasts that are settled only at run time."""
    shape = broadcast_shapes(*(value.shape for value in operands))

    def stretch(x: Value) -> Value:
        wanted = zip(x.shape, shape[len(shape) - x.rank :], strict=True)
        return broadcast(x, [1 if have == 1 else want for have, want in wanted])

    return [stretch(value) for value in operands]


def _common_type(*operands: Operand) -> DType:
    given = [operand.dtype for operand in operands if isinstance(operand, Value)]
    return given[0] if given else FLOAT32 if float in map(type, operands) else INT64


def elementwise(name: str, *operands: Operand) -> Value:
    """Applies a function of the table. Numbers and dims take the type of the other operands."""
    dtype = _common_type(*operands)
    wide = dtypes.arithmetic_type(dtype)
    values = [
        widen(as_value(operand, dtype if isinstance(operand, Value) else wide))
        for operand in operands
    ]
    result = Elementwise(name)(*aligned(values))
    return result if FUNCTIONS[name].compares else cast(result, dtype)


def where(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    dtype = _common_type(chosen, otherwise)
    values = [as_value(condition, BOOL), as_value(chosen, dtype), as_value(otherwise, dtype)]
    return Elementwise("where")(*aligned(values))


Value.arithmetic = elementwise

absolute, floor, ceil, trunc, round_even, sqrt = (
    partial(elementwise, name) for name in ("abs", "floor", "ceil", "trunc", "round", "sqrt")
)
exp, expm1, log, log1p, sin, cos, atan = (
    partial(elementwise, name) for name in ("exp", "expm1", "log", "log1p", "sin", "cos", "atan")
)
log2, log10, tan = (partial(elementwise, name) for name in ("log2", "log10", "tan"))
tanh, erf, sigmoid, gelu = (
    partial(elementwise, name) for name in ("tanh", "erf", "sigmoid", "gelu")
)
remainder, power, maximum, minimum, equal = (
    partial(elementwise, name) for name in ("rem", "pow", "max", "min", "equal")
)
shift_left, shift_right = partial(elementwise, "shift_left"), partial(elementwise, "shift_right")


def is_nan(x: Value) -> Value:
    return ~equal(x, x)


def clamp(x: Value, low: Operand, high: Operand) -> Value:
    return minimum(maximum(x, low), high)
