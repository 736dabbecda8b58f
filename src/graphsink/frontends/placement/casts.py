"""Builds a node in other dtypes than the model's. The nodes around it see the model's own."""

from collections.abc import Mapping, Sequence
from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.placement.info import Dtypes, Entry
from graphsink.frontends.source import Apply
from graphsink.ir import Value
from graphsink.ir.dtypes import ALL, FLOAT16, FLOAT32
from graphsink.ops.elementwise import Cast

BY_NAME = {dtype.name: dtype for dtype in ALL}


def dtypes_of(side: str, items: Sequence[Any]) -> dict[str, str]:
    return {f"{side}{i}": x.dtype.name for i, x in enumerate(items) if isinstance(x, Value)}


def converted(side: str, items: Sequence[Any], dtypes: Dtypes) -> list[Any]:
    targets = (dtypes.get(f"{side}{i}") for i in range(len(items)))
    return [ops.cast(x, BY_NAME[to]) if to else x for x, to in zip(items, targets, strict=True)]


def rounded(side: str, items: Sequence[Any], wanted: Dtypes) -> list[Any]:
    """Takes the float32 items that are wanted in float16 through that type."""
    own = dtypes_of(side, items)
    ports = [port for port in own if (own[port], wanted.get(port)) == ("float32", "float16")]
    narrow = converted(side, items, dict.fromkeys(ports, "float16"))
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
        self, inputs: Sequence[Any], results: list[Any], apply: Apply, wanted: Mapping[str, str]
    ) -> list[Any]:
        """`results` came from the inputs as they are. Ports `wanted` in float16 stay rounded."""
        wide = [self._wide(x, wanted.get(f"input{i}")) for i, x in enumerate(inputs)]
        try:
            pairs = list(zip(results, apply(wide), strict=True))
        except ModelError:  # it needs 16 bits, as a bit cast does
            return results
        if not all(isinstance(x, Value) and _fixed_dims(x) == _fixed_dims(y) for x, y in pairs):
            return results
        narrow = [ops.cast(y, x.dtype) for x, y in pairs]
        for i, x in enumerate(narrow):
            rounds = x.op == Cast(FLOAT16) and wanted.get(f"output{i}") != "float16"
            self.unrounded |= {x: x.inputs[0]} if rounds else {}
        return narrow

    def _wide(self, x: Any, wanted: str | None) -> Any:
        if not isinstance(x, Value) or x.dtype != FLOAT16:
            return x
        return (wanted != "float16" and self.unrounded.get(x)) or ops.cast(x, FLOAT32)


def _fixed_dims(x: Value) -> list[int | None]:
    return [dim if isinstance(dim, int) else None for dim in x.shape]
