"""Primitives that run along axes: reduce, cumulative reduce and sort."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.errors import ModelError
from graphsink.ir import Array, DType, Op, Type, Value, dims, dtypes
from graphsink.ops.elementwise import FUNCTIONS, cast, full, widen, widened
from graphsink.ops.views import axes_of, move_axis, squeeze


def identity_of(combine: str, dtype: DType) -> Any:
    """The result of reducing nothing with "add", "mul", "max" or "min"."""
    low, high = (-math.inf, math.inf) if dtypes.is_float(dtype) else dtypes.finite_range(dtype)
    return {"add": 0, "mul": 1, "max": low, "min": high}[combine]


def _ufunc(combine: str) -> Any:
    return FUNCTIONS[combine].reference


def _checked_type(combine: str, x: Value) -> DType:
    if x.dtype not in FUNCTIONS[combine].accepts:
        raise ModelError(f"cannot reduce {x.dtype} with {combine}")
    return x.dtype


@dataclass(frozen=True)
class Reduce(Op):
    """The reduced axes stay, with length 1."""

    combine: str
    axes: tuple[int, ...]

    def infer(self, x: Value) -> Type:
        shape = tuple(1 if axis in self.axes else dim for axis, dim in enumerate(x.shape))
        return Type(_checked_type(self.combine, x), shape)

    def reference(self, x: Array) -> Array:
        dtype = dtypes.FLOAT64 if x.dtype in dtypes.FLOATS else x.dtype
        start = identity_of(self.combine, x.dtype)
        total = _ufunc(self.combine).reduce(x, self.axes, dtype, keepdims=True, initial=start)
        return np.asarray(total, x.dtype)


@dataclass(frozen=True)
class Cumulative(Op):
    """Running totals along the last axis, each including its own element."""

    combine: str

    def infer(self, x: Value) -> Type:
        return Type(_checked_type(self.combine, x), x.shape)

    def reference(self, x: Array) -> Array:
        return np.asarray(_ufunc(self.combine).accumulate(x, -1, x.dtype))


@dataclass(frozen=True)
class Argsort(Op):
    """The int64 positions that sort the last axis. Stable; NaN is the largest value."""

    descending: bool

    def infer(self, x: Value) -> Type:
        return Type(dtypes.INT64, x.shape)

    def reference(self, x: Array) -> Array:
        if self.descending:
            backwards = np.argsort(x[..., ::-1], kind="stable")
            return np.asarray(x.shape[-1] - 1 - backwards[..., ::-1])
        return np.argsort(x, kind="stable")


@widened
def reduce(x: Value, combine: str, axes: Sequence[int], *, keep: bool = True) -> Value:
    axes = axes_of(axes, x.rank)
    if long_axes := tuple(sorted(axis for axis in axes if x.shape[axis] != 1)):
        total = Reduce(combine, long_axes)(x)
        x = full(total.shape, identity_of(combine, x.dtype), x.dtype) if x.size == 0 else total
    return x if keep else squeeze(x, *axes)


@widened
def mean(x: Value, axes: Sequence[int], *, keep: bool = True) -> Value:
    count = dims.product(x.shape[axis] for axis in axes_of(axes, x.rank))
    return reduce(x, "add", axes, keep=keep) / count


@widened
def cumulative(x: Value, combine: str, axis: int) -> Value:
    return move_axis(Cumulative(combine)(move_axis(x, axis, -1)), -1, axis)


def argsort(x: Value, axis: int, *, descending: bool = False) -> Value:
    keys = cast(x, dtypes.UINT8) if x.dtype == dtypes.BOOL else widen(x)
    return move_axis(Argsort(descending)(move_axis(keys, axis, -1)), -1, axis)
