"""Builds a node in other dtypes than the model's. The nodes around it see the model's own."""

from collections.abc import Mapping, Sequence
from typing import Any

from graphsink import ops
from graphsink.ir import Node, Value
from graphsink.ir.dtypes import ALL, FLOAT16, FLOAT32
from graphsink.ir.graph import bodies, traced_ancestors
from graphsink.ops.elementwise import Bitcast, Cast
from graphsink.prepare.placement.info import Dtypes, Entry

BY_NAME = {dtype.name: dtype for dtype in ALL}


def dtypes_of(side: str, items: Sequence[Any]) -> dict[str, str]:
    return {f"{side}{i}": x.dtype.name for i, x in enumerate(items) if isinstance(x, Value)}


def converted(side: str, items: Sequence[Any], dtypes: Dtypes) -> list[Any]:
    targets = (dtypes.get(f"{side}{i}") for i in range(len(items)))
    return [ops.cast(x, BY_NAME[to]) if to else x for x, to in zip(items, targets, strict=True)]


def rounded(side: str, items: Sequence[Any], wanted: Dtypes) -> list[Any]:
    """Rounds the float32 items that are wanted in 16 bits, by a cast there and back."""
    own = dtypes_of(side, items)
    ports = [port for port in own if own[port] == "float32" != wanted.get(port, "float32")]
    narrow = converted(side, items, {port: wanted[port] for port in ports})
    return converted(side, narrow, dict.fromkeys(ports, "float32"))


class AutoCast:
    """The Casts that an entry's rules put before and after a node."""

    def __init__(self, entry: Entry, given: Dtypes) -> None:
        self.entry = entry
        self.inputs = {
            name: port.casts[given[name]]
            for name, port in entry.ports.items()
            if given.get(name) in port.casts
        }
        self.undone = {to: given[name] for name, to in self.inputs.items()}

    def outputs(self, built: Dtypes) -> dict[str, str]:
        """A result in a dtype that an input was cast to goes back to that input's dtype."""
        return {name: self.undone[dtype] for name, dtype in built.items() if dtype in self.undone}

    def lacking_rules(self, built: Dtypes) -> list[str]:
        ports = self.entry.ports
        return [
            name
            for name, dtype in self.outputs(built).items()
            if name not in ports or ports[name].casts.get(dtype) != built[name]
        ]


class Widening:
    """Computes float16 nodes in float32. From one such node to the next, nothing is rounded."""

    def __init__(self) -> None:
        self.unrounded: dict[Value, Value] = {}

    def __call__(
        self, inputs: Sequence[Any], results: list[Any], start: int, wanted: Dtypes
    ) -> list[Any]:
        """Copies the nodes made since `start`. Ports that are `wanted` in float16 stay rounded."""
        if not all(isinstance(x, Value) for x in results):
            return results
        made = traced_ancestors(results, start)
        if any(node.op.defines for node in made):  # a size must fit the values that it came from
            return results
        copies = {
            x: self.unrounded[x]
            for i, x in enumerate(inputs)
            if isinstance(x, Value) and x in self.unrounded and wanted[f"input{i}"] != "float16"
        }
        for node in made:
            copies.update(zip(node.outputs, _widened(node, copies), strict=True))
        narrow = [ops.cast(copies.get(x, x), x.dtype) for x in results]
        for i, (x, result) in enumerate(zip(results, narrow, strict=True)):
            if result.dtype != copies.get(x, x).dtype and wanted[f"output{i}"] != "float16":
                self.unrounded[result] = copies[x]
        return narrow


def _widened(node: Node, copies: Mapping[Value, Value]) -> Sequence[Value]:
    operands = [copies.get(x, x) for x in node.inputs]
    if all(x.dtype != FLOAT16 for x in (*node.inputs, *node.outputs)):
        return node.clone(operands).outputs
    if not operands or isinstance(node.op, Bitcast) or bodies(node.op):
        return node.outputs
    operands = [ops.cast(x, FLOAT32) if x.dtype == FLOAT16 else x for x in operands]
    return operands if isinstance(node.op, Cast) else node.op.apply(*operands)
