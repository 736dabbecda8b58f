"""Turns runs of launches into SuperKernels, and spreads those over streams."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby, pairwise

from graphsink.errors import OptionError
from graphsink.ir import Module, dims
from graphsink.options import Options
from graphsink.schedule import memory, streams
from graphsink.schedule.program import Launch, Step, Task
from graphsink.schedule.scalars import Buffer
from graphsink.schedule.super_kernels import Chaining, Link


class Tasking:
    """`chains` says whether to form SuperKernels that no scope asks for."""

    def __init__(self, module: Module, options: Options, cache_bytes: int, chains: bool) -> None:
        mode, marks = options.multi_stream_parallel_mode, module.marks.values()
        self.cache_bytes = cache_bytes
        self.chains = chains and options.fuses and not options.disable_reuse_memory
        self.scoped = any(each.scopes for each in marks)
        labelled = any(each.stream is not None for each in marks)
        self.streams = streams.Streams(mode) if mode or labelled else None
        for name, (_, shape) in module.inputs.items() if mode else ():
            if not dims.symbols(*shape) <= module.gears.keys():
                raise OptionError(
                    f"multi_stream_parallel_mode needs static shapes, but input '{name}' is open",
                    hint="fix its shape with input_shape, or list its shapes as gears",
                )

    def arrange(self, steps: Sequence[Step], temporaries: Collection[Buffer]) -> list[Step]:
        spans, arranged = memory.lifetimes(steps, temporaries), list[Step]()
        for joinable, group in groupby(enumerate(steps), lambda item: type(item[1]) is Launch):
            times, run = zip(*group, strict=True)
            if joinable:
                touched = (buffer for launch in run for buffer in launch.buffers)
                ends = {b: spans[b][1] - times[0] for b in touched if b in spans}
                tasks = self._chained(run, ends)
                arranged += self.streams.arrange(tasks) if self.streams else tasks
            else:
                arranged += run
        return arranged

    def _chained(self, launches: Sequence[Launch], ends: dict[Buffer, int]) -> Sequence[Task]:
        chaining = Chaining(launches, ends, self.cache_bytes)
        if self.scoped:
            return chaining.by_scope()
        if not self.chains:
            return launches
        return chaining.by_gain(_serial_pairs(launches) if self.streams else lambda a, b: True)


def _serial_pairs(launches: Sequence[Launch]) -> Link:
    """Links only the neighbours whose joining takes no parallelism from the streams."""
    needs = streams.dependencies(launches)
    users = Counter(other for direct in needs for other in direct)
    alone: set[int] = set()
    for part in streams.sections(needs):
        if streams.is_nearly_serial(launches[part.start : part.stop], streams.within(needs, part)):
            alone.update(part)
    pairs = {
        (launches[a], launches[b])
        for a, b in pairwise(range(len(launches)))
        if {a, b} <= alone or (needs[b] == {a} and users[a] == 1)
    }
    return lambda a, b: (a, b) in pairs and a.marks.stream == b.marks.stream
