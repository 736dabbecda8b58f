"""Finds the float arithmetic on shapes, positions and indices. float16 is exact only to 2048."""

from collections.abc import Sequence

import numpy as np

from graphsink.ir import Node, Value, dtypes
from graphsink.ops.elementwise import Cast
from graphsink.ops.products import Conv, MatMul
from graphsink.ops.quantized import is_quantized
from graphsink.ops.sources import Constant, Require
from graphsink.ops.static import known_or_none
from graphsink.ops.views import View

LARGEST_HALF = 65504


class IndexMath:
    """Tracks the floats that are computed from wide integers and constants alone."""

    def __init__(self) -> None:
        self.from_integers: set[Value] = set()
        self.constants: set[Value] = set()

    def is_constant(self, x: Value) -> bool:
        return x in self.constants or isinstance(_viewed(x).op, Constant)

    def note(self, inputs: list[Value], results: list[Value], made: Sequence[Node]) -> bool:
        """Whether the node that `made` these results must keep its precision."""
        floats = [x for x in inputs if dtypes.is_float(x.dtype)]
        constants = [x for x in floats if self.is_constant(x)]
        if any(x not in self.from_integers and x not in constants for x in floats):
            return False
        if len(floats) > len(constants) or any(map(_converts_integers, made)):
            if _is_layer(constants, made) or any(map(_is_mask, constants)):
                return False
            self.from_integers.update(x for x in results if not self.is_constant(x))
            return True
        if inputs and all(map(self.is_constant, inputs)):  # folded, unless that is switched off
            self.constants.update(results)
            return not all(isinstance(_viewed(x).op, Constant) for x in results)
        return False


def _viewed(x: Value) -> Value:
    while isinstance(x.op, View | Require):
        x = x.inputs[0]
    return x


def _converts_integers(node: Node) -> bool:
    if not isinstance(node.op, Cast) or not dtypes.is_float(node.op.dtype):
        return False
    return node.inputs[0].dtype in dtypes.INTEGERS and node.inputs[0].dtype.itemsize >= 4


def _is_layer(constants: list[Value], made: Sequence[Node]) -> bool:
    """A product with a matrix of weights turns integer features into ordinary data."""
    weighted = any(sum(dim != 1 for dim in _viewed(x).shape) > 1 for x in constants)
    return weighted and any(isinstance(node.op, MatMul | Conv) for node in made)


def _is_mask(x: Value) -> bool:
    """A mask must saturate where it is made, or a later float16 sum would be infinite."""
    if x.dtype != dtypes.FLOAT32 or is_quantized(x) or (array := known_or_none(_viewed(x))) is None:
        return False
    return bool((np.isfinite(array) & (array < -LARGEST_HALF)).any())
