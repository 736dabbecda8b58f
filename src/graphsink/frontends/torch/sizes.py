"""torch's symbolic numbers, which are SymPy expressions, as dims and scalars."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from graphsink import ops
from graphsink.errors import UnsupportedError
from graphsink.frontends.torch.tensors import converted, dtype_of
from graphsink.ir import Dim, Requirement, Type, Value, dims, dtypes
from graphsink.ops.composites.sizes import to_integer

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
FARTHEST = 2**62  # of an integer that is not a size

_ON_DIMS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "Add": lambda a, b: a + b,
    "Mul": lambda a, b: a * b,
    "FloorDiv": lambda a, b: a // b,
    "CleanDiv": lambda a, b: a // b,
    "Mod": lambda a, b: a % b,
    "PythonMod": lambda a, b: a % b,
    "Max": dims.maximum,
    "Min": dims.minimum,
}
_ROUNDINGS = {"TruncToInt": ops.trunc, "FloorToInt": ops.floor, "CeilToInt": ops.ceil}
_ON_FLOATS: dict[str, Callable[..., Value]] = {
    "Add": lambda first, *rest: sum(rest, first),
    "Mul": lambda *factors: functools.reduce(Value.__mul__, factors),
    "IntTrueDiv": Value.__truediv__,
    "FloatTrueDiv": Value.__truediv__,
    "FloatPow": ops.power,
    "OpaqueUnaryFn_sqrt": ops.sqrt,
    "ToFloat": lambda x: x,
}
_MARGINS: dict[str, Callable[[Dim], Dim]] = {  # of the left side less the right; true if >= 0
    "==": lambda gap: dims.minimum(gap, -gap),
    "!=": lambda gap: dims.maximum(gap, -gap) - 1,
    ">=": lambda gap: gap,
    "<=": lambda gap: -gap,
    ">": lambda gap: gap - 1,
    "<": lambda gap: -gap - 1,
}


def expression(number: Any) -> Any:
    """The SymPy form of a symbolic number. One that has turned out fixed is a plain number."""
    form = number.node.expr if isinstance(number, SYMBOLIC) else number
    return int(form) if getattr(form, "is_Integer", False) else form


def symbols_in(example: Any) -> Iterator[Any]:
    """The symbols in a number, in a tensor's shape, or in a list of those."""
    if isinstance(example, torch.Tensor | list | tuple):
        for item in example.shape if isinstance(example, torch.Tensor) else example:
            yield from symbols_in(item)
    elif isinstance(example, SYMBOLIC):
        yield from sorted(example.node.expr.free_symbols, key=str)


class Sizes:
    def __init__(self) -> None:
        self.known: dict[Any, Dim] = {}

    def bind(self, number: Any, dim: Dim) -> None:
        """Learns a symbol from a size of the form `a * symbol + b`."""
        form = expression(number)
        if not isinstance(form, int) and len(new := form.free_symbols - self.known.keys()) == 1:
            [symbol] = new
            slope, offset = form.coeff(symbol), form.subs(symbol, 0)
            if slope.is_Integer and offset.is_Integer and form == slope * symbol + offset:
                self.known[symbol] = (dim - int(offset)) // int(slope)

    def type_of(self, tensor: Any) -> Type:
        return Type(dtype_of(tensor), tuple(self.dim(expression(size)) for size in tensor.shape))

    def number(self, number: Any) -> Dim | Value:
        form = expression(number)
        return self.dim(form) if isinstance(number, torch.SymInt) else self._float(form)

    def dim(self, form: Any) -> Dim:
        if isinstance(form, int) or form.is_Integer:
            return int(form)
        if form not in self.known:
            kind = type(form).__name__
            if kind in _ON_DIMS:
                self.known[form] = functools.reduce(_ON_DIMS[kind], map(self.dim, form.args))
            elif kind in ("Pow", "PowByNatural") and form.args[1].is_Integer and form.args[1] > 0:
                self.known[form] = dims.product([self.dim(form.args[0])] * int(form.args[1]))
            elif kind == "Abs":
                self.known[form] = dims.maximum(inner := self.dim(form.args[0]), -inner)
            elif kind in _ROUNDINGS:
                real = self._float(form.args[0])
                whole = to_integer(real if kind == "TruncToInt" else _ROUNDINGS[kind](real))
                self.known[form] = ops.to_dim(whole, -FARTHEST, FARTHEST)
            else:
                raise _unknown(form)
        return self.known[form]

    def requirement(self, condition: Any) -> Requirement:
        symbols = sorted(condition.free_symbols, key=str)
        values = ", ".join(f"{symbol} = {{}}" for symbol in symbols)
        message = f"the model was exported for {condition}, but {values}"
        return Requirement(self._margin(condition), message, tuple(map(self.dim, symbols)))

    def _margin(self, condition: Any) -> Dim:
        if condition.is_Relational:
            return _MARGINS[condition.rel_op](self.dim(condition.lhs) - self.dim(condition.rhs))
        if join := {"And": dims.minimum, "Or": dims.maximum}.get(type(condition).__name__):
            return functools.reduce(join, map(self._margin, condition.args))
        if not condition.free_symbols:
            return bool(condition) - 1
        raise _unknown(condition)

    def _float(self, form: Any) -> Value:
        if isinstance(form, int | float) or form.is_Number:
            return ops.constant(float(form))
        if getattr(form, "is_integer", False) and type(form).__name__ not in _ON_FLOATS:
            return converted(self.dim(form), dtypes.FLOAT64)
        if function := _ON_FLOATS.get(type(form).__name__):
            return function(*map(self._float, form.args))
        raise _unknown(form)


def _unknown(form: Any) -> UnsupportedError:
    return UnsupportedError(
        "it needs a number that depends on data" if form.is_Symbol else f"cannot compute {form}"
    )
