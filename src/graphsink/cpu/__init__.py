"""Program to machine code. Only this package knows the instruction set."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from graphsink.cpu.attention import emit_attention
from graphsink.cpu.chains import emit_chain
from graphsink.cpu.depthwise import emit_depthwise
from graphsink.cpu.driver import Driver
from graphsink.cpu.function import Emitted, Function, Tiling
from graphsink.cpu.loops import emit_map
from graphsink.cpu.product import emit_product
from graphsink.cpu.sweeps import emit_accumulate, emit_sort, emit_update
from graphsink.cpu.targets import Target
from graphsink.cpu.weights import WeightSection
from graphsink.options import Options
from graphsink.schedule import kernels
from graphsink.schedule.program import Chain, Launch, Program, Task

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


def generate(
    program: Program, target: Target, options: Options, tuned: Mapping[str, Any]
) -> Sources:
    """`tuned` gives the plan to use for some problems; see `Function.choose`."""
    functions = {}  # named by their source, so that equal kernels are compiled once, and cached

    def emit(
        emitter: Callable[..., Tiling], subject: object, *more: object, engine: str | None = None
    ) -> tuple[str, Emitted]:
        fn = Function(target, tuned, options.batch_invariant, vectors=engine != "AiCpu")
        emitted = fn.finish(emitter(fn, subject, *more))
        digest = hashlib.sha256(emitted.source.encode()).hexdigest()
        name = f"{type(subject).__name__.lower()}_{digest[:12]}"
        functions[name] = emitted.source
        return name, emitted

    launches = {
        x: emit(EMITTERS[type(x.kernel)], x.kernel, engine=x.marks.engine) for x in program.launches
    }
    tasks: dict[Task, tuple[str, Emitted]] = {
        task: emit(emit_chain, task, launches)
        if type(task) is Chain
        else launches[task.launches[0]]
        for task in program.tasks
    }
    driver = Driver(program, tasks, target)
    return Sources(launches, functions, driver.source(), driver.weights)
