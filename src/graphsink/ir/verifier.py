"""Checks the invariants that every pass must keep."""

from graphsink.ir import dims
from graphsink.ir.dims import Symbol
from graphsink.ir.graph import Graph, Type, bodies


def verify(graph: Graph, outer: frozenset[Symbol] = frozenset()) -> None:
    """Asserts that values and sizes are set before their use, and that the types still hold."""
    values = set(graph.inputs)
    sizes = outer.union(*(dims.symbols(*value.shape) for value in graph.inputs))
    for node in graph.nodes:
        where = f"{type(node.op).__name__} from {node.origins}"
        sizes |= set(node.op.defines)
        assert values.issuperset(node.inputs), f"{where} reads a value from outside its graph"
        assert node.symbols <= sizes, f"{where} uses {set(node.symbols - sizes)} before it is set"
        types = node.op.infer(*node.inputs)
        types = [types] if isinstance(types, Type) else types
        assert types == [value.type for value in node.outputs], f"{where} should give {types}"
        for body in bodies(node.op).values():
            verify(body, sizes)
        values.update(node.outputs)
    assert values.issuperset(graph.outputs), "an output comes from outside its graph"
