"""The one place that knows which back ends exist."""

from dataclasses import replace

from graphsink.backends.cpu import CpuBackend
from graphsink.backends.cpu.plans.targets import find_target
from graphsink.backends.interface import Backend
from graphsink.runtime.library import host_runs


def backends_for(targets: str) -> list[Backend]:
    """For the option `target`, the best first."""
    found = []
    for name in targets.split(","):
        found.append(target := find_target(name))
        if name == "native":  # its file loads on every CPU of its kind
            lesser = target.features - {"amx"}, frozenset[str]()  # most CPUs with VNNI lack AMX
            found += [replace(target, features=features) for features in lesser]
    backends: list[Backend] = [CpuBackend(target) for target in dict.fromkeys(found)]
    return sorted(backends, key=lambda backend: backend.rank(backend.features), reverse=True)


def backend_for(targets: str) -> Backend:
    """The best that this CPU runs, if there is one. It is the one that tuning can measure."""
    return max(
        backends_for(targets),
        key=lambda each: (host_runs(each.target_name(each.features)), host_runs(each.name)),
    )
