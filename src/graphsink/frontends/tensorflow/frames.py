"""Turns the loops of TensorFlow 1, which are cycles in the graph, back into While nodes.

A loop variable goes Enter, Merge, Switch, and then either to its Exit or through the body and a
NextIteration back to the Merge. Cutting at the Merges leaves a condition and a body.
"""

from collections import defaultdict
from collections.abc import Mapping

from graphsink.errors import ModelError
from graphsink.frontends.dataflow.nodes import Function, Node, Port

Users = Mapping[str, list[Node]]


def without_cycles(original: Mapping[str, Node]) -> dict[str, Node]:
    """The nodes of a loop stay, but read Placeholders, and only its functions need them."""
    nodes = dict(original)
    users: Users = defaultdict(list)
    frames: dict[object, list[Node]] = defaultdict(list)
    for node in original.values():
        for name in dict.fromkeys(port.node for port in node.inputs):
            users[name].append(node)
        if node.type == "Enter":
            frames[str(node.attributes.get("frame_name"))].append(node)
    for frame, enters in frames.items():
        try:
            _rebuild(nodes, enters, users, original)
        except (KeyError, ValueError):
            raise ModelError(
                f"the loop '{frame}' lacks a part, or has one too many",
                hint="freeze the model with lower_control_flow=False, which keeps loops whole",
            ) from None
    return nodes


def _rebuild(
    nodes: dict[str, Node], enters: list[Node], users: Users, original: Mapping[str, Node]
) -> None:
    def following(node: Node, kind: str) -> list[Node]:
        return [user for user in users[node.name] if user.type == kind]

    constants = [x for x in enters if x.attributes.get("is_constant")]
    variables = [x for x in enters if not x.attributes.get("is_constant")]
    merges, results, effects, switches = [], [], list[str](), {}
    for position, enter in enumerate(variables):
        [merge] = following(enter, "Merge")
        [back] = (original[port.node] for port in merge.inputs if port.node != enter.name)
        [result] = back.inputs if back.type == "NextIteration" else ()
        merges.append(merge)
        results.append(result)
        effects += back.after
        for switch in following(merge, "Switch"):
            _, predicate = switch.inputs
            if original[predicate.node].type == "LoopCond":
                switches[switch] = position
    [name] = {switch.inputs[1].node for switch in switches}
    inputs = [x.name for x in (*merges, *constants)]
    nodes |= {x.name: Node(x.name, "Placeholder") for x in (*merges, *enters)}
    for switch, position in switches.items():
        nodes[switch.name] = Node(switch.name, "IdentityN", switch.inputs[:1] * 2)
        for last in following(switch, "Exit"):
            nodes[last.name] = Node(last.name, "Identity", (Port(name, position),))
    functions = {
        "cond": Function(nodes, inputs, original[name].inputs),
        "body": Function(nodes, inputs, [*results, *(Port(x.name) for x in constants)], effects),
    }
    starts = tuple(port for x in (*variables, *constants) for port in x.inputs)
    nodes[name] = Node(name, "While", starts, tuple(n for x in enters for n in x.after), functions)
