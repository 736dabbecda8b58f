"""Gives bfloat16 products a bfloat16 left operand, which the CPU's instructions need."""

from graphsink import ops
from graphsink.ir import Module, Node, Value
from graphsink.ir.dtypes import BFLOAT16, FLOAT32
from graphsink.ops.elementwise import Cast
from graphsink.ops.products import Conv, MatMul
from graphsink.ops.sources import Constant, Require
from graphsink.ops.views import View
from graphsink.passes.rewrite import Rule, rule


def rules_for(module: Module) -> list[Rule]:
    @rule(MatMul, Conv)
    def narrow_operand(node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
        """Rounds what a float32 node hands to the product, like the Cast that GE puts there."""
        marks, source = module.marks_of(node.origins), x
        if marks.half != BFLOAT16 or marks.rounds_itself or x.dtype != FLOAT32:
            return None
        while isinstance(source.op, View | Require):
            source = source.inputs[0]
        is_narrow = module.marks_of(source.node.origins).half == BFLOAT16
        is_narrow |= isinstance(source.op, Cast) and source.inputs[0].dtype == BFLOAT16
        if is_narrow or type(weights.op) is not Constant or weights.shape[-2] % 2:
            return None
        return node.op(ops.cast(ops.cast(x, BFLOAT16), FLOAT32), weights)

    lowered = (marks for marks in module.marks.values() if not marks.rounds_itself)
    return [narrow_operand] if any(marks.half == BFLOAT16 for marks in lowered) else []
