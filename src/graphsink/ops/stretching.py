"""The view that repeats each element in place. Its index is one division, even under padding."""

from dataclasses import dataclass

import numpy as np

from graphsink.ir import Array, Shape, Value
from graphsink.ops.views import View, replaced


@dataclass(frozen=True)
class Stretch(View):
    axis: int
    times: int

    def view_shape(self, source: Shape) -> Shape:
        return replaced(source, self.axis, source[self.axis] * self.times)

    def source_index(self, index: Shape, source: Shape) -> Shape:
        return replaced(index, self.axis, index[self.axis] // self.times)

    def reference(self, x: Array) -> Array:
        return np.repeat(x, self.times, self.axis)


def stretch(x: Value, axis: int, times: int) -> Value:
    """NumPy's `repeat`."""
    return x if times == 1 else Stretch(axis, times)(x)
