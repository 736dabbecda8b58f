"""Elementwise arithmetic, reductions and linear algebra."""

import math
from collections.abc import Callable
from functools import partial, reduce

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.common import elementwise
from graphsink.frontends.dataflow.registry import operator
from graphsink.ir import DType, Requirement, Value, dtypes
from graphsink.ops.composites import functions, linear_algebra, ranking
from graphsink.ops.composites.gathering import along

# erfc(a) * exp(a * a) / t as a polynomial in t = 2 / (2 + a): a Chebyshev fit for a up to 10.5.
_ERFC_TAIL = (
    *(-0.0600128052, 0.289165503, -0.496626929, 0.288694131, -0.0337807132),
    *(0.205616343, 0.242395722, 0.282467166, 0.28208154),
)


@ops.widened
def _erfc(x: Value) -> Value:
    """Unlike 1 - erf(x), it does not cancel in the tail."""
    if x.dtype == dtypes.FLOAT64:  # gelu(u) is u / 2 * erfc(-u / sqrt(2))
        u = ops.clamp(x * -math.sqrt(2), -40, 40)
        u = ops.where(ops.absolute(u) < 1e-20, 1e-20, u)
        return 2 * ops.gelu(u) / u
    t = 2 / (2 + ops.absolute(x))
    tail = reduce(lambda total, term: (total + term) * t, _ERFC_TAIL[1:], t * _ERFC_TAIL[0])
    tail *= ops.exp(-(x * x))
    return ops.where(ops.absolute(x) < 0.5, 1 - ops.erf(x), ops.where(x < 0, 2 - tail, tail))


def _floor_div(a: Value, b: Value) -> Value:
    if dtypes.is_float(a.dtype):
        return ops.floor(a / b)
    rest = ops.remainder(a, b)
    return a / b - ops.cast(ops.where(b < 0, -rest, rest) < 0, a.dtype)  # folds on dims


UNARY: dict[str, Callable[[Value], Value]] = elementwise.UNARY | {
    "Ceil": ops.ceil,
    "Elu": partial(elementwise.elu, alpha=1),
    "Erf": ops.erf,
    "Erfc": _erfc,
    "Floor": ops.floor,
    "Inv": lambda x: 1 / x,
    "Invert": lambda x: ~x,
    "IsFinite": lambda x: ops.absolute(x) < math.inf,
    "IsInf": lambda x: ops.equal(ops.absolute(x), math.inf),
    "IsNan": ops.is_nan,
    "LogSoftmax": lambda x: functions.log_softmax(x, -1),
    "LogicalNot": lambda x: ~x,
    "Relu6": lambda x: ops.clamp(x, 0, 6),
    "Rint": ops.round_even,
    "Round": elementwise.on_floats(ops.round_even),
    "Rsqrt": ops.widened(lambda x: 1 / ops.sqrt(x)),
    "Selu": partial(elementwise.selu, alpha=1.6732632423543772, gamma=1.0507009873554805),
    "Sign": functions.sign,
    "Softmax": lambda x: ops.softmax(x, -1),
    "Softplus": functions.softplus,
    "Softsign": elementwise.softsign,
    "Square": lambda x: x * x,
}
BINARY: dict[str, Callable[[Value, Value], Value]] = elementwise.BINARY | {
    "AddV2": lambda a, b: a + b,
    "DivNoNan": lambda a, b: ops.where(ops.equal(b, 0), 0, a / b),
    "FloorDiv": _floor_div,
    "FloorMod": functions.floored_remainder,
    "GreaterEqual": lambda a, b: a >= b,
    "LessEqual": lambda a, b: a <= b,
    "LogicalAnd": lambda a, b: a & b,
    "LogicalOr": lambda a, b: a | b,
    "Maximum": ops.maximum,
    "Minimum": ops.minimum,
    "Mod": ops.remainder,
    "MulNoNan": lambda a, b: ops.where(ops.equal(b, 0), 0, a * b),
    "Pow": ops.power,
    "RealDiv": lambda a, b: a / b,
    "SquaredDifference": ops.widened(lambda a, b: UNARY["Square"](a - b)),
    "TruncateDiv": lambda a, b: elementwise.on_floats(ops.trunc)(a / b),
    "TruncateMod": ops.remainder,
}


def _unary(function: Callable[[Value], Value], x: Value) -> Value:
    return function(x)


def _binary(function: Callable[[Value, Value], Value], x: Value, y: Value) -> Value:
    return function(x, ops.as_value(y, x.dtype))


for _name, _of_one in UNARY.items():
    operator(_name)(partial(_unary, _of_one))
for _name, _of_two in BINARY.items():
    operator(_name)(partial(_binary, _of_two))


@operator("LeakyRelu")
@ops.widened
def leaky_relu(x: Value, *, alpha: float = 0.2) -> Value:
    return ops.where(x > 0, x, x * alpha)


@operator("Equal")
def equal(x: Value, y: Value, *, incompatible_shape_error: bool = True) -> Value:
    if not incompatible_shape_error:
        try:
            ops.broadcast_shapes(x.shape, y.shape)
        except ModelError:
            return ops.constant(False)
    return ops.equal(x, y)


@operator("NotEqual")
def not_equal(x: Value, y: Value, *, incompatible_shape_error: bool = True) -> Value:
    return ~equal(x, y, incompatible_shape_error=incompatible_shape_error)


@operator("AddN")
def add_all(first: Value, *rest: Value) -> Value:
    return sum((ops.expect_shape(x, first.shape) for x in rest), first)


@operator("Select")
def select_rows(condition: Value, x: Value, y: Value) -> Value:
    """A vector as the condition chooses whole rows."""
    if condition.rank:
        condition = ops.expect_shape(condition, x.shape[: 1 if condition.rank == 1 else None])
    rows = along(condition, 0, x.rank) if condition.rank == 1 else condition
    return ops.where(rows, x, ops.expect_shape(y, x.shape))


operator("SelectV2")(ops.where)


@operator("ClipByValue")
def clip(x: Value, low: Value, high: Value) -> Value:
    return ops.maximum(ops.minimum(x, high), low)


@operator("Cast")
def cast(x: Value, *, DstT: DType, Truncate: bool = False) -> Value:
    if Truncate and dtypes.is_float(x.dtype) and DstT.itemsize < x.dtype.itemsize:
        raise UnsupportedError("Truncate is not supported")
    return ops.cast(x, DstT)


def _reduce(combine: str, x: Value, axes: Value, *, keep_dims: bool = False) -> Value:
    chosen = ops.known_numbers(axes, "the axes")
    if combine != "mean":
        return ops.reduce(x, combine, chosen, keep=keep_dims)
    wide = x if dtypes.is_float(x.dtype) or x.dtype.itemsize == 8 else ops.cast(x, dtypes.INT64)
    return ops.cast(ops.mean(wide, chosen, keep=keep_dims), x.dtype)


_REDUCTIONS = {"Sum": "add", "Prod": "mul", "Mean": "mean", "Max": "max", "Min": "min"}
for _name, _combine in (_REDUCTIONS | {"Any": "max", "All": "min"}).items():
    operator(_name)(partial(_reduce, _combine))


def one_axis(axis: Value, rank: int) -> int:
    [number] = ops.known_numbers(axis, "the axis")
    return ops.axis_of(number, rank)


def _arg_extreme(
    combine: str, x: Value, axis: Value, *, output_type: DType = dtypes.INT64
) -> Value:
    along_ = one_axis(axis, x.rank)
    x = ops.require(x, Requirement(x.shape[along_] - 1, "the axis is empty"))
    return ops.cast(ops.squeeze(ranking.arg_extreme(x, combine, along_), along_), output_type)


def _running(
    combine: str, x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False
) -> Value:
    return ops.cumulative(x, combine, one_axis(axis, x.rank), exclusive=exclusive, reverse=reverse)


operator("ArgMax")(partial(_arg_extreme, "max"))
operator("ArgMin")(partial(_arg_extreme, "min"))
operator("Cumsum")(partial(_running, "add"))
operator("Cumprod")(partial(_running, "mul"))


@operator("TopKV2", outputs="values indices")
def top_k(
    x: Value, k: Value, *, sorted: bool = True, index_type: DType = dtypes.INT32
) -> list[Value]:
    """The results are always sorted, which `sorted=False` allows."""
    values, positions = ranking.top_k(x, ops.to_dim(k, 0, x.shape[-1]), -1)
    return [values, ops.cast(positions, index_type)]


def _swapped(x: Value, swap: bool) -> Value:
    if x.rank < 2:
        raise ModelError(f"it takes matrices, not the shape {list(x.shape)}")
    return ops.move_axis(x, -1, -2) if swap else x


@operator("MatMul")
def matmul(a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    return batch_matmul(a, b, adj_x=transpose_a, adj_y=transpose_b)


@operator("BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def batch_matmul(
    a: Value, b: Value, *, adj_x: bool = False, adj_y: bool = False, Tout: DType | None = None
) -> Value:
    a, b = (x if Tout is None else ops.cast(x, Tout) for x in (a, b))
    return ops.matmul(_swapped(a, adj_x), ops.as_value(_swapped(b, adj_y), a.dtype))


@operator("MatrixInverse")
def matrix_inverse(x: Value, *, adjoint: bool = False) -> Value:
    return linear_algebra.inverse(_swapped(x, adjoint))


operator("Einsum")(linear_algebra.einsum)
operator("MatrixDeterminant")(linear_algebra.determinant)
