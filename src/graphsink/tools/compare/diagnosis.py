"""Which source node departs first, and which pass or kernel is to blame."""

import math
from bisect import bisect_left
from functools import cache

import numpy as np

from graphsink.errors import RunError
from graphsink.ir import Array, Value
from graphsink.tools.compare.distance import beyond_float16, distance
from graphsink.tools.compare.runs import Build, Reference


def apart(got: Array | None, expected: Array | None) -> float | None:
    return None if got is None or expected is None else distance(got, expected)


def output_errors(reference: Reference, build: Build) -> dict[str, float]:
    expected = {name: reference.stage.array(value) for name, value in reference.outputs.items()}
    return {name: apart(build.outputs[name], want) or 0 for name, want in expected.items()}


class Diagnosis:
    def __init__(self, reference: Reference, build: Build, tolerance: float) -> None:
        self.reference, self.build, self.tolerance = reference, build, tolerance
        self.error = cache(lambda name: apart(build.array(name), reference.array(name)))
        errors = output_errors(reference, build)
        self.wrong_outputs = [name for name, error in errors.items() if error > tolerance]

    def departures(self) -> list[str]:
        """The tensors whose error reaches a wrong output, in the source's order.

        One that departs and recovers, as a difference of nearly equal numbers may, is not listed.
        """
        names = {t.value: name for name, t in reversed(self.reference.tensors.items())}
        pending, seen = [self.reference.outputs[name] for name in self.wrong_outputs], set[Value]()
        found = set[str]()
        while pending:
            if (value := pending.pop()) in seen:
                continue
            seen.add(value)
            error = self.error(names[value]) if value in names else None
            if error is not None and error <= self.tolerance:
                continue
            found.update([names[value]] if error else [])
            definers = map(self.reference.graph.definers.get, value.node.symbols)
            pending += [*value.inputs, *filter(None, definers)]
        return [name for name in self.reference.tensors if name in found]

    def overflow(self, name: str) -> float | None:
        """What the tensor reaches in the source, if float16 has cut that off."""
        got, expected = self.build.array(name), self.reference.array(name)
        if got is None or expected is None or not (largest := beyond_float16(expected)):
            return None
        kept = np.abs(got[np.isfinite(got)]).max(initial=0)
        is_cut = "float16" in self.build.kernel_dtypes and not beyond_float16(np.asarray(kept))
        return largest if is_cut else None

    def cause(self, value: Value, expected: Array | None) -> str:
        """Why this value of the build's source graph is not `expected`."""
        passes = self.build.passes

        def departs(count: int) -> bool:
            try:
                return (apart(self.build.after(count).array(value), expected) or 0) > self.tolerance
            except RunError:
                return True

        if not departs(len(passes)):
            return self._in_kernels()
        if not (count := bisect_left(range(len(passes)), True, key=departs)):
            return "the Casts that the precision options insert"
        rules = ", ".join(f"'{name}'" for name in dict.fromkeys(self._rules(count)))
        return f"the pass '{passes[count - 1][0]}'" + (f", where it applied {rules}" * bool(rules))

    def _rules(self, count: int) -> list[str]:
        """The rules that pass `count` applied at the first node whose error is too large."""
        trail, before = self.build.passes[count - 1][1], self.build.after(count - 1)
        try:
            after = self.build.after(count)
        except RunError:
            return []
        for node in trail.before.nodes:
            errors = (apart(after.array(value), before.array(value)) or 0 for value in node.outputs)
            if node in trail.rules and max(errors) > self.tolerance:
                return trail.rules[node]
        return []

    def _in_kernels(self) -> str:
        sources = self.build.sources
        for launch, error in self.build.kernel_errors.items():
            if error > self.tolerance:
                [task] = [task for task in sources.tasks if launch in task.launches]
                nodes = dict.fromkeys(name for member in task.launches for name in member.origins)
                size = "" if math.isinf(error) else f" by {error:.1e}"
                return (
                    f"the kernel {sources.tasks[task][0]}, which departs{size} from NumPy on its "
                    f"own operands; it computes {', '.join(map(repr, nodes))}"
                )
        return "rounding that adds up: no pass and no kernel departs on its own"
