"""Finds a few nodes that, in their own dtype, bring a build of low precision within tolerance."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from graphsink.frontends.common.source import SourceNode
from graphsink.ir import Value, dtypes
from graphsink.options import precision_files
from graphsink.runtime.temporaries import scratch_folder
from graphsink.tools.compare.diagnosis import apart, output_errors
from graphsink.tools.compare.distance import beyond_float16
from graphsink.tools.compare.runs import Build, Reference

PRUNING_BUILDS = 24

Rebuild = Callable[[Mapping[str, Any]], Build]  # with these options changed


class Search:
    """Every answer is that of a real build. `given` is the user's own keep_dtype file."""

    def __init__(
        self, reference: Reference, rebuild: Rebuild, tolerance: float, given: str | None
    ) -> None:
        self.reference, self.rebuild, self.tolerance = reference, rebuild, tolerance
        self.given = [line.text for line in precision_files.lines(given)] if given else []
        self.errors: dict[frozenset[str], float] = {}

    def text(self, lines: Iterable[str]) -> str:
        return "".join(f"{line}\n" for line in dict.fromkeys([*self.given, *lines]))

    def error(self, lines: Sequence[str]) -> float:
        if frozenset(lines) not in self.errors:
            self._build(lines)
        return self.errors[frozenset(lines)]

    def run(self) -> list[str] | None:
        """Keeps what overflows, then more and more of what adds the most error, then prunes."""
        arrays = ((t.node, self.reference.array(n)) for n, t in self.reference.tensors.items())
        kept = _lines(node for node, x in arrays if x is not None and beyond_float16(x))
        build, count = self._build(kept), 1
        if self.error(kept) > self.tolerance:
            ranked = [line for line in self._by_added_error(build) if line not in kept]
            while self.error(kept + ranked[:count]) > self.tolerance:
                if count >= len(ranked):
                    return None
                count *= 4
            kept += ranked[:count]
        return self._pruned(kept)

    def _build(self, lines: Sequence[str]) -> Build:
        with scratch_folder() as folder:
            (path := folder / "keep_dtype.cfg").write_text(self.text(lines), encoding="utf-8")
            build = self.rebuild({"keep_dtype": path, "log": "null"})
        self.errors[frozenset(lines)] = max(output_errors(self.reference, build).values())
        return build

    def _by_added_error(self, build: Build) -> list[str]:
        tensors = self.reference.tensors
        names = {tensor.value: name for name, tensor in reversed(tensors.items())}
        errors: dict[Value, float] = {}
        added: dict[str, float] = {}
        for node in self.reference.graph.nodes:
            inherited = max((errors.get(x, 0) for x in node.inputs), default=0)
            for value in node.outputs:
                errors[value] = inherited
                if (name := names.get(value)) and dtypes.is_float(value.dtype):
                    errors[value] = apart(build.array(name), self.reference.array(name)) or 0
                    added[name] = errors[value] - inherited if inherited < math.inf else 0
        return _lines(tensors[name].node for name in sorted(added, key=lambda n: -added[n]))

    def _pruned(self, kept: list[str]) -> list[str]:
        """Drops ever smaller runs of lines, from the end, for as long as the budget lasts."""
        last_build, step = len(self.errors) + PRUNING_BUILDS, len(kept)
        while step > 1:
            step = -(-step // 2)
            for start in reversed(range(0, len(kept), step)):
                fewer = kept[:start] + kept[start + step :]
                if len(self.errors) < last_build and self.error(fewer) <= self.tolerance:
                    kept = fewer
        return kept


def _lines(nodes: Iterable[SourceNode]) -> list[str]:
    """A name that the file would read as something else gives way to its node's type."""
    unfit = re.compile(r"^\s|\s$|[\r\n\0\ufeff\ufffd]|(^|\s)[#;]|^OpType\s*::|^$")
    lines = (f"OpType::{node.type}" if unfit.search(node.name) else node.name for node in nodes)
    return list(dict.fromkeys(lines))
