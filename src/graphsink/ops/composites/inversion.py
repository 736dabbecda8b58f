"""Matrix inversion."""

from collections.abc import Sequence

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Value
from graphsink.ops import control
from graphsink.ops.composites.ranking import arg_extreme


@ops.widened
def inverse(x: Value) -> Value:
    """Of each matrix in [..., n, n], by Gauss-Jordan elimination with partial pivoting.

    A pivot that is 0 or NaN stops the run.
    """
    if x.rank < 2:
        raise ModelError(f"the input must hold square matrices, but has shape {list(x.shape)}")
    size = x.shape[-2]
    x = ops.expect_shape(x, (*x.shape[:-1], size), "the input")
    if x.size == 0:
        return x
    rows = ops.reshape(ops.iota(size), (size, 1))
    unit = ops.broadcast(ops.cast(ops.equal(rows, ops.iota(size)), x.dtype), x.shape)

    def eliminate(turn: Value, states: Sequence[Value]) -> tuple[bool, list[Value], list[Value]]:
        both, regular = states
        here = ops.reshape(turn, (1,))
        heights = ops.where(rows >= turn, ops.absolute(ops.take(both, here, -1)), -1)
        chosen = ops.equal(rows, arg_extreme(heights, "max", -2))
        pivot_row = ops.reduce(ops.where(chosen, both, 0), "add", [-2])
        pivot = ops.take(pivot_row, here, -1)
        both = ops.where(chosen, ops.take(both, here, -2), both)
        reduced = both - ops.take(both, here, -1) / pivot * pivot_row
        usable = ops.reduce(ops.absolute(pivot) > 0, "min", range(x.rank), keep=False)
        return (
            True,
            [ops.where(ops.equal(rows, turn), pivot_row / pivot, reduced), regular & usable],
            [],
        )

    (both, regular), _ = ops.loop(
        size, True, [ops.concat([x, unit], -1), ops.constant(True)], eliminate
    )
    return control.guard(ops.slice_axis(both, -1, size, size), regular, "the matrix is singular")
