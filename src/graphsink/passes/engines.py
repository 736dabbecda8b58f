"""Gives nodes the implementations that placement chose: loops for products, faster functions."""

from graphsink.ir import Module, Node, Value, dtypes
from graphsink.ops.compound import Compound
from graphsink.ops.elementwise import FAST, Elementwise
from graphsink.options import Options
from graphsink.passes import decomposition, folding
from graphsink.passes.rewrite import History, Rule, noting, rewrite, rule


def lowered(module: Module, options: Options, history: History | None = None) -> Module:
    """For a module that has been through `optimize`."""

    @rule(Compound)
    def decompose_into_loops(node: Node, *inputs: Value) -> Value | None:
        assert isinstance(node.op, Compound)
        return node.op.decompose(*inputs) if module.marks_of(node.origins).loops else None

    @rule(*FAST)
    def approximate(node: Node, x: Value) -> Value | None:
        assert isinstance(node.op, Elementwise)
        marks = module.marks_of(node.origins)
        allowed = node.op.name in marks.fast and not marks.exact and x.dtype == dtypes.FLOAT32
        return Elementwise(FAST[node.op.name])(x) if allowed else None

    rules: list[Rule] = []
    if any(marks.loops for marks in module.marks.values()):
        rules += [*folding.rules_for(options), decompose_into_loops, *decomposition.RULES]
    if any(marks.fast for marks in module.marks.values()):
        rules.append(approximate)
    if not rules:
        return module
    note = noting(history, "engines")
    return module.transformed(lambda graph: rewrite(graph, rules, share=False, note=note))
