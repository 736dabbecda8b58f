"""Users' own rewrites, which are written as the built-in ones are."""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import wraps

from graphsink.errors import ModelError
from graphsink.ir import Node, Op, Value
from graphsink.ops.compound import Normalize, Softmax
from graphsink.ops.elementwise import FUNCTIONS
from graphsink.ops.products import Attention, Conv, MatMul
from graphsink.ops.reductions import Reduce
from graphsink.ops.views import Reshape, Transpose
from graphsink.passes import custom
from graphsink.passes.matching import operands, scalar_of
from graphsink.passes.rewrite import Rule, rule

__all__ = [
    "Attention", "Conv", "MatMul", "Normalize", "PassStage", "Reduce", "Reshape", "Softmax",
    "Transpose", "operands", "register_fusion_pass", "rule", "scalar_of", "unregister_fusion_pass",
]  # fmt: skip


class PassStage(StrEnum):
    BEFORE_INFER_SHAPE = custom.BEFORE_INFER_SHAPE
    AFTER_INFER_SHAPE = custom.AFTER_INFER_SHAPE
    AFTER_BUILTIN_FUSION_PASS = custom.AFTER_BUILTIN_FUSION_PASS
    AFTER_ORIGIN_GRAPH_OPTIMIZE = custom.AFTER_ORIGIN_GRAPH_OPTIMIZE


def register_fusion_pass(stage: PassStage | str) -> Callable[[Rule], Rule]:
    """Goes above `@rule`. Every later build in this process applies the rule at `stage`."""
    if stage not in list(PassStage):
        raise ModelError(f"there is no stage {stage!r}", hint=f"they are {', '.join(PassStage)}")

    def register(given: Rule) -> Rule:
        if not isinstance(given, Rule) or not given.roots:
            raise ModelError("register_fusion_pass goes above @rule, which names what it matches")
        for root in given.roots:
            if not (root in FUNCTIONS or (isinstance(root, type) and issubclass(root, Op))):
                hint = f"use a class of graphsink.ge.passes, or one of {', '.join(FUNCTIONS)}"
                raise ModelError(f"the rule '{given.name}' can never match {root!r}", hint=hint)

        @wraps(given.replace)
        def checked(node: Node, *inputs: Value) -> Value | None:
            result = given.replace(node, *inputs)
            if result is not None and getattr(result, "type", None) != node.output.type:
                message = f"the rule '{given.name}' gave {result!r} for {node.output.type}"
                raise ModelError(message, hint="give a value of the same type, or None")
            return None if result is node.output else result

        custom.RULES[stage].append(registered := replace(given, replace=checked))
        return registered

    return register


def unregister_fusion_pass(registered: Rule) -> None:
    """Takes what `register_fusion_pass` gave."""
    if not any(registered in rules for rules in custom.RULES.values()):
        raise ModelError("this rule is not registered")
    for rules in custom.RULES.values():
        rules[:] = [each for each in rules if each != registered]
