"""The elementwise functions that have one name and one meaning in every framework."""

from collections.abc import Callable

from graphsink import ops
from graphsink.ir import Value, dtypes
from graphsink.ops.composites import functions

Unary = Callable[[Value], Value]

UNARY: dict[str, Unary] = {  # torch has these names in lower case
    "Abs": ops.absolute,
    "Acos": functions.acos,
    "Acosh": functions.acosh,
    "Asin": functions.asin,
    "Asinh": functions.asinh,
    "Atan": ops.atan,
    "Atanh": functions.atanh,
    "Cos": ops.cos,
    "Cosh": functions.cosh,
    "Exp": ops.exp,
    "Expm1": ops.expm1,
    "Log": ops.log,
    "Log1p": ops.log1p,
    "Neg": lambda x: -x,
    "Reciprocal": lambda x: 1 / x,
    "Relu": lambda x: ops.maximum(x, 0),
    "Sigmoid": ops.sigmoid,
    "Sin": ops.sin,
    "Sinh": functions.sinh,
    "Sqrt": ops.sqrt,
    "Tan": ops.tan,
    "Tanh": ops.tanh,
}
BINARY: dict[str, Callable[[Value, Value], Value]] = {  # torch has its own, which promote types
    "Add": lambda a, b: a + b,
    "BitwiseAnd": lambda a, b: a & b,
    "BitwiseOr": lambda a, b: a | b,
    "BitwiseXor": lambda a, b: a ^ b,
    "Div": lambda a, b: a / b,
    "Greater": lambda a, b: a > b,
    "Less": lambda a, b: a < b,
    "Mul": lambda a, b: a * b,
    "Sub": lambda a, b: a - b,
}


def on_floats(rounding: Unary) -> Unary:
    """Integers are whole already."""
    return lambda x: rounding(x) if dtypes.is_float(x.dtype) else x
