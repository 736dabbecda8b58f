"""Assigns tasks to streams, and places the fewest events that keep their order.

The tasks are first cut into sections, each of which must wholly follow the one before it. A task
that is a section by itself has no parallel neighbour, and is launched on all threads as usual.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from graphsink.errors import OptionError
from graphsink.options.execution import MOST_STREAMS, StreamMode
from graphsink.schedule import costs
from graphsink.schedule.machine import Machine
from graphsink.schedule.program import Parallel, Step, Task
from graphsink.schedule.scalars import Buffer

LONGEST_SECTION = 1024  # bounds the time to plan its memory


def dependencies(tasks: Sequence[Task]) -> list[set[int]]:
    """For each task, the earlier ones that write what it touches, or that a control edge names."""
    last: dict[Buffer | str, int] = {}
    found = []
    for position, task in enumerate(tasks):
        awaited = (name for launch in task.launches for name in launch.marks.after)
        found.append({last[item] for item in (*task.buffers, *awaited) if item in last})
        for launch in task.launches:
            last |= dict.fromkeys((*launch.kernel.results, *launch.origins), position)
    return found


def sections(needs: Sequence[set[int]]) -> Iterator[range]:
    ancestors: list[int] = []  # as sets of bits
    for direct in needs:
        ancestors.append(0)
        for other in direct:
            ancestors[-1] |= ancestors[other] | 1 << other
    # For each task, the length of the longest prefix of the list that it depends on entirely.
    preceded = [(~bits & bits + 1).bit_length() - 1 for bits in ancestors]
    all_preceded = [*accumulate(reversed(preceded), min)][::-1]
    start = 0
    for stop in range(1, len(needs) + 1):
        if stop == len(needs) or all_preceded[stop] >= stop or stop - start == LONGEST_SECTION:
            yield range(start, stop)
            start = stop


def within(needs: Sequence[set[int]], part: range) -> list[set[int]]:
    return [{other - part.start for other in needs[i] if other in part} for i in part]


class Streams:
    """Labelled tasks get a stream for each label, numbered after those of the mode."""

    def __init__(self, mode: StreamMode | None, machine: Machine) -> None:
        self.mode, self.machine = mode or StreamMode("LoadBalance", 1), machine
        self.labels: dict[str, int] = {}

    def arrange(self, tasks: Sequence[Task]) -> list[Step]:
        needs, steps = dependencies(tasks), list[Step]()
        for part in sections(needs):
            own, inner = tasks[part.start : part.stop], within(needs, part)
            self._assign(own, inner)
            if len({task.stream for task in own}) == 1:
                steps += own
            else:
                steps.append(Parallel(list(own), _events(own, inner)))
        return steps

    def _assign(self, tasks: Sequence[Task], needs: Sequence[set[int]]) -> None:
        """Each task goes to the allowed stream on which it can start soonest."""
        work, event = _cycles(tasks, self.machine), self.machine.event_cycles
        critical = _critical_path(work, needs)
        free, ends = defaultdict[int, float](float), list[float]()
        for position, task in enumerate(tasks):
            ready = [(ends[other], tasks[other].stream) for other in needs[position]]
            starts = {
                stream: max([free[stream], *(t + event * (s != stream) for t, s in ready)])
                for stream in self._allowed(task, position in critical)
            }
            task.stream = min(starts, key=starts.__getitem__)
            free[task.stream] = starts[task.stream] + work[position]
            ends.append(free[task.stream])

    def _allowed(self, task: Task, is_critical: bool) -> Sequence[int]:
        kind, count = self.mode
        if (label := task.launches[0].marks.stream) is not None:
            self.labels.setdefault(label, len(self.labels))
            if len(self.labels) > MOST_STREAMS:
                raise OptionError(f"the model has more than {MOST_STREAMS} stream labels")
            return [count + self.labels[label]]
        if kind == "cv":
            return [int(not any(costs.is_matrix_work(x.kernel) for x in task.launches))]
        if kind == "MainStream":
            return [0] if is_critical or count == 1 else range(1, count)
        return range(count)


def is_nearly_serial(tasks: Sequence[Task], needs: Sequence[set[int]], machine: Machine) -> bool:
    """Whether streams could take next to nothing off the time of these tasks."""
    work = _cycles(tasks, machine)
    return sum(work[position] for position in _critical_path(work, needs)) > 0.97 * sum(work)


def _cycles(tasks: Sequence[Task], machine: Machine) -> list[float]:
    return [sum(costs.cycles(x.kernel, machine) for x in task.launches) for task in tasks]


def _critical_path(work: Sequence[float], needs: Sequence[set[int]]) -> set[int]:
    ends: list[float] = []
    for cycles, direct in zip(work, needs, strict=True):
        ends.append(cycles + max((ends[other] for other in direct), default=0))
    path, candidates = set(), set(range(len(work)))
    while candidates:
        path.add(last := max(sorted(candidates), key=ends.__getitem__))
        candidates = needs[last]
    return path


def _events(tasks: Sequence[Task], needs: Sequence[set[int]]) -> dict[Task, list[Task]]:
    """A task waits only for what neither its own stream nor its other events already imply."""
    waits: dict[Task, list[Task]] = {}
    done: list[int] = []  # the bits of the tasks that are complete once each task is
    latest: dict[int, int] = {}
    for position, task in enumerate(tasks):
        known, waits[task] = latest.get(task.stream, 0), []
        for other in sorted(needs[position], reverse=True):
            if not known >> other & 1:
                waits[task].append(tasks[other])
                known |= done[other]
        done.append(known | 1 << position)
        latest[task.stream] = done[-1]
    return waits
