"""What a build asks of a back end, and what it gets back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from graphsink.backends.host.driver_data import DriverData
from graphsink.backends.host.emitted import Emitted
from graphsink.backends.host.weights import WeightSection
from graphsink.options import Options
from graphsink.schedule.machine import Machine
from graphsink.schedule.program import Launch, Program, Task


@dataclass(frozen=True)
class Sources:
    program: Program
    launches: dict[Launch, tuple[str, Emitted]]  # each with the name of its function
    tasks: dict[Task, tuple[str, Emitted]]
    functions: dict[str, str]  # the source of each, by name
    generic: set[Launch]  # those whose function serves any shape
    driver: str | DriverData
    weights: WeightSection


class Backend(Protocol):
    @property
    def name(self) -> str:
        """The instruction set, as `.om` files and tuning banks name it."""

    @property
    def machine(self) -> Machine: ...

    def processor(self) -> str:
        """The make and model of the hardware at hand, for which tuning results hold."""

    def generate(self, program: Program, options: Options, tuned: Mapping[str, Any]) -> Sources:
        """`tuned` gives the plan to use for some problems; see `Choice`."""

    def compile(self, sources: Sources, options: Options, report: Callable[[float], None]) -> bytes:
        """The code section of the `.om`. `report` is told the share that is done."""
