"""Graph to graph: everything that makes a model cheaper without knowing the target."""

from collections.abc import Collection

from graphsink.ir import Graph
from graphsink.options import Options
from graphsink.passes import attention, folding, layout, patterns, simplify, spelling, weights
from graphsink.passes.rewrite import Rule, rewrite

_CLEAN_UP = simplify.RULES

# Each pass also folds constants, merges common subexpressions and drops dead code.
PASSES: dict[str, list[Rule]] = {
    "simplify": _CLEAN_UP,
    "patterns": _CLEAN_UP + patterns.RULES,
    "attention": _CLEAN_UP + attention.RULES,
    "layout": _CLEAN_UP + layout.RULES,
    "weights": _CLEAN_UP + weights.RULES,
}
OPTIONAL = ("attention", "layout")  # those that a model can be faster without


def optimize(graph: Graph, options: Options, skipped: Collection[str] = ()) -> Graph:
    fold = folding.fold_exactly if options.batch_invariant else folding.fold_constants
    for name, rules in PASSES.items():
        if name not in OPTIONAL or name not in skipped:
            graph = rewrite(graph, [fold, *rules])
    return rewrite(graph, [fold, *spelling.RULES], share=False)
