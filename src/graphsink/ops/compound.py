"""Operators that stay whole through the passes, and are decomposed just before scheduling."""

from collections.abc import Sequence
from dataclasses import dataclass

from graphsink.errors import ModelError
from graphsink.ir import Op, Type, Value, dtypes
from graphsink.ops.elementwise import exp, sqrt, widened
from graphsink.ops.reductions import mean, reduce
from graphsink.ops.views import axes_of, axis_of


@dataclass(frozen=True)
class Compound(Op):
    def decompose(self, *inputs: Value) -> Value:
        """The same result from simpler primitives. It is also this op's reference."""
        raise NotImplementedError


class _Rescaling(Compound):
    """Scales floats by statistics of their rows, and so keeps their type."""

    def infer(self, x: Value) -> Type:
        if x.dtype not in dtypes.FLOATS:
            raise ModelError(f"the input must be floating-point, not {x.dtype}")
        return x.type


# Both decompositions repeat a subexpression on purpose. With one user each, the copies fuse into
# their loops, and a row goes through all its passes while it is in cache.


@dataclass(frozen=True)
class Softmax(_Rescaling):
    axis: int

    def decompose(self, *inputs: Value) -> Value:
        [x] = inputs
        peak = reduce(x, "max", [self.axis])
        share = 1 / reduce(exp(x - peak), "add", [self.axis])
        return exp(x - peak) * share


@dataclass(frozen=True)
class Normalize(_Rescaling):
    """Shifts and scales to mean 0 and variance 1 over `axes`."""

    axes: tuple[int, ...]
    epsilon: float

    def decompose(self, *inputs: Value) -> Value:
        [x] = inputs
        centre = mean(x, self.axes)
        offset = x - centre  # a second pass: E[x^2] - E[x]^2 cancels when the mean is large
        scale = 1 / sqrt(mean(offset * offset, self.axes) + self.epsilon)
        return (x - centre) * scale


@widened
def softmax(x: Value, axis: int) -> Value:
    return Softmax(axis_of(axis, x.rank))(x)


@widened
def normalize(x: Value, axes: Sequence[int], epsilon: float) -> Value:
    return Normalize(tuple(sorted(axes_of(axes, x.rank))), epsilon)(x)
