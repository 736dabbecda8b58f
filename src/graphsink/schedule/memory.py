"""The memory plan: which buffers share bytes, settled at build time.

Buffers are packed at their largest sizes. What is kept of that packing is which buffer lies above
which, so the same plan gives safe offsets at any other size.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, combinations

from graphsink.ir import Dim, Symbol, dims
from graphsink.schedule.kernels import Sweep
from graphsink.schedule.program import Launch, Parallel, Reserve, Step
from graphsink.schedule.scalars import Buffer, Fold, Load

ALIGNMENT = 64  # of every buffer, as the ABI promises to kernels
Lifetimes = dict[Buffer, tuple[int, int]]


class Timeline:
    """The steps in order, with the tasks of parallel steps in their place."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps: list[Step] = []
        self.beside: dict[Step, list[Step]] = defaultdict(list)  # those that may run at that time
        for step in steps:
            if isinstance(step, Parallel):
                self.steps += step.tasks
                before = step.predecessors()
                for a, b in combinations(step.tasks, 2):
                    if a not in before[b]:
                        self.beside[a].append(b)
                        self.beside[b].append(a)
            else:
                self.steps.append(step)

    def concurrent(self, buffers: Collection[Buffer]) -> dict[Buffer, dict[Buffer, None]]:
        """For each buffer, those that another stream may touch while it is touched."""
        touched = {
            step: dict.fromkeys(b.home for b in step.buffers if b.home in buffers)
            for step in self.beside
        }
        found: dict[Buffer, dict[Buffer, None]] = defaultdict(dict)
        for step, own in touched.items():
            others = {buffer: None for other in self.beside[step] for buffer in touched[other]}
            for buffer in own:
                found[buffer] |= others
        return found


def lifetimes(steps: Sequence[Step], buffers: Collection[Buffer]) -> Lifetimes:
    """The first and the last step that touch each buffer."""
    spans: Lifetimes = {}
    for time, step in enumerate(steps):
        for buffer in step.buffers:
            if buffer.home in buffers:
                spans[buffer.home] = spans.get(buffer.home, (time,))[0], time
    return spans


def reuse_in_place(timeline: Timeline, buffers: Collection[Buffer]) -> None:
    """Lets a kernel write over a dying operand that it reads only where it writes."""
    spans = lifetimes(timeline.steps, buffers)
    for time, step in enumerate(timeline.steps):
        if not isinstance(step, Launch) or isinstance(kernel := step.kernel, Sweep):
            continue
        store = kernel.store
        if store.buffer not in spans or spans[store.buffer][1] == time:
            continue
        parts = store.walk()
        early = [*kernel.operands, *(part for part in parts if isinstance(part, Fold))]
        loads = [part for part in parts if isinstance(part, Load)]
        needed = {load.buffer for load in loads if load.offset != store.offset}
        needed |= {p.buffer for scalar in early for p in scalar.walk() if isinstance(p, Load)}
        needed |= {b for other in timeline.beside.get(step, ()) for b in other.buffers}
        for old in (load.buffer for load in loads if load.buffer not in needed):
            alike = (old.dtype, old.size) == (store.buffer.dtype, store.buffer.size)
            if alike and old in spans and spans[old][1] == time:
                store.buffer.overwrites = old.home
                break


def aligned(size: Dim) -> Dim:
    return dims.ceil_div(size, ALIGNMENT) * ALIGNMENT


def _is_bounded(symbol: Symbol) -> bool:
    return symbol.bounds[1] < dims.LARGEST_DIM


def plan(spans: Lifetimes, concurrent: Mapping[Buffer, Collection[Buffer]] = {}) -> Reserve:
    """Buffers share bytes only if neither their spans overlap nor they are `concurrent`."""
    symbols = dims.symbols(*(buffer.size for buffer in spans))
    largest = {s: s.bounds[1] if _is_bounded(s) else dims.typical(s) for s in symbols}
    size = {buffer: max(0, dims.evaluate(aligned(buffer.bytes), largest)) for buffer in spans}
    neighbours = _overlapping(spans)
    for buffer in spans.keys() & concurrent.keys():
        others = (b for b in concurrent[buffer] if b in spans and b is not buffer)
        neighbours[buffer] = list(dict.fromkeys([*neighbours[buffer], *others]))
    orders: list[Callable[[Buffer], tuple[int, ...]]] = [
        lambda b: (-size[b], spans[b][0]),
        lambda b: (-size[b] * (spans[b][1] - spans[b][0] + 1),),
        lambda b: (-size[b] - sum(size[other] for other in neighbours[b]),),
        lambda b: (spans[b][0] - spans[b][1], -size[b]),
        lambda b: spans[b],
        lambda b: (-spans[b][1],),
    ]
    live, packings = _most_alive(spans, size), []
    for order in orders:
        offsets = _pack(sorted(spans, key=order), size, neighbours)
        packings.append((max((offsets[b] + size[b] for b in spans), default=0), offsets))
        if packings[-1][0] == live:
            break
    total, offsets = min(packings, key=lambda packing: packing[0])
    rank = {b: i for i, b in enumerate(sorted(spans, key=lambda b: (offsets[b], size[b])))}
    above = {b: [other for other in neighbours[b] if rank[other] < rank[b]] for b in rank}
    if not all(map(_is_bounded, symbols)):
        return Reserve(above, None, None, None)
    return Reserve(above, None if symbols else offsets, total, live)


def stacked(spans: Lifetimes) -> Reserve:
    """A plan in which no two buffers share a byte."""
    apart = plan(dict.fromkeys(spans, (0, 0)))
    return replace(apart, live_bytes=plan(spans).live_bytes)


def _overlapping(spans: Lifetimes) -> dict[Buffer, list[Buffer]]:
    neighbours: dict[Buffer, list[Buffer]] = {}
    alive: list[Buffer] = []
    for buffer in sorted(spans, key=spans.__getitem__):
        alive = [other for other in alive if spans[other][1] >= spans[buffer][0]]
        neighbours[buffer] = list(alive)
        for other in alive:
            neighbours[other].append(buffer)
        alive.append(buffer)
    return neighbours


def _most_alive(spans: Lifetimes, size: dict[Buffer, int]) -> int:
    starts = [(first, size[buffer]) for buffer, (first, _) in spans.items()]
    ends = [(last + 1, -size[buffer]) for buffer, (_, last) in spans.items()]
    return max(accumulate(change for _, change in sorted(starts + ends)), default=0)


def _pack(
    order: Sequence[Buffer], size: dict[Buffer, int], neighbours: dict[Buffer, list[Buffer]]
) -> dict[Buffer, int]:
    """Puts each buffer in the lowest gap between those that are alive with it."""
    offsets: dict[Buffer, int] = {}
    for buffer in order:
        offset = 0
        for start, length in sorted(
            (offsets[b], size[b]) for b in neighbours[buffer] if b in offsets
        ):
            if start >= offset + size[buffer]:
                break
            offset = max(offset, start + length)
        offsets[buffer] = offset
    return offsets
