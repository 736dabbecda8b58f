"""Rewrites a kernel to compute only some slices of its result, and finds the slices that it reads.

A buffer is cut into `units` equal slices: the samples of a batch, its tokens, or the rows of its
images. SuperKernels are made of kernels that agree on that number.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from graphsink.ir import Dim, Symbol, dims
from graphsink.ir.caching import cached_property
from graphsink.schedule.kernels import (
    Attend,
    AttendChunks,
    JoinChunks,
    Kernel,
    Product,
    Stencil,
    Update,
    Weights,
)
from graphsink.schedule.scalars import Buffer, Guard, Load, RangeStore, Scalar, Variable, substitute

OUTER_LOOPS = ("variables", "rows", "batch", "row")  # the fields of kernels that can be cut


class Halo(NamedTuple):
    """Slices beyond a band, at either end."""

    before: int = 0
    after: int = 0

    def plus(self, other: Halo) -> Halo:
        return Halo(self.before + other.before, self.after + other.after)

    def hull(self, other: Halo) -> Halo:
        return Halo(*map(max, self, other))


def slice_length(buffer: Buffer, units: Dim) -> int | None:
    length, rest = dims.divide(buffer.size, units)
    return length if rest == 0 and isinstance(length, int) and length else None


@dataclass(frozen=True)
class Cut:
    """Slice `u` of the result comes from `steps` consecutive steps of the nested loops `outer`."""

    kernel: Kernel
    units: Dim
    field: str
    outer: tuple[Variable, ...]
    steps: int

    @classmethod
    def of(cls, kernel: Kernel, units: Dim) -> Cut | None:
        if isinstance(kernel.store, RangeStore):  # a range is whole only when all slices are done
            return None
        if isinstance(kernel, AttendChunks | JoinChunks) or (
            isinstance(kernel, Attend) and kernel.after_chunks
        ):
            return None  # which of them runs follows from the number of all rows
        if isinstance(kernel, Update) or (
            isinstance(kernel, Stencil) and kernel.places[0] != units
        ):
            return None
        for field in filter(vars(kernel).__contains__, OUTER_LOOPS):
            loops = getattr(kernel, field)
            loops = loops if isinstance(loops, tuple) else (loops,)
            for depth in range(1, len(loops) + 1):
                steps, rest = dims.divide(dims.product(v.extent for v in loops[:depth]), units)
                if rest == 0 and isinstance(steps, int) and steps:
                    cut = cls(kernel, units, field, loops[:depth], steps)
                    if cut._halo(kernel.store.buffer, kernel.store.offset, ()) == Halo():
                        return cut
                    break
        return None

    @cached_property
    def reads(self) -> dict[Buffer, Halo | None]:
        """For each buffer, what one slice needs beyond the slice of the same number, if bounded."""
        found: dict[Buffer, Halo | None] = {}
        unbounded = getattr(self.kernel, "source", None)  # says the same as the operand `a`
        for scalar in (self.kernel.store, *self.kernel.operands):
            for load, margins in _guarded_loads(scalar) if scalar is not unbounded else ():
                if load.buffer.array is None:
                    known = found.get(load.buffer, Halo())
                    halo = self._halo(load.buffer, load.offset, margins)
                    found[load.buffer] = known.hull(halo) if known and halo else None
        return found

    def restricted(self, first: Symbol, count: Symbol) -> Kernel:
        """The kernel for `count` slices from `first` on."""
        kernel, step = self.kernel, Variable(count * self.steps)
        values = self._values(first * self.steps + step)
        loops = getattr(kernel, self.field)
        changes: dict[str, Any] = {
            self.field: (step, *loops[len(self.outer) :]) if isinstance(loops, tuple) else step
        }
        if isinstance(kernel, Product) and isinstance(kernel.b, Weights):
            changes["b"] = replace(kernel.b, group=dims.substitute(kernel.b.group, values))
        if isinstance(kernel, Stencil):
            image = Variable(count)
            values[kernel.pixel[0]] = first + image
            changes |= {"pixel": (image, *kernel.pixel[1:]), "places": (count, *kernel.places[1:])}
        return replace(kernel.map(lambda scalar: substitute(scalar, values)), **changes)

    def _values(self, position: Dim) -> dict[Symbol, Dim]:
        index = dims.unflatten(position, tuple(variable.extent for variable in self.outer))
        return dict(zip(self.outer, index, strict=True))

    @cached_property
    def _by_unit(self) -> tuple[Variable, Mapping[Symbol, Dim]]:
        unit = Variable(self.units)
        within = Variable(self.steps) if self.steps > 1 else 0
        return unit, self._values(unit * self.steps + within)

    def _halo(self, buffer: Buffer, offset: Dim, margins: tuple[Dim, ...]) -> Halo | None:
        if not (length := slice_length(buffer, self.units)):
            return None
        unit, values = self._by_unit
        within = dims.substitute(offset, values) - unit * length
        if unit in dims.symbols(within):
            return None
        margins = tuple(dims.substitute(margin, values) for margin in margins)
        low, high = _lowest(within, margins), -_lowest(-within, margins)
        return Halo(max(0, -(low // length)), max(0, high // length))


def _guarded_loads(scalar: Scalar) -> Iterator[tuple[Load, tuple[Dim, ...]]]:
    """Each load, with margins that are not negative whenever it happens."""
    pending: list[tuple[Scalar, tuple[Dim, ...]]] = [(scalar, ())]
    seen = set(pending)
    for part, margins in pending:
        inner = [(child, margins) for child in part.children]
        if isinstance(part, Load):
            yield part, margins
        elif isinstance(part, Guard):
            failed = (-1 - part.margins[0],) if len(part.margins) == 1 else ()
            inner = [(part.inside, margins + part.margins), (part.outside, margins + failed)]
        pending += [item for item in inner if item not in seen]
        seen.update(inner)


def _lowest(dim: Dim, margins: tuple[Dim, ...]) -> int:
    """A lower bound of `dim`. Taking a multiple of a margin off it can only lower its value."""
    for margin in reversed(margins):
        ratios = (dims.terms(dim).get(m, 0) // c for m, c in dims.terms(margin).items() if m)
        options = [dim, *(dim - ratio * margin for ratio in ratios if ratio > 0)]
        dim = max(options, key=lambda option: dims.bounds(option)[0])
    return dims.bounds(dim)[0]
