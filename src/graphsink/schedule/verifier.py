"""Proves that a program's events order every dependency, and every reuse of memory.

It looks only at the result: the events of each parallel step, and where each buffer lies.
"""

from itertools import combinations

from graphsink.ir import dims
from graphsink.schedule.program import Parallel, Program, Reserve, Task, walk
from graphsink.schedule.scalars import Buffer


def verify(program: Program) -> None:
    for routine in program.routines:
        steps = list(walk(routine.steps))
        arenas = {b: step for step in steps if isinstance(step, Reserve) for b in step.above}
        for step in steps:
            if isinstance(step, Parallel):
                _verify_section(step, arenas)


def _verify_section(section: Parallel, arenas: dict[Buffer, Reserve]) -> None:
    before = section.predecessors()
    touched = {task: {buffer.home for buffer in task.buffers} for task in section.tasks}
    written = {task: touched[task] & task.results for task in section.tasks}

    def clash(writer: Task, other: Task) -> bool:
        return any(_may_overlap(a, b, arenas) for a in written[writer] for b in touched[other])

    for a, b in combinations(section.tasks, 2):
        if a not in before[b]:
            names = a.launches[0].origins, b.launches[0].origins
            assert not (clash(a, b) or clash(b, a)), f"no event orders {names}, which share memory"
            awaited = {name for launch in b.launches for name in launch.marks.after}
            ends = {name for launch in b.launches for name in launch.origins}
            edges = (awaited - ends).intersection(n for x in a.launches for n in x.origins)
            assert not edges, f"no event orders {names}, which a control edge joins"


def _may_overlap(a: Buffer, b: Buffer, arenas: dict[Buffer, Reserve]) -> bool:
    if a is b or (arena := arenas.get(a)) is None or arena is not arenas.get(b):
        return a is b
    if arena.offsets is None:
        return a not in arena.above[b] and b not in arena.above[a]
    ends = (arena.offsets[x] + dims.fixed(x.bytes) for x in (a, b))
    return max(arena.offsets[a], arena.offsets[b]) < min(ends)
