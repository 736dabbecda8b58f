"""Works out, from the Switch and Merge nodes, under which predicates each node runs."""

from collections import defaultdict
from collections.abc import Sequence

from graphsink.frontends.dataflow.nodes import Function, Node, Port

Condition = frozenset[tuple[Port, bool]]  # all these predicates have these values
ALWAYS: Condition = frozenset()


class Conditions:
    def __init__(self, function: Function, nodes: Sequence[Node]) -> None:
        """`nodes` are in order, and hold all their sources."""
        self.function = function
        self.of_node: dict[str, Condition] = {}
        self.depth: dict[str, int] = {}  # the most Merges on a path to the node
        alike: dict[object, list[Node]] = defaultdict(list)
        self.merge_groups: dict[str, list[Node]] = {}  # the Merges that one If can compute
        for node in nodes:
            ports = [self.of_port(port) for port in node.inputs]
            depth = max((self.depth[name] for name in node.sources), default=0)
            if node.type == "Merge" and ports:
                self.of_node[node.name] = frozenset.intersection(*ports)
                self.depth[node.name] = depth + 1
                self.merge_groups[node.name] = alike[depth, frozenset(ports)]
                self.merge_groups[node.name].append(node)
            else:
                self.of_node[node.name] = ALWAYS.union(
                    *ports, *(self.of_node[x] for x in node.after)
                )
                self.depth[node.name] = depth

    def of_port(self, port: Port) -> Condition:
        node, own = self.function.nodes[port.node], self.of_node[port.node]
        if node.type == "Switch" and len(node.inputs) == 2:
            return own | {(self.function.origin(node.inputs[1]), port.slot == 1)}
        return own

    def rank(self, node: Node) -> tuple[int, bool]:
        """A sort key that puts the inputs of a whole group of Merges before its first Merge."""
        return self.depth[node.name], node.type != "Merge"


def contradict(a: Condition, b: Condition) -> bool:
    return any((predicate, not value) in b for predicate, value in a)
