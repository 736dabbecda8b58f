"""atc's pre-check report: which of a model's nodes can be built."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from graphsink.errors import Error
from graphsink.frontends.source import Apply, Around, Source, SourceNode
from graphsink.ir import Value


class Precheck:
    """Watches the build of `source`, node by node."""

    def __init__(self, source: Source) -> None:
        def build(values: Sequence[Value], around: Around) -> Any:
            return source.build(values, partial(self._watch, around))

        self.source = replace(source, build=build)
        self._types: dict[str, str] = {}
        self._faults: dict[str, Error] = {}

    def _watch(
        self, around: Around, node: SourceNode, inputs: Sequence[Any], apply: Apply
    ) -> list[Any]:
        self._types[node.name] = node.type
        try:
            return around(node, inputs, apply)
        except Error as error:
            self._faults[node.name] = error
            raise

    def report(self, name: str, error: Error | None) -> dict[str, Any]:
        """`error` ended the build. A build that goes through has got round any node's fault."""
        faults = self._faults if error else {}
        nodes = [
            {"name": node, "type": kind, **_verdict(faults.get(node))}
            for node, kind in self._types.items()
        ]
        counts = {"total": len(nodes), "pass": len(nodes) - len(faults), "fail": len(faults)}
        return {"name": name, **_verdict(error), **counts, "op": nodes}


def _verdict(error: Error | None) -> dict[str, Any]:
    if error is None:
        return {"result": "success"}
    return {"result": "failed", "cause": [{"message": error.message}]}
