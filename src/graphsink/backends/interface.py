"""What a build asks of a back end, and what it gets back."""

from collections.abc import Callable, Mapping, Sequence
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

    @property
    def features(self) -> frozenset[str]:
        """Those of the target that some kernel uses."""
        return frozenset().union(*(emitted.features for _, emitted in self.launches.values()))


class Backend(Protocol):
    @property
    def name(self) -> str:
        """The instruction set, as `.om` files and tuning banks name it."""

    @property
    def features(self) -> frozenset[str]:
        """The further instructions that kernels may use."""

    def target_name(self, features: frozenset[str]) -> str:
        """What a CPU needs to run code that uses these features, as the loader reads it."""

    def rank(self, features: frozenset[str]) -> tuple[int, ...]:
        """Of all the code that a CPU runs, it should take that with the highest rank."""

    @property
    def machine(self) -> Machine: ...

    def processor(self) -> str:
        """The make and model of the hardware at hand, for which tuning results hold."""

    def generate(self, program: Program, options: Options, tuned: Mapping[str, Any]) -> Sources:
        """`tuned` gives the plan to use for some problems; see `Choice`."""

    def with_weights(self, sources: Sources, weights: WeightSection, options: Options) -> Sources:
        """The same kernels, with a driver that finds their weights in another section."""

    def compile(
        self, variants: Sequence[Sources], options: Options, report: Callable[[float], None]
    ) -> list[bytes]:
        """The code for each, which differ only in features. `report` is told the share done."""
