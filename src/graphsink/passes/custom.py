"""Users' own rewrites, by the stage of GE's pipeline at which they run. No option stops them.

Every value has a shape from birth here, so the first two stages differ only in their order.
"""

from graphsink.passes.rewrite import Rule

BEFORE_INFER_SHAPE = "BEFORE_INFER_SHAPE"
AFTER_INFER_SHAPE = "AFTER_INFER_SHAPE"
AFTER_BUILTIN_FUSION_PASS = "AFTER_BUILTIN_FUSION_PASS"  # patterns and attention are recognised
AFTER_ORIGIN_GRAPH_OPTIMIZE = "AFTER_ORIGIN_GRAPH_OPTIMIZE"  # layout and weights are settled too

RULES: dict[str, list[Rule]] = {
    BEFORE_INFER_SHAPE: [],
    AFTER_INFER_SHAPE: [],
    AFTER_BUILTIN_FUSION_PASS: [],
    AFTER_ORIGIN_GRAPH_OPTIMIZE: [],
}
