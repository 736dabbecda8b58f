"""The TensorFlow front end, for frozen GraphDefs. TensorFlow itself is never imported."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from graphsink.errors import ModelError
from graphsink.frontends.common.source import Around, DeclaredInput, Source, plainly
from graphsink.frontends.tensorflow import operators, translator  # noqa: F401  (registers them)
from graphsink.frontends.tensorflow.conditions import Conditions
from graphsink.frontends.tensorflow.frames import without_cycles
from graphsink.frontends.tensorflow.nodes import Function, Node, Port, Unreadable, in_order
from graphsink.frontends.tensorflow.registry import OPERATORS, Table
from graphsink.ir import Value, dtypes

LEFT_BY_FREEZING = "unused_control_flow_input"
NO_RESULTS = ("Assert", "Const", "NoOp", "Placeholder", "Switch")  # when nothing reads them


def read(path: Path) -> Source:
    try:  # not above: `graphsink.ge` uses this package's operators without the extra
        from graphsink.frontends.tensorflow.graphdef import read_nodes
    except ModuleNotFoundError as error:
        hint = "install graphsink with its extra 'tensorflow', as in pip install '.[tensorflow]'"
        raise ModelError(f"reading this model needs the package {error.name}", hint=hint) from None
    original = read_nodes(path)
    read = {name for node in original.values() for name in node.sources}
    unfed = {name for name in original if name.startswith(LEFT_BY_FREEZING)} - read
    inputs = [x for x in original.values() if x.type == "Placeholder" and x.name not in unfed]
    nodes = without_cycles(original)
    graph = Function(nodes, [node.name for node in inputs], _outputs(nodes, read))
    if any(isinstance(node.attributes.get("dtype"), Unreadable) for node in inputs):
        raise translator.Refusals().error(replace(graph, effects=graph.inputs), OPERATORS)
    return source_of(graph, OPERATORS)


def source_of(graph: Function, table: Table) -> Source:
    def build(values: Sequence[Value], around: Around = plainly) -> dict[str, Value]:
        outputs = translator.build(graph, values, around, table)
        return dict(zip(map(str, graph.outputs), outputs, strict=True))

    labels = [f"{y.node}:{y.slot}" for y in graph.outputs]
    inputs = [_declared(graph.nodes[name]) for name in graph.inputs]
    return Source(inputs, build, framework="tensorflow", output_labels=labels)


def _declared(node: Node) -> DeclaredInput:
    dtype, shape = node.attributes.get("dtype"), node.attributes.get("shape")
    if not any(dtype is known for known in dtypes.ALL) or not isinstance(shape, tuple | None):
        raise ModelError(f"input '{node.name}' needs a type as its dtype, and a shape or none")
    sizes = None if shape is None else tuple(size if size >= 0 else None for size in shape)
    return DeclaredInput(node.name, dtype, sizes)  # type: ignore[arg-type]


def _outputs(nodes: Mapping[str, Node], read: set[str]) -> list[Port]:
    """The results of the nodes that nothing reads, but for those inside a branch or a loop."""
    ordered = in_order(nodes, nodes)
    conditions = Conditions(Function(nodes, (), ()), ordered)
    inner = {
        x
        for node in nodes.values()
        for function in node.functions
        if function.nodes is nodes
        for x in function.inputs
    }
    for node in ordered:
        if not inner.isdisjoint(node.sources):
            inner.add(node.name)
    inner.update(name for name, condition in conditions.of_node.items() if condition)
    outputs = [
        Port(node.name, slot)
        for node in nodes.values()
        if not (node.name in read or node.name in inner or node.type in NO_RESULTS)
        for slot in range(1 if node.type == "Merge" else result_count(node))
    ]
    if not outputs:
        raise ModelError("the graph has no output: no node computes a result that none reads")
    return outputs


def result_count(node: Node) -> int:
    """Statistics that only training reads, such as FusedBatchNorm's, do not count."""
    count = node.attributes.get("num_split", node.attributes.get("num"))
    if isinstance(count, int):
        return count
    if node.type in ("IdentityN", "ShapeN", "While", "StatelessWhile"):
        return len(node.inputs)
    if node.functions:
        return len(node.functions[0].outputs)
    if node.type.startswith("FusedBatchNorm") or node.type not in OPERATORS:
        return 1
    return len(OPERATORS[node.type].outputs) or 1
