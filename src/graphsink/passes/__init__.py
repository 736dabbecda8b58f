"""Graph to graph: everything that makes a model cheaper without knowing the target."""

from collections.abc import Collection, Sequence

from graphsink.ir import Graph
from graphsink.options import Options
from graphsink.passes import (
    attention,
    custom,
    decomposition,
    folding,
    integer_products,
    layout,
    lookups,
    patterns,
    requantization,
    simplify,
    ties,
    weights,
)
from graphsink.passes.rewrite import History, Rule, noting, rewrite

# Each pass also folds constants, merges common subexpressions and drops dead code.
PASSES: dict[str, list[Rule]] = {
    "simplify": simplify.RULES,
    "patterns": simplify.RULES + patterns.RULES,
    "attention": simplify.RULES + attention.RULES,
    "quantization": [*simplify.RULES, *integer_products.RULES, lookups.look_up_codes],
    "layout": simplify.RULES + layout.RULES,
    "weights": simplify.RULES + weights.RULES + requantization.RULES,
}
OPTIONAL = ("attention", "layout")  # those that a model can be faster without
_ORDER = (
    *(custom.BEFORE_INFER_SHAPE, custom.AFTER_INFER_SHAPE, "simplify", "patterns", "attention"),
    *(custom.AFTER_BUILTIN_FUSION_PASS, "quantization", "layout", "weights"),
    custom.AFTER_ORIGIN_GRAPH_OPTIMIZE,
)


def optimize(
    graph: Graph,
    options: Options,
    skipped: Collection[str] = (),
    history: History | None = None,
    lossy: Sequence[Rule] = (),
) -> Graph:
    """The `lossy` rules see the weights once all else has been folded into them."""
    off, fold = options.optimizations_off, folding.rules_for(options)
    if options.generic_kernels:  # none of them multiplies integers
        off = off | {integer_products.integer_products.name}
    merges = "merge_constants" not in off
    for name in _ORDER:
        if name in custom.RULES:
            if not (rules := list(custom.RULES[name])):
                continue
        elif name in OPTIONAL and name in skipped:
            continue
        else:
            rules = [*fold, *(rule for rule in PASSES[name] if rule.name not in off)]
        if name == "patterns" and merges and not options.generic_kernels:
            rules += ties.rules_for(graph)
        graph = rewrite(graph, rules, share_constants=merges, note=noting(history, name))
        options.logger.debug(f"{len(graph.nodes)} nodes after the pass '{name}'")
    if lossy:
        note = noting(history, "precision")
        graph = rewrite(graph, [*fold, *lossy], share_constants=merges, note=note)
    last = decomposition.INVARIANT_RULES if options.batch_invariant else decomposition.RULES
    last = decomposition.GENERIC_RULES if options.generic_kernels else last
    last = [*last, decomposition.convolve_directly] if "winograd" in off else last
    return rewrite(graph, [*fold, *last], share=False, note=noting(history, "decomposition"))
