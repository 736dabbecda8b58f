"""The positions of the largest and the smallest elements."""

from graphsink import ops
from graphsink.ir import Dim, Requirement, Value, dims, dtypes
from graphsink.ops.composites.gathering import gather_elements, positions


def arg_extreme(x: Value, combine: str, axis: int, *, last: bool = False) -> Value:
    """Where the "max" or "min" lies. The axis stays, with length 1. As in NumPy, NaN wins."""
    x, axis = ops.widen(x), ops.axis_of(axis, x.rank)
    length = x.shape[axis]
    hit = ops.equal(x, ops.reduce(x, combine, [axis]))
    if dtypes.is_float(x.dtype):
        hit |= ops.is_nan(x)
    index = positions(x.shape, axis)
    if dims.at_most(length, dims.LARGEST_DIM):
        index = ops.cast(index, dtypes.INT32)  # twice as many fit in a vector
    candidates = ops.where(hit, index, 0 if last else length)
    return ops.cast(ops.reduce(candidates, "max" if last else "min", [axis]), dtypes.INT64)


def top_k(x: Value, k: Dim, axis: int, *, largest: bool = True) -> tuple[Value, Value]:
    """The `k` best values in order, and their positions. Ties go to the earlier position."""
    length = x.shape[axis := ops.axis_of(axis, x.rank)]
    message = "k is {}, but the axis has {} elements"
    x = ops.require(x, Requirement(dims.minimum(k, length - k), message, (k, length)))
    if k == 1 and largest and axis == x.rank - 1:
        best = arg_extreme(x, "max", axis)
    else:
        best = ops.argsort(x, axis, descending=largest, count=k)
    return gather_elements(x, best, axis=axis), best
