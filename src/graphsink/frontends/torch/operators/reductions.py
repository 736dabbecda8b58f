"""Reductions, running totals and rankings."""

from collections.abc import Sequence
from functools import partial

from graphsink import ops
from graphsink.frontends.torch.operators.shapes import with_axis
from graphsink.frontends.torch.registry import operator
from graphsink.ir import Dim, Type, Value, dims, dtypes
from graphsink.ops.composites import gathering, ranking

Axes = int | Sequence[int] | None


def _axes(x: Value, axes: Axes) -> Sequence[int]:
    """No axes stand for all of them."""
    listed = [axes] if isinstance(axes, int) else axes
    return ops.axes_of(listed, x.rank) if listed and x.rank else range(x.rank)


def _summable(x: Value, out: Type) -> Value:
    x = ops.widen(ops.cast(x, out.dtype))
    return ops.cast(x, dtypes.INT64) if x.dtype == dtypes.BOOL else x


def _reduce(combine: str, x: Value, axes: Axes = None, keep: bool = False, *, out: Type) -> Value:
    return ops.reduce(_summable(x, out), combine, _axes(x, axes), keep=keep)


def _arg_extreme(combine: str, x: Value, axis: int | None, keep: bool, *, out: Type) -> Value:
    x = ops.reshape(x, (x.size,)) if axis is None else with_axis(x)
    return ops.reshape(ranking.arg_extreme(x, combine, axis or 0), out.shape)


def _extreme(combine: str, x: Value, axis: int, keep: bool, *, out: Sequence[Type]) -> list[Value]:
    extreme = ops.reduce(x, combine, _axes(x, axis), keep=keep)
    return [extreme, _arg_extreme(combine, x, axis, keep, out=out[1])]


def _cumulative(combine: str, x: Value, axis: int, *, out: Type) -> Value:
    return ops.cumulative(with_axis(_summable(x, out)), combine, axis)


operator("sum.default", "sum.dim_IntList")(partial(_reduce, "add"))
operator("prod.default", "prod.dim_int")(partial(_reduce, "mul"))
operator("cumsum.default")(partial(_cumulative, "add"))
operator("cumprod.default")(partial(_cumulative, "mul"))
for _combine in ("max", "min"):
    operator(f"a{_combine}", f"{_combine}.default")(partial(_reduce, _combine))
    operator(f"arg{_combine}")(partial(_arg_extreme, _combine))
    operator(f"{_combine}.dim")(partial(_extreme, _combine))


@operator("mean.default", "mean.dim")
def mean(x: Value, axes: Axes = None, keep: bool = False, *, out: Type) -> Value:
    return ops.mean(_summable(x, out), _axes(x, axes), keep=keep)


@operator("any.default", "any.dim", "any.dims")
def any_(x: Value, axes: Axes = None, keep: bool = False) -> Value:
    chosen = () if axes == [] else _axes(x, axes)
    return ops.reduce(ops.cast(x, dtypes.BOOL), "max", chosen, keep=keep)


@operator("var_mean.correction")
def variance_and_mean(
    x: Value, axes: Axes, *, correction: float | None, keepdim: bool
) -> list[Value]:
    axes = _axes(x, axes)
    offset = x - (centre := ops.mean(x, axes))
    count = ops.as_value(dims.product(x.shape[axis] for axis in axes), x.dtype)
    freedom = ops.maximum(count - (1 if correction is None else correction), 0)
    pair = ops.reduce(offset * offset, "add", axes) / freedom, centre
    return [part if keepdim else ops.squeeze(part, *axes) for part in pair]


@operator("var.correction")
def variance(x: Value, axes: Axes, *, correction: float | None, keepdim: bool) -> Value:
    return variance_and_mean(x, axes, correction=correction, keepdim=keepdim)[0]


@operator("linalg_vector_norm")
def vector_norm(x: Value, order: float, axes: Axes, keep: bool, *, out: Type) -> Value:
    sizes, axes = ops.absolute(_summable(x, out)), _axes(x, axes)
    if abs(order) == float("inf"):
        return ops.reduce(sizes, "max" if order > 0 else "min", axes, keep=keep)
    if order == 0:
        return ops.reduce(ops.cast(~ops.equal(sizes, 0), sizes.dtype), "add", axes, keep=keep)
    return ops.power(ops.reduce(ops.power(sizes, order), "add", axes, keep=keep), 1 / order)


@operator("sort.default", "sort.stable")
def sort(x: Value, dim: int, descending: bool, *, stable: bool | None = None) -> list[Value]:
    order = ops.argsort(x := with_axis(x), dim, descending=descending)
    return [gathering.gather_elements(x, order, axis=dim), order]


@operator("topk")
def top_k(x: Value, k: Dim, axis: int, largest: bool, in_order: bool) -> Sequence[Value]:
    return ranking.top_k(with_axis(x), k if x.rank else 1, axis, largest=largest)
