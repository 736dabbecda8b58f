"""Forms SuperKernels: runs of kernels through which each thread carries its own band of slices.

A buffer that only the run reads shrinks to a band in the thread's scratch. Where a kernel needs
slices beyond the band, as a convolution does, each thread computes those for itself.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, groupby, pairwise
from operator import mul

from graphsink.ir import Dim, Symbol, dims
from graphsink.schedule import costs, memory
from graphsink.schedule.machine import Machine
from graphsink.schedule.program import Launch, Member, SuperKernel, Task
from graphsink.schedule.scalars import Buffer
from graphsink.schedule.slices import Cut, Halo, slice_length

LONGEST = 24  # kernels, unless a scope asks for more
UNBALANCED = 0.03  # the share that is lost because threads can seldom steal from a band

Link = Callable[[Launch, Launch], bool]


@dataclass(frozen=True)
class _Candidate:
    start: int
    stop: int
    units: Dim
    halos: Mapping[Buffer, Halo]  # of the buffers that stay inside
    band: int
    gain: float  # in cycles
    frugal: bool = True  # whether its halos repeat only a small part of the work


class Joiner:
    """`read_until` gives the last launch that reads a buffer, or none if it outlives them all."""

    def __init__(
        self, launches: Sequence[Launch], read_until: Mapping[Buffer, int], machine: Machine
    ) -> None:
        self.launches, self.read_until, self.machine = launches, read_until, machine
        self.cut = cache(lambda position, units: Cut.of(launches[position].kernel, units))
        self.cycles = cache(lambda position: costs.cycles(launches[position].kernel, machine))

    def by_gain(self, linked: Link) -> list[Task]:
        """The best split into SuperKernels and lone kernels. Neighbours must be `linked`."""
        best: list[tuple[float, _Candidate | None]] = [(0, None)]
        start = 0
        for stop, launch in enumerate(self.launches, 1):
            pair = self.launches[max(0, stop - 2)], launch
            weights = max(costs.weight_bytes(x.kernel) for x in pair)
            if not linked(*pair) or weights > self.machine.cache_bytes:
                start = stop - 1
            best.append((best[-1][0], None))
            for units in self._units(launch):
                if dims.bounds(units)[0] >= self.machine.most_threads:
                    for found in self._ending_at(stop, units, max(start, stop - LONGEST)):
                        if (total := best[found.start][0] + found.gain) > best[stop][0]:
                            best[stop] = total, found
        chosen, stop = [], len(self.launches)
        while stop:
            if last := best[stop][1]:
                chosen.append(self._join(last, None))
            else:
                chosen.append(self.launches[stop - 1])
            stop = last.start if last else stop - 1
        return chosen[::-1]

    def by_scope(self) -> list[Task]:
        """Joins neighbours with equal scopes for as long as they can be joined."""
        tasks: list[Task] = []
        positions = range(len(self.launches))
        for (scopes, _), group in groupby(positions, self._scope_key):
            start, *rest = group
            stop = start + 1 + len(rest)
            if not scopes or None in scopes:
                tasks += self.launches[start:stop]
            else:
                tasks += self._scope(start, stop, "+".join(sorted(filter(None, scopes))))
        return tasks

    def _scope_key(self, position: int) -> tuple[frozenset[str | None], str | None]:
        return self.launches[position].marks.scopes, self.launches[position].marks.stream

    def _scope(self, start: int, stop: int, name: str) -> list[Task]:
        tasks: list[Task] = []
        while stop > start:
            last = self.launches[stop - 1]
            found = [c for u in self._units(last) for c in self._ending_at(stop, u, start)]
            wasteful, found = found, [each for each in found if each.frugal]
            found += self._on_one_thread(start, stop)
            if longest := max(found, key=lambda c: (-c.start, c.gain), default=None):
                tasks.append(self._join(longest, name))
                stop = longest.start
            else:
                tasks.append(last)
                stop -= 1
            if any(each.start < stop for each in wasteful):
                tasks[-1].launches[0].apart = "threads would repeat too many of each other's rows"
            elif stop > start:
                tasks[-1].launches[0].apart = self._obstacle(stop)
        return tasks[::-1]

    def _obstacle(self, position: int) -> str:
        """Why the launch at `position` is not joined to the one before it."""
        for subject, index in ("it", position), ("the kernel before it", position - 1):
            if not any(self.cut(index, units) for units in self._units(self.launches[index])):
                return f"{subject} cannot be cut into bands of rows"
        return "its band would need rows of an earlier kernel that other threads compute"

    def _units(self, launch: Launch) -> list[Dim]:
        """The products of the leading dims."""
        return [units for units in dict.fromkeys(accumulate(launch.shape[:-1], mul)) if units != 1]

    def _on_one_thread(self, start: int, stop: int) -> list[_Candidate]:
        """Kernels that are too small to share can be joined whatever they read."""
        first = stop
        while first > start and self.cycles(first - 1) < self.machine.barrier_cycles / 2:
            if dims.symbols(*(buffer.size for buffer in self.launches[first - 1].buffers)):
                break
            first -= 1
        results = (launch.kernel.store.buffer for launch in self.launches[first:stop])
        shared = {buffer for launch in self.launches[:first] for buffer in launch.buffers}
        inside = {b: Halo() for b in results if self._stays(b, stop) and b not in shared}
        return [_Candidate(first, stop, 1, inside, 1, -math.inf)] if stop - first > 1 else []

    def _stays(self, buffer: Buffer, stop: int) -> bool:
        return self.read_until.get(buffer, stop) < stop

    def _ending_at(self, stop: int, units: Dim, earliest: int) -> Iterator[_Candidate]:
        """The candidates that end before `stop`, from the shortest to the longest."""
        needs: dict[Buffer, Halo | None] = {}
        halos: dict[Buffer, Halo] = {}
        for start in reversed(range(earliest, stop)):
            result = self.launches[start].kernel.store.buffer
            if not (cut := self.cut(start, units)) or not (halo := needs.get(result, Halo())):
                return
            if self._stays(result, stop) and result in needs:
                halos[result] = halo
            elif any(halo):
                return  # threads would write the same slices
            for buffer, more in cut.reads.items():
                known = needs.get(buffer, Halo())
                needs[buffer] = known.hull(halo.plus(more)) if known and more else None
            if stop - start > 1:
                yield self._weighed(start, stop, units, dict(halos))

    def _weighed(self, start: int, stop: int, units: Dim, halos: dict[Buffer, Halo]) -> _Candidate:
        kernels = [launch.kernel for launch in self.launches[start:stop]]
        results = [kernel.store.buffer for kernel in kernels]
        threads, far_rate = self.machine.threads, self.machine.far_bytes_per_cycle
        total, room = max(1, dims.typical(units)), self.machine.cache_bytes // 2
        sizes = [dims.typical(buffer.bytes) / total for buffer in results]
        extra = [sum(halos.get(buffer, ())) for buffer in results]
        # A band's operand and result stay in cache together.
        pairs = zip(pairwise(sizes), pairwise(extra), strict=True)
        most = max(1, int(min((room - a * x - b * y) / (a + b) for (a, b), (x, y) in pairs)))
        share = -(-total // threads)
        band = -(-share // -(-share // most))
        bands = threads * -(-share // band)

        work = [self.cycles(position) for position in range(start, stop)]
        repeated = sum(w * x * (bands - 1) / total for w, x in zip(work, extra, strict=True))
        idle = sum(work) * (share * threads / total - 1 + UNBALANCED)
        weights = sum(map(costs.weight_bytes, kernels))
        # Each thread reads all the weights, which is free while the arithmetic hides it.
        fetching = weights * (bands if weights > room else threads) / far_rate
        stalled = max(0, fetching - sum(work))
        spilled = sum(size for b in halos if (size := dims.typical(b.bytes)) > room)
        crossing = sum(sizes[:-1]) * total / threads  # would have gone from core to core
        barriers = self.machine.barrier_cycles * (stop - start - 1)
        saved = barriers + (2 * spilled + crossing) / far_rate
        gain = saved - repeated - idle - stalled
        return _Candidate(start, stop, units, halos, band, gain, repeated < sum(work) / 2)

    def _join(self, found: _Candidate, scope: str | None) -> Task:
        units, members, parts = found.units, [], {}
        for position in range(found.start, found.stop):
            launch = self.launches[position]
            result = launch.kernel.store.buffer
            halo = found.halos.get(result, Halo())
            most = min(found.band + sum(halo), dims.bounds(units)[1])
            first, count = Symbol("first", 0, units - 1), Symbol("count", 1, most)
            if cut := units != 1 and self.cut(position, units):
                launch = replace(launch, kernel=cut.restricted(first, count))
            members.append(Member(launch, first, count, halo))
            if result in found.halos:
                parts[result] = Buffer(result.dtype, most * (slice_length(result, units) or 0))
        spans = memory.lifetimes([member.launch for member in members], parts)
        arena = memory.plan({parts[buffer]: span for buffer, span in spans.items()})
        assert arena.offsets is not None and arena.most_bytes is not None
        offsets = {buffer: arena.offsets[part] for buffer, part in parts.items()}
        return SuperKernel(scope, units, found.band, members, offsets, arena.most_bytes)
