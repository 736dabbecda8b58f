"""The table of ATen operators.

A function takes the operator's positional arguments, and by name those of its keyword arguments
that matter. One that names `out` gets the type that torch gives the result, or a list of them.
Narrow floats arrive widened unless the operator only `moves` elements, and the results are cast.
"""

from typing import Any

from graphsink.frontends.common.operators import Operator, Table

# The modules that define the operators of quantised models, by namespace.
LIBRARIES = {"quantized_decomposed": "torch.ao.quantization.fx._decomposed", "torchao": "torchao"}
NAMESPACES = ("aten", "prims", *LIBRARIES)
OPERATORS = Table()
operator = OPERATORS.register  # a name is an overload, as "max.dim", or all overloads, as "add"


def find(target: Any) -> Operator | None:
    if getattr(target, "namespace", None) not in NAMESPACES or target._schema.is_mutable:
        return None
    name = str(target).removeprefix("aten.")
    return OPERATORS.get(name) or OPERATORS.get(name.rpartition(".")[0])
