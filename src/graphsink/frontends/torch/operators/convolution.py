"""Convolution and pooling, with their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from graphsink import ops
from graphsink.errors import UnsupportedError
from graphsink.frontends.torch.registry import operator
from graphsink.ir import Dim, Shape, Type, Value, dims
from graphsink.ops.composites import gathering, gradients, pooling
from graphsink.ops.composites.convolution import conv_transpose, convolve
from graphsink.ops.composites.pooling import Slide, Window

Ints = int | Sequence[Dim]


def _window(rank: int, *settings: Ints, ceil: bool = False) -> Window:
    """From the lengths, strides, dilations and pads. One number stands for every axis."""
    lengths, strides, dilations, pads = ([x] if isinstance(x, int) else [*x] for x in settings)
    columns: list[Any] = [lengths, strides or lengths, dilations, pads, pads]
    if dims.symbols(*lengths, *strides, *dilations):
        raise UnsupportedError("the window must have a fixed size")
    rows = zip(*(column * rank if len(column) == 1 else column for column in columns), strict=True)
    return Window(tuple(Slide(*row) for row in rows), ceil)


def _batched(x: Value, rank: int) -> Value:
    return ops.with_rank(x, rank + 2)


def _unbatched(y: Value, like: Value) -> Value:
    return ops.reshape(y, y.shape[-like.rank :])


@operator("convolution")
def convolution(
    x: Value,
    weights: Value,
    bias: Value | None,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    *,
    out: Type,
) -> Value:
    window = _window(x.rank - 2, weights.shape[2:], strides, dilations, pads)
    if transposed:
        window = gradients.spanning(window, out.shape[2:], x.shape[2:])
    y = (conv_transpose if transposed else convolve)(x, weights, window, groups)
    return y if bias is None else y + gathering.along(bias, 1, y.rank)


@operator("convolution_backward")
def convolution_backward(
    gradient: Value,
    x: Value,
    weights: Value,
    bias_shape: Shape | None,
    strides: Ints,
    pads: Ints,
    dilations: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
    wanted: Sequence[bool],
) -> list[Value]:
    large, small = (gradient, x) if transposed else (x, gradient)
    window = _window(x.rank - 2, weights.shape[2:], strides, dilations, pads)
    window = gradients.spanning(window, large.shape[2:], small.shape[2:])
    return [
        (convolve if transposed else conv_transpose)(gradient, weights, window, groups),
        gradients.filter_gradient(large, small, window, groups),
        ops.reduce(gradient, "add", [0, *range(2, x.rank)], keep=False),
    ]


def _register_pools(rank: int) -> None:
    @operator(f"max_pool{rank}d_with_indices")
    def max_pool(
        x: Value, lengths: Ints, strides: Ints, pads: Ints, dilations: Ints, ceil: bool
    ) -> list[Value]:
        window = _window(rank, lengths, strides, dilations, pads, ceil=ceil)
        batch = _batched(x, rank)
        results = pooling.pool(batch, window, "max"), pooling.max_positions(batch, window)
        return [_unbatched(result, x) for result in results]

    @operator(f"max_pool{rank}d_with_indices_backward")
    def max_pool_backward(gradient: Value, x: Value, *rest: Any) -> Value:
        def flat(y: Value) -> Value:
            return ops.reshape(y, (*y.shape[:-rank], dims.product(y.shape[-rank:])))

        zeros, places = flat(ops.full(x.shape, 0, x.dtype)), flat(rest[-1])
        total = gathering.scatter_elements(zeros, places, flat(gradient), -1, "add")
        return ops.reshape(total, x.shape)

    @operator(f"avg_pool{rank}d")
    def average_pool(
        x: Value,
        lengths: Ints,
        strides: Ints,
        pads: Ints,
        ceil: bool,
        count_pads: bool,
        divisor: int | None,
    ) -> Value:
        window, batch = _window(rank, lengths, strides, 1, pads, ceil=ceil), _batched(x, rank)
        if divisor:
            return _unbatched(pooling.pool(batch, window, "add") / divisor, x)
        return _unbatched(pooling.average_pool(batch, window, count_pads=count_pads), x)

    @operator(f"avg_pool{rank}d_backward")
    def average_pool_backward(
        gradient: Value, x: Value, lengths: Ints, strides: Ints, pads: Ints, ceil: bool, *rest: Any
    ) -> Value:
        window, space = _window(rank, lengths, strides, 1, pads, ceil=ceil), x.shape[-rank:]
        ones = ops.full((1, 1, *space), 1, x.dtype)
        averages = average_pool(ones, lengths, strides, pads, ceil, *rest)
        shares = gradient * (averages / pooling.pool(ones, window, "add"))
        return _unbatched(gradients.sum_pool_gradient(shares, window, space), x)


@operator("_adaptive_avg_pool2d_backward")
def adaptive_pool_backward(gradient: Value, x: Value) -> Value:
    """Each window's bounds are rounded outwards, so neighbours may share a row or a column."""
    for axis in (-2, -1):
        count, extent = gradient.shape[axis], x.shape[axis]
        window, place = ops.unsqueeze(ops.iota(count), 1), ops.iota(extent)
        first, end = window * extent / count, ((window + 1) * extent + (count - 1)) / count
        widths = ops.cast(end - first, x.dtype)
        shares = ops.unsqueeze(ops.move_axis(gradient, axis, -1), -1) / widths
        covered = ops.where((first <= place) & (place < end), shares, 0)
        gradient = ops.move_axis(ops.reduce(covered, "add", [-2], keep=False), -1, axis)
    return gradient


_register_pools(2)
_register_pools(3)
