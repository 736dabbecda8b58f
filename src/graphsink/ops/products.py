"""Matrix products, convolution and attention.

In float32 each has a register-tiled kernel. Other types run their decomposition.

A matrix product or convolution may have a third input, a uint8 scalar. Its first input then holds
codes with that zero point. The weights are int8, or int16 if depthwise, and the sums int32.
These have kernels too.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from graphsink.errors import ModelError
from graphsink.ir import Array, Dim, DType, Graph, Requirement, Type, Value, dims, dtypes
from graphsink.ops import views
from graphsink.ops.compound import Compound, softmax
from graphsink.ops.elementwise import as_value, cast, full, is_nan, where, widened
from graphsink.ops.indexing import expect_shape, pad
from graphsink.ops.reductions import reduce
from graphsink.ops.sources import iota
from graphsink.ops.views import (
    broadcast,
    move_axis,
    reshape,
    slice_axis,
    squeeze,
    unsqueeze,
    with_rank,
)

SHALLOW = 7  # channels; with this few, a convolution reads its input in any layout


def _sum_type(weights: Value, zero: Sequence[Value]) -> DType:
    return dtypes.INT32 if zero else weights.dtype


def without_zero(x: Value, weights: Value, *zero: Value) -> tuple[Value, Value]:
    """The operands of a product, both in the type of its sums."""
    dtype = _sum_type(weights, zero)
    return cast(x, dtype) - cast(zero[0], dtype) if zero else x, cast(weights, dtype)


@dataclass(frozen=True)
class MatMul(Compound):
    """[..., m, k] by [..., k, n], of equal rank. Leading dims of 1 broadcast."""

    def infer(self, a: Value, b: Value, *zero: Value) -> Type:
        batch = views.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return Type(_sum_type(b, zero), (*batch, a.shape[-2], b.shape[-1]))

    def reference(self, a: Array, b: Array, *zero: Array) -> Array:
        if zero:  # float64 holds every such sum, and NumPy multiplies it far faster than integers
            sums = (a.astype(dtypes.FLOAT64) - zero[0]) @ b.astype(dtypes.FLOAT64)
            return np.asarray(sums.astype(dtypes.INT64), dtypes.INT32)
        wide = dtypes.FLOAT64 if a.dtype in dtypes.FLOATS else a.dtype
        return np.asarray(a.astype(wide) @ b.astype(wide), a.dtype)

    def decompose(self, *inputs: Value) -> Value:
        a, b = without_zero(*inputs)
        return reduce(unsqueeze(a, -1) * unsqueeze(b, -3), "add", [-2], keep=False)


@dataclass(frozen=True)
class QuantizingMatMul(MatMul):
    """If the weights are quantised, its kernel may round the left operand to int8, in blocks."""


@dataclass(frozen=True)
class Conv(Compound):
    """Channels last: [n, *space, c] with weights [*window, c / groups, filters]. Pads with 0."""

    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads: tuple[tuple[Any, Any], ...]
    groups: int
    exact: bool = False  # whole numbers whose sums fit must give exact results

    def _axes(self, x: Value, weights: Value) -> Iterator[tuple[Dim, int, int]]:
        """The padded length, the window's span and the stride of each spatial axis."""
        for axis, (before, after) in enumerate(self.pads):
            span = (dims.fixed(weights.shape[axis]) - 1) * self.dilations[axis] + 1
            yield before + x.shape[axis + 1] + after, span, self.strides[axis]

    def reads_along_rows(self, x: Value) -> bool:
        """Whether the kernel reads `x` in any layout, and a row of its window in one piece."""
        bare = self.groups == 1 and set(self.pads) == {(0, 0)} and self.dilations[-1] == 1
        return bare and dims.at_most(x.shape[-1], SHALLOW)

    def infer(self, x: Value, weights: Value, *zero: Value) -> Type:
        space = (views.window_count(*axis) for axis in self._axes(x, weights))
        return Type(_sum_type(weights, zero), (x.shape[0], *space, weights.shape[-1]))

    def requirements(self, x: Value, weights: Value, *zero: Value) -> list[Requirement]:
        return [views.window_fits(extent, span) for extent, span, _ in self._axes(x, weights)]

    def patches(self, x: Value, window: Sequence[Dim]) -> Value:
        """A view [n, *places, c, *window] of the padded input."""
        x = pad(x, [(0, 0), *self.pads, (0, 0)])
        for axis, length in enumerate(window):
            steps = self.strides[axis], self.dilations[axis]
            x = views.windows(x, axis + 1, dims.fixed(length), *steps)
        return x

    def decompose(self, *inputs: Value) -> Value:
        x, weights = without_zero(*inputs)
        *window, depth, filters = weights.shape
        patches = self.patches(x, window)
        places, taps = patches.shape[: x.rank - 1], dims.product(window)
        rows = reshape(patches, (dims.product(places), self.groups, depth * taps))
        columns = reshape(weights, (taps, depth, self.groups, filters // self.groups))
        columns = views.transpose(columns, (2, 1, 0, 3))
        columns = reshape(columns, (self.groups, depth * taps, filters // self.groups))
        return reshape(move_axis(matmul(move_axis(rows, 1, 0), columns), 0, 1), (*places, filters))


@dataclass(frozen=True)
class Attention(Compound):
    """`softmax(score(q @ kt, *extras)) @ v`, where `score` is an elementwise graph.

    With `zero_nan`, a row whose softmax is NaN, as when every key is masked, has weights of 0.

    With `spans`, an int64 input [..., rows, 2] comes before the extras. It has the first key that
    each row sees and the end of those keys, which are in range and at least one. "limits" keep
    the others out, and none is read that no row sees. "hints" only say that `score` masks them.
    """

    score: Graph
    zero_nan: bool
    spans: Literal["limits", "hints"] | None = None

    def operands(
        self, inputs: Sequence[Value]
    ) -> tuple[Value, Value, Value, Value | None, list[Value]]:
        q, kt, v, *extras = inputs
        return q, kt, v, extras.pop(0) if self.spans else None, extras

    def infer(self, q: Value, kt: Value, v: Value, *extras: Value) -> Type:
        return Type(q.dtype, (*self.score.outputs[0].shape[:-1], v.shape[-1]))

    def decompose(self, *inputs: Value) -> Value:
        q, kt, v, spans, extras = self.operands(inputs)
        [scores] = self.score.inline([matmul(q, kt), *extras])
        if spans and self.spans == "limits":
            keys, (first, end) = iota(kt.shape[-1]), (slice_axis(spans, -1, i, 1) for i in (0, 1))
            scores = where((first <= keys) & (keys < end), scores, -math.inf)
            first, end, keys = (
                reduce(first, "min", [-2]),
                reduce(end, "max", [-2]),
                unsqueeze(keys, 1),
            )
            v = where((first <= keys) & (keys < end), v, 0)
        weights = softmax(scores, -1)
        return matmul(where(is_nan(weights), 0, weights) if self.zero_nan else weights, v)


@widened
def matmul(a: Value, b: Value) -> Value:
    """NumPy's `matmul`."""
    return multiply(MatMul(), a, b)


def multiply(op: MatMul, a: Value, b: Value) -> Value:
    """`op`, on operands of an arithmetic type and of any shapes that NumPy's `matmul` takes."""
    b = as_value(b, a.dtype)
    if 0 in (a.rank, b.rank) or _differ(a.shape[-1], b.shape[-min(b.rank, 2)]):
        raise ModelError(f"cannot multiply {list(a.shape)} by {list(b.shape)}")
    if b.rank == 1:
        return squeeze(multiply(op, a, unsqueeze(b, 1)), -1)
    if a.rank == 1:
        return squeeze(multiply(op, unsqueeze(a, 0), b), -2)
    depth = b.shape[-2] if isinstance(b.shape[-2], int) else a.shape[-1]
    batch = views.broadcast_shapes(a.shape[:-2], b.shape[:-2])

    def fitted(x: Value, rows: Dim, columns: Dim) -> Value:
        x = with_rank(expect_shape(x, (*x.shape[:-2], rows, columns)), len(batch) + 2)
        leading = [1 if have == 1 else want for have, want in zip(x.shape, batch, strict=False)]
        return broadcast(x, (*leading, rows, columns))

    result = op(fitted(a, a.shape[-2], depth), fitted(b, depth, b.shape[-1]))
    return full(result.shape, 0, a.dtype) if 0 in (depth, result.size) else result


def _differ(a: Dim, b: Dim) -> bool:
    return isinstance(a - b, int) and a != b


@widened
def conv(
    x: Value,
    weights: Value,
    *,
    strides: Sequence[int],
    dilations: Sequence[int],
    pads: Sequence[tuple[Dim, Dim]],
    groups: int = 1,
    exact: bool = False,
) -> Value:
    """Channels first: [n, c, *space] with weights [filters, c / groups, *window]."""
    if x.rank < 3 or weights.rank != x.rank:
        raise ModelError(f"cannot convolve {list(x.shape)} with weights {list(weights.shape)}")
    if {len(strides), len(dilations), len(pads)} != {x.rank - 2}:
        raise ModelError(f"strides, dilations and pads must each cover {x.rank - 2} axes")
    if dims.symbols(*weights.shape):
        raise ModelError(f"the weights need a fixed shape, not {list(weights.shape)}")
    if min(*strides, *dilations, groups) < 1 or 0 in weights.shape[1:]:
        raise ModelError("strides, dilations, groups and the window must be positive")
    if weights.shape[0] % groups:
        raise ModelError(f"{weights.shape[0]} filters do not divide into {groups} groups")
    x = expect_shape(x, views.replaced(x.shape, 1, weights.shape[1] * groups), "the input")
    if not all(dims.at_most(0, width) for pair in pads for width in pair):
        x, pads = pad(x, [(0, 0), (0, 0), *pads]), [(0, 0)] * len(pads)
    weights = views.transpose(as_value(weights, x.dtype), (*range(2, x.rank), 1, 0))
    op = Conv(tuple(strides), tuple(dilations), tuple(pads), groups, exact)
    result = op(move_axis(x, 1, -1), weights)
    return move_axis(full(result.shape, 0, x.dtype) if x.size == 0 else result, -1, 1)
