"""Pooling over windows and over whole planes, and its partial inverse."""

from collections.abc import Callable
from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.operators.convolution import window_geometry
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value, dims
from graphsink.ops.composites import pooling


@operator("MaxPool")
@forwarding_to(window_geometry)
def max_pool(x: Value, *, storage_order: int = 0, outputs: int, **geometry: Any) -> list[Value]:
    if storage_order not in (0, 1):
        raise ModelError(f"storage_order is 0 or 1, not {storage_order}")
    window = window_geometry(x, **geometry)
    peaks = pooling.pool(x, window, "max")
    if outputs == 1:
        return [peaks]
    batch, channels, *space = x.shape
    positions = pooling.max_positions(x, window)
    index = ops.reshape(ops.iota(batch * channels), (batch, channels, *[1] * len(space)))
    if not storage_order:
        return [peaks, index * dims.product(space) + positions]
    for extent in reversed(space):
        index, positions = index * extent + ops.remainder(positions, extent), positions / extent
    return [peaks, index]


@operator("AveragePool")
@forwarding_to(window_geometry)
def average_pool(x: Value, *, count_include_pad: int = 0, **geometry: Any) -> Value:
    window = window_geometry(x, **geometry)
    return pooling.average_pool(x, window, count_pads=bool(count_include_pad))


def lp_norm(x: Value, p: float, total: Callable[[Value], Value]) -> Value:
    """The p-norm of the elements that `total` adds up."""
    if p <= 0:
        raise ModelError(f"p must be positive, not {p}")
    if p == 1:
        return total(ops.absolute(x))
    if p == 2:
        return ops.sqrt(total(x * x))
    return ops.power(total(ops.power(ops.absolute(x), p)), 1 / p)


@operator("LpPool")
@ops.widened
@forwarding_to(window_geometry)
def lp_pool(x: Value, /, *, p: float, **geometry: Any) -> Value:
    window = window_geometry(x, **geometry)
    return lp_norm(x, p, lambda powers: pooling.pool(powers, window, "add"))


@operator("GlobalAveragePool")
def global_average_pool(x: Value) -> Value:
    return ops.mean(x, range(2, x.rank))


@operator("GlobalMaxPool")
def global_max_pool(x: Value) -> Value:
    return ops.reduce(x, "max", range(2, x.rank))


@operator("GlobalLpPool")
@ops.widened
def global_lp_pool(x: Value, *, p: float) -> Value:
    return lp_norm(x, p, lambda powers: ops.reduce(powers, "add", range(2, x.rank)))


@operator("MaxUnpool")
@forwarding_to(window_geometry)
def max_unpool(x: Value, index: Value, output_shape: Value | None = None, **geometry: Any) -> Value:
    window = window_geometry(x, **geometry)
    if output_shape is None:
        pairs = zip(x.shape[2:], window, strict=True)
        space = ((n - 1) * s.stride + s.span - s.before - s.after for n, s in pairs)
        shape = (*x.shape[:2], *(dims.maximum(extent, 0) for extent in space))
    else:
        shape = ops.to_dims(ops.expect_shape(output_shape, (x.rank,), "output_shape"))
    zeros = ops.full((dims.product(shape),), 0, x.dtype)
    index = ops.expect_shape(index, x.shape, "the index")
    return ops.reshape(ops.scatter(zeros, index, x), shape)
