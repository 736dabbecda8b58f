"""A program: the steps of one run, in order, with every buffer in its place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from graphsink.ir import Dim, Module, Requirement, Shape, Symbol, Value
from graphsink.ir.module import Marks
from graphsink.schedule.kernels import Kernel
from graphsink.schedule.scalars import Buffer
from graphsink.schedule.slices import Halo


@dataclass(eq=False)
class Step:
    @property
    def blocks(self) -> list[list[Step]]:
        """The step lists nested in this one."""
        return []

    @property
    def buffers(self) -> list[Buffer]:
        """All the memory that the step touches."""
        own = [item for item in vars(self).values() if isinstance(item, Buffer)]
        return own + [buffer for steps in self.blocks for step in steps for buffer in step.buffers]

    @property
    def sets(self) -> list[Symbol]:
        return [symbol for steps in self.blocks for step in steps for symbol in step.sets]


@dataclass(eq=False)
class Task(Step):
    """Work that threads share, and that ends in a barrier or an event."""

    stream: int = field(default=0, kw_only=True)

    @property
    def launches(self) -> list[Launch]:
        raise NotImplementedError

    @property
    def results(self) -> set[Buffer]:
        return {buffer.home for launch in self.launches for buffer in launch.kernel.results}


@dataclass(eq=False)
class Launch(Task):
    kernel: Kernel
    origins: tuple[str, ...]
    shape: Shape  # of the result
    marks: Marks = field(default_factory=Marks)
    apart: str | None = None  # why its SuperKernel scope is split before it
    value: Value | None = None  # what it stores; None for a plain copy
    unfused: str | None = None  # why `value` is not computed by the kernel that reads it

    @property
    def launches(self) -> list[Launch]:
        return [self]

    @property
    def buffers(self) -> list[Buffer]:
        return self.kernel.buffers


@dataclass(frozen=True)
class Member:
    """A kernel that computes `count` slices from `first` on: the current band, and `halo` more."""

    launch: Launch
    first: Symbol
    count: Symbol
    halo: Halo


@dataclass(eq=False)
class SuperKernel(Task):
    """Each thread runs all members on up to `band` of the `units` slices at a time."""

    scope: str | None
    units: Dim
    band: int
    members: list[Member]
    offsets: dict[Buffer, int]  # of the buffers that lie in the thread's scratch
    scratch_bytes: int

    @property
    def launches(self) -> list[Launch]:
        return [member.launch for member in self.members]

    @property
    def buffers(self) -> list[Buffer]:
        touched = (buffer for launch in self.launches for buffer in launch.buffers)
        return [buffer for buffer in dict.fromkeys(touched) if buffer not in self.offsets]


@dataclass(eq=False)
class Parallel(Step):
    """Runs its tasks' streams at once. Each stream keeps the order of `tasks`."""

    tasks: list[Task]
    waits: dict[Task, list[Task]]  # the events

    @property
    def blocks(self) -> list[list[Step]]:
        return [list(self.tasks)]

    def predecessors(self) -> dict[Task, set[Task]]:
        """For each task, those that are sure to be complete when it starts."""
        found: dict[Task, set[Task]] = {}
        latest: dict[int, list[Task]] = {}
        for task in self.tasks:
            direct = [*latest.get(task.stream, ()), *self.waits[task]]
            found[task] = set(direct).union(*(found[other] for other in direct))
            latest[task.stream] = [task]
        return found


@dataclass(eq=False)
class Check(Step):
    requirement: Requirement
    origin: str


@dataclass(eq=False)
class ReadSize(Step):
    """Sets `symbol` to the int64 in `source`, which must lie in its range."""

    symbol: Symbol
    source: Buffer
    origin: str

    @property
    def sets(self) -> list[Symbol]:
        return [self.symbol]


@dataclass(eq=False)
class Assign(Step):
    """Sets all the symbols at once."""

    values: dict[Symbol, Dim]

    @property
    def sets(self) -> list[Symbol]:
        return list(self.values)


@dataclass(eq=False)
class Reserve(Step):
    """Obtains an arena. Each buffer starts at the highest end of those that it lies `above`."""

    above: dict[Buffer, list[Buffer]]  # lower buffers come first
    offsets: dict[Buffer, int] | None  # the result, where every size is fixed
    most_bytes: int | None  # None if there is no bound
    live_bytes: int | None


@dataclass(eq=False)
class Output(Step):
    """Makes `buffer` the caller's memory for an output."""

    position: int
    shape: Shape
    buffer: Buffer


@dataclass(eq=False)
class Extend(Step):
    """Makes room in a state's own memory for its next value, the output at `position`."""

    position: int
    shape: Shape


@dataclass(eq=False)
class Journal(Step):
    """Saves the `rows` of that memory which a scatter overwrites, in case the run fails."""

    position: int
    rows: Buffer
    row_bytes: Dim


@dataclass(eq=False)
class Point(Step):
    """Makes `buffer` another name for `target`."""

    buffer: Buffer
    target: Buffer


@dataclass(eq=False)
class Share(Step):
    """Gives `buffer` the memory of `owner`, wherever a `Keep` to either of them moves it.

    No SuperKernel or stream reaches across a step, so all earlier reads of `owner` are complete.
    """

    buffer: Buffer
    owner: Buffer


@dataclass(eq=False)
class Keep(Step):
    """Copies `source` to element `position` of `buffer`."""

    buffer: Buffer
    source: Buffer
    position: Dim = 0
    grows: bool = True  # whether `buffer` has memory of its own, which is made long enough first


@dataclass(eq=False)
class Branch(Step):
    condition: Buffer
    then: list[Step]
    otherwise: list[Step]

    @property
    def blocks(self) -> list[list[Step]]:
        return [self.then, self.otherwise]


@dataclass(eq=False)
class Repeat(Step):
    """Runs `body` while `go_on` is true, at most `limit` times. `counter` holds `turn`."""

    turn: Symbol
    counter: Buffer
    limit: Buffer
    go_on: Buffer
    body: list[Step] = field(default_factory=list)

    @property
    def blocks(self) -> list[list[Step]]:
        return [self.body]


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        for block in step.blocks:
            yield from walk(block)


@dataclass(frozen=True)
class Routine:
    """The steps of one variant of the model."""

    inputs: Sequence[Buffer]
    steps: list[Step]


@dataclass(frozen=True)
class Program:
    module: Module
    routines: list[Routine]

    @property
    def launches(self) -> list[Launch]:
        return [launch for task in self.tasks for launch in task.launches]

    @property
    def steps(self) -> list[Step]:
        return list(walk(step for routine in self.routines for step in routine.steps))

    @property
    def tasks(self) -> list[Task]:
        return [step for step in self.steps if isinstance(step, Task)]

    @property
    def arena_bytes(self) -> int | None:
        """At the largest shapes allowed; None if there is no bound."""
        return self._most(lambda arena: arena.most_bytes)

    @property
    def live_bytes(self) -> int | None:
        return self._most(lambda arena: arena.live_bytes)

    def _most(self, measure: Callable[[Reserve], int | None]) -> int | None:
        sizes = [[measure(s) for s in walk(r.steps) if type(s) is Reserve] for r in self.routines]
        if any(None in arenas for arenas in sizes):
            return None
        return max(sum(size or 0 for size in arenas) for arenas in sizes)
