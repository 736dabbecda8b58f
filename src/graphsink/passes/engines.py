"""Keeps products off the matrix engine where placement has given them another one."""

from graphsink.ir import Module, Node, Value
from graphsink.ops.compound import Compound
from graphsink.passes import folding, spelling
from graphsink.passes.rewrite import rewrite, rule


def lowered(module: Module) -> Module:
    """For a module that has been through `optimize`."""

    @rule(Compound)
    def spell_as_loops(node: Node, *inputs: Value) -> Value | None:
        assert isinstance(node.op, Compound)
        return node.op.spell(*inputs) if module.marks_of(node.origins).engine else None

    if not any(marks.engine for marks in module.marks.values()):
        return module
    rules = [folding.fold_exactly, spell_as_loops, *spelling.RULES]
    return module.transformed(lambda graph: rewrite(graph, rules, share=False))
