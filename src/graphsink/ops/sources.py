"""Primitives without inputs, and those that set or check a dim at run time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.errors import UnsupportedError
from graphsink.ir import Array, Dim, DType, Expr, Op, Requirement, Symbol, Type, Value, dims, dtypes


@dataclass(frozen=True, eq=False)
class Constant(Op):
    array: Array

    def infer(self) -> Type:
        return Type(self.array.dtype, self.array.shape)

    def reference(self) -> Array:
        return self.array

    def __eq__(self, other: object) -> bool:
        if type(other) is not Constant or self.infer() != other.infer():
            return False
        a, b = (array.view(f"u{array.itemsize}") for array in (self.array, other.array))
        return (a.ctypes.data, a.strides) == (b.ctypes.data, b.strides) or np.array_equal(a, b)

    def __hash__(self) -> int:
        sample = self.array.flat[:: self.array.size // 16 + 1]
        return hash((self.array.shape, sample.tobytes()))

    def __repr__(self) -> str:
        return f"Constant({self.array.tolist() if self.array.size <= 8 else '...'})"


@dataclass(frozen=True)
class Dims(Op):
    """An int64 tensor whose elements are symbolic dims."""

    items: tuple[Dim, ...]
    shape: tuple[int, ...]

    def infer(self) -> Type:
        return Type(dtypes.INT64, self.shape)

    def reference(self) -> Array:
        return np.array(self.items, object if self.symbols else np.int64).reshape(self.shape)


@dataclass(frozen=True)
class Iota(Op):
    """0, 1, ... as int64."""

    count: Dim

    def infer(self) -> Type:
        return Type(dtypes.INT64, (self.count,))

    def reference(self) -> Array:
        return np.arange(dims.fixed(self.count), dtype=np.int64)


@dataclass(frozen=True)
class Size(Op):
    """Sets `symbol` to an int64 scalar at run time. A value outside its range is an error."""

    symbol: Symbol

    def infer(self, x: Value) -> Type:
        assert x.type == Type(dtypes.INT64, ())
        return x.type

    @property
    def defines(self) -> tuple[Symbol, ...]:
        return (self.symbol,)


@dataclass(frozen=True)
class Require(Op):
    """Passes its input on, provided that a condition on dims holds."""

    margin: Dim
    message: str
    shown: tuple[Dim, ...]

    def infer(self, x: Value) -> Type:
        return x.type

    def reference(self, x: Array) -> Array:
        return x

    def requirements(self, x: Value) -> list[Requirement]:
        return [Requirement(self.margin, self.message, self.shown)]


def constant(data: Any, dtype: DType | None = None) -> Value:
    """A tensor of numbers, or of dims, which makes it int64."""
    array = np.asarray(data)
    if array.dtype == object:
        if any(isinstance(item, Expr) for item in array.flat):
            items = tuple(item if isinstance(item, Expr) else int(item) for item in array.flat)
            assert dtype is None or dtype == dtypes.INT64
            return Dims(items, array.shape)()
        dtype = dtypes.INT64 if dtype is None else dtype
    if dtype is not None:
        with np.errstate(over="ignore"):
            array = array.astype(dtype, copy=False)
    if array.dtype not in dtypes.ALL:
        raise UnsupportedError(f"tensors of type {array.dtype} are not supported")
    return Constant(array)()


def iota(count: Dim) -> Value:
    return Iota(count)()


def require(x: Value, requirement: Requirement) -> Value:
    """`x`, with an error at build time or at run time unless `requirement` holds."""
    return x if dims.at_most(0, requirement.margin) else Require(*requirement)(x)
