"""The one place that knows which back ends exist."""

from graphsink.backends.cpu import CpuBackend
from graphsink.backends.cpu.plans.targets import find_target
from graphsink.backends.interface import Backend


def backend_for(target: str) -> Backend:
    return CpuBackend(find_target(target))
