"""Finds tied embeddings: tables that are also the transposed weights of a product."""

from dataclasses import dataclass

import numpy as np

from graphsink.ir import Array, Graph, Node, Value
from graphsink.ir.dtypes import FLOAT32, HALVES
from graphsink.ops.indexing import Take
from graphsink.ops.products import MatMul
from graphsink.ops.quantized import quantized_of
from graphsink.ops.sources import Constant
from graphsink.passes.rewrite import Rule, rule


@dataclass(frozen=True)
class TiedTake(Take):
    """Its table must keep the product's codes as they are, so that a back end can share them."""


def _numbers(value: Value) -> Array | None:
    if quantized := quantized_of(value):
        return quantized.codes
    return value.op.array if isinstance(value.op, Constant) else None


def _is_transposed(table: Array, weights: Array) -> bool:
    if weights.shape[-2:] != table.shape[::-1] or weights.size != table.size:
        return False
    rows = weights.reshape(weights.shape[-2:]).T
    if table.dtype in HALVES and rows.dtype == FLOAT32:  # a product's weights are widened
        return np.array_equal(table[0], rows[0]) and np.array_equal(table, rows)
    return Constant(table[0]) == Constant(rows[0]) and Constant(table) == Constant(rows)


def rules_for(graph: Graph) -> list[Rule]:
    """`graph` has its constants folded."""
    products = (node for node in graph.walk() if isinstance(node.op, MatMul))
    weights = [array for node in products if (array := _numbers(node.inputs[1])) is not None]

    @rule(Take)
    def tie_table(node: Node, x: Value, positions: Value) -> Value | None:
        """Changes only how the table is stored. Exact."""
        if node.op != Take(0) or x.rank != 2 or x.size == 0 or (table := _numbers(x)) is None:
            return None
        tied = any(_is_transposed(table, each) for each in weights)
        return TiedTake(0)(x, positions) if tied else None

    return [tie_table]
