"""What one element of a tensor is, as an expression over loop variables and memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from graphsink.ir import Array, Dim, DType, Expr, Shape, Symbol, Value, dims
from graphsink.ir.caching import cached_property
from graphsink.ops.elementwise import Pointwise


class Variable(Symbol):
    """A loop counter, or a position that is looked up, from 0 to below `extent`."""

    def __init__(self, extent: Dim, name: str = "index") -> None:
        super().__init__(name, 0, extent - 1)

    def __repr__(self) -> str:
        return f"{self.name}{self.serial}"


def loops_over(shape: Shape) -> tuple[tuple[Variable, ...], Shape]:
    """The variables that visit `shape`, and the index that they form."""
    index = tuple(0 if dim == 1 else Variable(dim) for dim in shape)
    return tuple(i for i in index if isinstance(i, Variable)), index


@dataclass(eq=False)
class Buffer:
    """Memory that holds `size` elements in row-major order."""

    dtype: DType
    size: Dim
    array: Array | None = None  # the content of a weight
    overwrites: Buffer | None = None  # the dying buffer whose bytes this one takes over

    @property
    def bytes(self) -> Dim:
        return self.size * self.dtype.itemsize

    @property
    def home(self) -> Buffer:
        return self.overwrites or self


@dataclass(frozen=True, eq=False)
class Scalar:
    dtype: DType

    def _parts(self) -> Iterator[Any]:
        for name in self.__match_args__:
            item = getattr(self, name)
            yield from item if isinstance(item, tuple) else [item]

    @cached_property
    def children(self) -> tuple[Scalar, ...]:
        return tuple(part for part in self._parts() if isinstance(part, Scalar))

    @cached_property
    def dims(self) -> tuple[Dim, ...]:
        return tuple(part for part in self._parts() if isinstance(part, Expr))

    @property
    def binds(self) -> tuple[Variable, ...]:
        return ()

    @cached_property
    def free(self) -> frozenset[Symbol]:
        inner = dims.symbols(*self.dims).union(*(child.free for child in self.children))
        return inner.difference(self.binds)

    def walk(self) -> list[Scalar]:
        """This expression and all within it, each once."""
        found: dict[Scalar, None] = {}
        pending = [self]
        while pending:
            if (scalar := pending.pop()) not in found:
                found[scalar] = None
                pending += reversed(scalar.children)
        return list(found)

    def map(
        self: AnyScalar, child: Callable[[Scalar], Scalar], dim: Callable[[Dim], Dim]
    ) -> AnyScalar:
        def visit(item: Any) -> Any:
            if isinstance(item, tuple):
                return tuple(map(visit, item))
            if isinstance(item, Scalar):
                return child(item)
            return dim(item) if isinstance(item, Expr) else item

        return replace(self, **{name: visit(getattr(self, name)) for name in self.__match_args__})


AnyScalar = TypeVar("AnyScalar", bound=Scalar)


@dataclass(frozen=True, eq=False)
class Literal(Scalar):
    number: Array


@dataclass(frozen=True, eq=False)
class Index(Scalar):
    """A dim as an int64 element."""

    dim: Dim


@dataclass(frozen=True, eq=False)
class Load(Scalar):
    """Like `Store`, it converts between a float32 element and a buffer of 16-bit floats."""

    buffer: Buffer
    offset: Dim  # in elements


@dataclass(frozen=True, eq=False)
class Store(Scalar):
    buffer: Buffer
    offset: Dim
    value: Scalar


@dataclass(frozen=True, eq=False)
class RangeStore(Store):
    """Also widens the two floats of `ends`, which start as -0 and 0, to the values' `Range`."""

    ends: Buffer


@dataclass(frozen=True, eq=False)
class Apply(Scalar):
    op: Pointwise
    operands: tuple[Scalar, ...]
    origin: str  # named if the op faults


@dataclass(frozen=True, eq=False)
class Guard(Scalar):
    """`inside` if no margin is negative, else `outside`. Only that one is evaluated."""

    margins: tuple[Dim, ...]
    inside: Scalar
    outside: Scalar


@dataclass(frozen=True, eq=False)
class Lookup(Scalar):
    """`body`, with `variable` set to `position`."""

    variable: Variable
    position: Scalar
    body: Scalar

    @property
    def binds(self) -> tuple[Variable, ...]:
        return (self.variable,)


@dataclass(frozen=True, eq=False)
class Fold(Scalar):
    """`body` at every value of `variables`, combined in any order."""

    combine: str
    variables: tuple[Variable, ...]
    body: Scalar

    @property
    def binds(self) -> tuple[Variable, ...]:
        return self.variables

    @property
    def terms(self) -> Dim:
        return dims.product(variable.extent for variable in self.variables)


@dataclass(frozen=True, eq=False)
class Result(Scalar):
    """The element that a hand-shaped kernel has just computed, in a register."""

    index: Shape


@dataclass(frozen=True, eq=False)
class Read(Scalar):
    """An element of a value, before fusion has decided whether to load or to compute it."""

    value: Value
    index: Shape


def guard(margins: Sequence[Dim], inside: Scalar, outside: Scalar) -> Scalar:
    """A `Guard` without the tests whose outcome is known."""
    if any(dims.at_most(margin, -1) for margin in margins):
        return outside
    margins = tuple(margin for margin in margins if not dims.at_most(0, margin))
    return Guard(inside.dtype, margins, inside, outside) if margins else inside


def substitute(
    scalar: Scalar, values: Mapping[Any, Dim], changes: dict[Scalar, Scalar] | None = None
) -> Scalar:
    """Parts that do not change keep their identity, so that they are still computed only once.

    `changes` is told what became of the others.
    """
    done = {} if changes is None else changes

    def visit(part: Scalar) -> Scalar:
        if part.free.isdisjoint(values):
            return part
        if part not in done:
            new = part.map(visit, lambda dim: dims.substitute(dim, values))
            done[part] = guard(new.margins, new.inside, new.outside) if type(new) is Guard else new
        return done[part]

    return visit(scalar)


def transform(scalar: Scalar, change: Callable[[Scalar], Scalar]) -> Scalar:
    """Applies `change` to every part, innermost first. Shared parts stay shared."""
    done: dict[Scalar, Scalar] = {}

    def visit(part: Scalar) -> Scalar:
        if part not in done:
            done[part] = change(part.map(visit, lambda dim: dim))
        return done[part]

    return visit(scalar)


def coalesce(variables: Sequence[Variable], scalar: Scalar) -> tuple[tuple[Variable, ...], Scalar]:
    """Merges neighbouring loops that walk all memory as one longer loop would."""
    indices = {dim for part in scalar.walk() for dim in part.dims}
    runs: list[list[Variable]] = []
    for inner in variables:
        if runs and all(_continues(index, runs[-1][-1], inner) for index in indices):
            runs[-1].append(inner)
        else:
            runs.append([inner])
    merged = [Variable(dims.product(v.extent for v in r)) if len(r) > 1 else r[0] for r in runs]
    values: dict[Symbol, Dim] = {}
    for run, variable in zip(runs, merged, strict=True):
        if len(run) > 1:
            values |= dict.fromkeys(run, 0) | {run[-1]: variable}
    return tuple(merged), substitute(scalar, values)


def as_one_loop(variables: Sequence[Variable], scalar: Scalar) -> tuple[Variable, Scalar]:
    """Merges any loops. Unlike `coalesce`, this may put divisions into the indices."""
    extents = tuple(variable.extent for variable in variables)
    index = dims.unflatten(merged := Variable(dims.product(extents), "term"), extents)
    return merged, substitute(scalar, dict(zip(variables, index, strict=True)))


def _continues(index: Dim, outer: Variable, inner: Variable) -> bool:
    step = dims.slope(index, inner)
    return step is not None and dims.slope(index, outer) == step * inner.extent


def cost(scalar: Scalar) -> int:
    """Roughly the instructions for one evaluation."""
    total = 0
    for part in scalar.walk():
        total += getattr(getattr(getattr(part, "op", None), "function", None), "cost", 1)
        if isinstance(part, Fold):
            total += dims.typical(part.terms) * cost(part.body)
    return total
