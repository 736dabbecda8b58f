"""Reductions, running totals and rankings along axes."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from graphsink import ops
from graphsink.frontends.onnx.operators.arithmetic import through_floats
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Requirement, Value, dtypes
from graphsink.ops.composites import gathering, ranking
from graphsink.ops.composites.functions import log_add_exp

Axes = Sequence[int]


def _sum(x: Value, axes: Axes) -> Value:
    return ops.reduce(x, "add", axes)


def _mean(x: Value, axes: Axes) -> Value:
    # The mean of 32-bit integers fits in their type, although their sum may not.
    wide = ops.cast(x, dtypes.INT64) if x.dtype in (dtypes.INT32, dtypes.UINT32) else x
    return ops.mean(wide, axes)


def _log_sum_exp(x: Value, axes: Axes) -> Value:
    peak = ops.reduce(x, "max", axes)
    shift = ops.where(ops.absolute(peak) < math.inf, peak, 0)
    return ops.log(_sum(ops.exp(x - shift), axes)) + shift


_REDUCTIONS: dict[str, Callable[[Value, Axes], Value]] = {
    "ReduceL1": lambda x, axes: _sum(ops.absolute(x), axes),
    "ReduceL2": lambda x, axes: through_floats(lambda x: ops.sqrt(_sum(x * x, axes)), x),
    "ReduceLogSum": lambda x, axes: through_floats(lambda x: ops.log(_sum(x, axes)), x),
    "ReduceLogSumExp": lambda x, axes: through_floats(lambda x: _log_sum_exp(x, axes), x),
    "ReduceMax": lambda x, axes: ops.reduce(x, "max", axes),
    "ReduceMean": _mean,
    "ReduceMin": lambda x, axes: ops.reduce(x, "min", axes),
    "ReduceProd": lambda x, axes: ops.reduce(x, "mul", axes),
    "ReduceSum": _sum,
    "ReduceSumSquare": lambda x, axes: _sum(x * x, axes),
}


def _reduce(
    function: Callable[[Value, Axes], Value],
    x: Value,
    axes_input: Value | None = None,
    *,
    keepdims: int,
    axes: Axes = (),
    noop_with_empty_axes: int = 0,
) -> Value:
    if axes_input is not None and axes_input.size != 0:
        axes = ops.known_numbers(axes_input, "the axes")
    if not axes and not noop_with_empty_axes:
        axes = range(x.rank)
    axes = sorted({ops.axis_of(axis, x.rank) for axis in axes})
    result = ops.cast(function(ops.widen(x), axes), x.dtype)
    return result if keepdims else ops.squeeze(result, *axes)


def _arg_extreme(
    combine: str, x: Value, *, axis: int, keepdims: int, select_last_index: int = 0
) -> Value:
    position = ranking.arg_extreme(x, combine, axis, last=bool(select_last_index))
    position = ops.require(position, Requirement(x.shape[axis] - 1, "the axis is empty"))
    return position if keepdims else ops.squeeze(position, axis)


def _cumulative(combine: str, x: Value, axis: Value, *, exclusive: int, reverse: int) -> Value:
    [number] = ops.known_numbers(axis, "the axis")
    return ops.cumulative(x, combine, number, exclusive=bool(exclusive), reverse=bool(reverse))


for _name, _function in _REDUCTIONS.items():
    operator(_name)(partial(_reduce, _function))
operator("ArgMax")(partial(_arg_extreme, "max"))
operator("ArgMin")(partial(_arg_extreme, "min"))
operator("CumSum")(partial(_cumulative, "add"))
operator("CumProd")(partial(_cumulative, "mul"))


@operator("LogCumSumExp")
@ops.widened
def log_cum_sum_exp(x: Value, *, axis: int) -> Value:
    """A parallel prefix scan, since no single shift would keep every prefix from overflowing."""
    positions = gathering.positions(x.shape, axis)
    length = x.shape[axis]

    def turn(number: Value, states: Sequence[Value]) -> tuple[Value, list[Value], list[Value]]:
        [totals], run = states, ops.shift_left(1, number)
        earlier = ops.take(totals, ops.maximum(ops.iota(length) - run, 0), axis)
        joined = ops.where(positions < run, totals, log_add_exp(totals, earlier))
        return run * 2 < length, [joined], []

    [totals], _ = ops.loop(None, True, [x], turn)
    return totals


@operator("TopK")
def top_k_by_attribute(x: Value, *, k: int, axis: int) -> tuple[Value, Value]:
    return ranking.top_k(x, k, axis)


@operator("TopK", since=10)
def top_k(
    x: Value, k: Value, *, axis: int, largest: int = 1, sorted: int = 1
) -> tuple[Value, Value]:
    """The results are always sorted, which `sorted=0` allows."""
    count = ops.to_dim(k, 0, x.shape[ops.axis_of(axis, x.rank)])
    return ranking.top_k(x, count, axis, largest=bool(largest))
