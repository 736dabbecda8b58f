"""Sorts nodes. ONNX requires producers to come first, but graph editors often append theirs."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from onnx import AttributeProto, NodeProto

from graphsink.frontends.common.ordering import sources_first

CONTROL_INPUTS = "_control_inputs"


def name_of(node: NodeProto) -> str:
    return node.name or next(filter(None, node.output), node.op_type)


def control_inputs(node: NodeProto) -> list[str]:
    texts = (t for a in node.attribute if a.name == CONTROL_INPUTS for t in a.strings or [a.s])
    return [text.decode(errors="replace") for text in texts]


def in_order(
    nodes: Iterable[NodeProto], attributes_of: Callable[[NodeProto], Mapping[str, AttributeProto]]
) -> list[NodeProto]:
    """`attributes_of` fills in the attributes that a function's node takes from its caller."""
    nodes = list(nodes)
    producer = {name: i for i, node in enumerate(nodes) for name in node.output if name}
    named = {name_of(node): i for i, node in enumerate(nodes)}

    def sources(i: int) -> Iterator[int]:
        node = nodes[i]
        read = [*node.input, *_outer_values(attributes_of(node).values())]
        yield from (producer[name] for name in read if name in producer)
        yield from (named[name] for name in control_inputs(node) if name in named)

    def first_output(i: int) -> str:
        return next(filter(None, nodes[i].output), name_of(nodes[i]))

    return [nodes[i] for i in sources_first(range(len(nodes)), sources, first_output)]


def _outer_values(attributes: Iterable[AttributeProto]) -> Iterator[str]:
    """The names that the subgraphs among `attributes` read, at any depth, and do not define."""
    for graph in (attribute.g for attribute in attributes if attribute.HasField("g")):
        own = {x.name for x in graph.input} | {tensor.name for tensor in graph.initializer}
        own.update(sparse.values.name for sparse in graph.sparse_initializer)
        read = [y.name for y in graph.output]
        for node in graph.node:
            own.update(node.output)
            read += [*node.input, *_outer_values(node.attribute)]
        yield from (name for name in read if name not in own)
