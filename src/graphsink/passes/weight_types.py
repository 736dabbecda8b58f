"""Quantises the large matrices of a float model, as weight_type and activation_type ask."""

import math

import numpy as np

from graphsink import ops
from graphsink.ir import Array, Module, Node, Value, dims
from graphsink.ir.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8
from graphsink.ops.indexing import Take
from graphsink.ops.products import Conv, MatMul, QuantizingMatMul
from graphsink.ops.quantized import QuantizedArray, QuantizedConstant, quantized_of
from graphsink.ops.rounding import quantized_rows
from graphsink.ops.sources import Constant
from graphsink.options import Options
from graphsink.passes.lookups import look_up_codes
from graphsink.passes.rewrite import Rule
from graphsink.passes.ties import TiedTake

FEWEST_WEIGHTS, SHORTEST_SIDE = 4096, 8  # of a matrix that is worth quantising
# Trained layers have outliers, so even in int8 one scale for a whole column costs too much.
BLOCK = 32


class WeightQuantizer:
    """Its rules change results. `done` holds each matrix of rows, by its size of block."""

    def __init__(self, module: Module, options: Options) -> None:
        self.module, self.options = module, options
        self.done: dict[tuple[Constant, int], QuantizedArray] = {}
        self.multiplies_integers = False

    @property
    def rules(self) -> list[Rule]:
        rows = [Rule((MatMul, Conv), self.quantize_rows)]
        both = [Rule((MatMul, Conv), self.quantize_weights), Rule((Take,), self.quantize_table)]
        return rows * bool(self.options.activation_type) + both * bool(self.options.weight_type)

    def warn_if_unused(self) -> None:
        if self.options.weight_type and not self.done:
            self.options.logger.warning(
                "weight_type has no effect: no node that may be quantised has a constant float "
                f"matrix of {FEWEST_WEIGHTS} weights or more"
            )
        elif self.options.activation_type and not self.multiplies_integers:
            self.options.logger.warning(
                "activation_type has no effect: no float product has quantised weights, "
                "which weight_type would give it"
            )

    def quantize_weights(self, node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
        op = node.op
        if (isinstance(op, Conv) and op.groups > 1) or not self._is_wanted(node, weights):
            return None
        return op(x, self._quantized(weights, BLOCK, by_column=True))

    def quantize_rows(self, node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
        """The weights may be the model's own, or those that `quantize_weights` has just made."""
        marks, codes = self.module.marks_of(node.origins), quantized_of(weights)
        if marks.kept or marks.loops or x.dtype != FLOAT32 or not _is_matrix_product(node):
            return None
        if not codes or not codes.is_linear:
            return None
        self.multiplies_integers = True
        return None if isinstance(node.op, QuantizingMatMul) else QuantizingMatMul()(x, weights)

    def quantize_table(self, node: Node, table: Value, positions: Value) -> Value | None:
        if (
            node.op not in (Take(0), TiedTake(0))
            or table.rank != 2
            or not self._is_wanted(node, table)
        ):
            return None
        if _holds_waves(table.op.reference()):
            return None
        # In int8, one scale serves a whole row, unless a product needs the same codes.
        whole = self.options.weight_type == INT8.name and not isinstance(node.op, TiedTake)
        block = dims.fixed(table.shape[1]) if whole else BLOCK
        rows = node.op(self._quantized(table, block, by_column=False), positions)
        return ops.cast(look_up_codes.replace(rows.node, *rows.inputs) or rows, table.dtype)

    def _is_wanted(self, node: Node, weights: Value) -> bool:
        marks = self.module.marks_of(node.origins)
        if marks.kept or marks.loops or type(weights.op) is not Constant:  # loops read no codes
            return False
        array = weights.op.array
        if array.dtype not in (FLOAT32, FLOAT16, BFLOAT16) or math.prod(array.shape[:-2]) != 1:
            return False
        large = array.size >= FEWEST_WEIGHTS and min(array.shape[-2:]) >= SHORTEST_SIDE
        return large and bool(np.isfinite([array.min(), array.max()]).all())

    def _quantized(self, weights: Value, block: int, *, by_column: bool) -> Value:
        assert isinstance(weights.op, Constant) and self.options.weight_type
        shape, order = weights.op.array.shape, (1, 0) if by_column else (0, 1)
        rows = weights.op.array.reshape(shape[-2:]).transpose(order)
        if (key := (Constant(rows), block)) not in self.done:
            self.done[key] = quantized_rows(rows, np.dtype(self.options.weight_type), block)
        whole = self.done[key].transposed(order).reshaped(shape)
        assert whole
        return QuantizedConstant(whole)()


def _is_matrix_product(node: Node) -> bool:
    """Channels last, so is a 1x1 convolution with no strides and no padding."""
    op = node.op
    if not isinstance(op, Conv):
        return True
    plain = {op.groups, *op.strides, *node.inputs[1].shape[:-2]} == {1}
    return plain and set(op.pads) == {(0, 0)}


def _holds_waves(table: Array) -> bool:
    """Whether it is a table of sines or cosines by position, whose error would enter every layer.

    Along a sinusoid, the sum of each number's two neighbours is a fixed multiple of it.
    """
    column = table[:, 0].astype(np.float64)
    middle, around = column[1:-1], column[:-2] + column[2:]
    if not (energy := middle @ middle):
        return False
    misfit = around - middle * (middle @ around / energy)
    return bool(misfit @ misfit < 1e-3 * energy and column.min() < 0 < column.max())
