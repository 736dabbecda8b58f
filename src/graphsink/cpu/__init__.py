"""Program to machine code. Only this package knows the instruction set."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from graphsink.cpu.attention import emit_attention
from graphsink.cpu.depthwise import emit_depthwise
from graphsink.cpu.driver import Driver
from graphsink.cpu.function import Emitted, Function, Tiling
from graphsink.cpu.loops import emit_map
from graphsink.cpu.product import emit_product
from graphsink.cpu.sweeps import emit_accumulate, emit_sort, emit_update
from graphsink.cpu.targets import Target
from graphsink.cpu.weights import WeightSection
from graphsink.schedule import kernels
from graphsink.schedule.program import Launch, Program

EMITTERS: dict[type[kernels.Kernel], Callable[[Function, Any], Tiling]] = {
    kernels.Map: emit_map,
    kernels.Product: emit_product,
    kernels.Stencil: emit_product,
    kernels.Depthwise: emit_depthwise,
    kernels.Attend: emit_attention,
    kernels.Accumulate: emit_accumulate,
    kernels.Sort: emit_sort,
    kernels.Update: emit_update,
}


@dataclass(frozen=True)
class Sources:
    launches: dict[Launch, tuple[str, Emitted]]  # each with the name of its function
    functions: dict[str, str]
    driver: str
    weights: WeightSection


def generate(program: Program, target: Target, tuned: Mapping[str, Any] | None = None) -> Sources:
    """`tuned` gives the plan to use for some problems; see `Function.choose`."""
    functions = {}  # named by their source, so that equal kernels are compiled once, and cached
    launches = {}
    for launch in program.launches:
        fn, kind = Function(target, tuned or {}), type(launch.kernel)
        emitted = fn.finish(EMITTERS[kind](fn, launch.kernel))
        digest = hashlib.sha256(emitted.source.encode()).hexdigest()
        name = f"{kind.__name__.lower()}_{digest[:12]}"
        functions[name] = emitted.source
        launches[launch] = name, emitted
    driver = Driver(program, launches, target)
    return Sources(launches, functions, driver.source(), driver.weights)
