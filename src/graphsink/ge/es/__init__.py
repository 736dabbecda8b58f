"""The graph builder. `all`, `math` and `nn` each hold every operator function."""

from graphsink.ge.es import all as all
from graphsink.ge.es import math, nn
from graphsink.ge.es.graph_builder import (
    GraphBuilder,
    TensorHolder,
    attr_scope,
    control_dependency_scope,
)

__all__ = ["GraphBuilder", "TensorHolder", "attr_scope", "control_dependency_scope", "math", "nn"]
