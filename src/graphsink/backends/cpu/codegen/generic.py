"""Kernels that serve every shape: their extents, strides and numbers arrive at run time.

Each kind of kernel is brought to one fixed nest of loops, so that its text follows only from the
arithmetic in it. The usual emitters then write it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphsink.backends.host.emitted import Emitted
from graphsink.ir import Dim, Symbol, dims
from graphsink.ir.dtypes import FLOAT32
from graphsink.schedule.anchors import Pixel, is_affine
from graphsink.schedule.kernels import (
    Depthwise,
    Kernel,
    Map,
    Product,
    Sort,
    Suppress,
    Sweep,
    Update,
    Weights,
)
from graphsink.schedule.scalars import (
    Apply,
    Buffer,
    Fold,
    Guard,
    Index,
    Literal,
    Load,
    Lookup,
    Result,
    Scalar,
    Store,
    Variable,
    coalesce,
    substitute,
)

LOOPS = 4  # a nest with fewer gets loops of one step; one with more is a kernel of its own
MARGINS = 4
LONG = 1024
HUGE = 2**62

Scope = Mapping[Variable, Dim]  # each variable of the kernel, with its generic counterpart


class _NotGeneric(Exception):
    pass


@dataclass(frozen=True)
class Generic:
    kernel: Kernel
    sizes: Mapping[Symbol, Dim]
    buffers: Mapping[Buffer, Buffer]

    def bound(self, emitted: Emitted) -> Emitted:
        """The generic kernel's function, with the arguments of the kernel that it stands for."""
        numbers = {name: dim for name, dim in vars(emitted.tiling).items() if name != "engine"}
        numbers = {name: dims.substitute(dim, self.sizes) for name, dim in numbers.items()}
        return replace(
            emitted,
            buffers=[self.buffers[buffer] for buffer in emitted.buffers],
            sizes=[dims.substitute(size, self.sizes) for size in emitted.sizes],
            tiling=replace(emitted.tiling, **numbers),
            choice=None,
        )


def generalised(kernel: Kernel) -> Generic | None:
    """None if an address is not linear in the loops, or if this kind of kernel has no such form."""
    maker = _Maker(kernel.store.buffer)
    try:
        return Generic(maker.kernel(kernel), maker.sizes, maker.buffers)
    except _NotGeneric:
        return None


def _filled(variables: Sequence[Variable], count: int) -> tuple[Variable, ...]:
    return (*(Variable(1) for _ in range(count - len(variables))), *variables)


def _as_padded(e: Scalar) -> Scalar:
    """A copy or a pooling then takes the same kernel with padding and without."""
    nothing = Literal(e.dtype, np.zeros((), e.dtype))
    return Guard(e.dtype, (0,), e, nothing) if isinstance(e, Load) else e


class _Maker:
    def __init__(self, result: Buffer) -> None:
        self.sizes: dict[Symbol, Dim] = {}
        self.buffers: dict[Buffer, Buffer] = {}
        self.result, self.generic_result = result, self._buffer(result)
        self.dense: Variable | None = None  # in a reduction, the variable that walks along memory
        self.done: dict[tuple[Scalar, tuple[Variable, ...]], Scalar] = {}

    def kernel(self, kernel: Kernel) -> Kernel:
        match kernel:
            case Map():
                return self._map(kernel)
            case Product():
                return self._product(kernel)
            case Depthwise():
                return self._depthwise(kernel)
            case Sweep():
                return self._sweep(kernel)
        raise _NotGeneric

    def _map(self, kernel: Map) -> Map:
        variables, store = coalesce(kernel.variables or [Variable(1)], kernel.store)
        assert isinstance(store, Store)
        store = replace(store, value=_as_padded(store.value))
        *outer, inner = _filled(variables, LOOPS)
        # Plans take a symbol to be short. As two symbols, this loop is cut up among the threads.
        long, rest = (self._size(part, 0) for part in dims.divide(inner.extent, LONG))
        scope = self._loops(*outer) | {inner: Variable(long * LONG + rest)}
        return Map(self._store(store, scope, inner), tuple(scope.values()))

    def _product(self, kernel: Product) -> Product:
        row, column, b = kernel.row, kernel.column, kernel.b
        if isinstance(b, Weights):
            shape = [len(b.array), *(v.extent for v in (*kernel.depth, column))]
            offset = dims.flatten((b.group, *kernel.depth, column), shape)
            b = Load(FLOAT32, Buffer(b.dtype, b.array.size, b.array), offset)
        batch = self._loops(*_filled(kernel.batch, 1 if isinstance(row, Pixel) else 2))
        depth = self._loops(*_filled(kernel.depth, 3 if isinstance(row, Pixel) else 1))
        rows, columns, a = self._loops(row), self._loops(column), kernel.a
        if not isinstance(a, Load):
            raise _NotGeneric
        places: Scope = rows
        if isinstance(row, Pixel):
            axes = _filled([Variable(extent) for extent in row.shape], 3)
            a = substitute(a, {row: dims.flatten(axes, [axis.extent for axis in axes])})
            extents = tuple(self._size(axis.extent, 0) for axis in axes)
            places = dict(zip(axes, dims.unflatten(rows[row], extents), strict=True))
        return Product(
            self._store(kernel.store, batch | rows | columns, column),
            tuple(batch.values()),
            rows[row],
            columns[column],
            tuple(depth.values()),
            self._scalar(a, {**batch, **places, **depth}),
            self._scalar(b, batch | depth | columns),
        )

    def _depthwise(self, kernel: Depthwise) -> Depthwise:
        rows, taps = self._loops(*_filled(kernel.rows, 2)), self._loops(*_filled(kernel.taps, 2))
        columns, channels = self._loops(kernel.column), self._loops(kernel.channel)
        return Depthwise(
            self._store(kernel.store, rows | columns | channels, kernel.channel),
            tuple(rows.values()),
            columns[kernel.column],
            channels[kernel.channel],
            tuple(taps.values()),
            self._scalar(kernel.x, rows | columns | taps | channels),
            self._scalar(kernel.weight, taps | channels),
        )

    def _sweep(self, kernel: Sweep) -> Sweep:
        named = {name: v for name, v in vars(kernel).items() if isinstance(v, Variable)}
        loops = self._loops(*named.values())
        parts: dict[str, Any] = {name: loops[variable] for name, variable in named.items()}

        def scope(*variables: Variable) -> Scope:
            return {variable: loops[variable] for variable in variables}

        row, position, store = kernel.row, kernel.position, kernel.store
        if isinstance(kernel, Sort):
            parts["key"] = self._scalar(kernel.key, scope(row, position))
        elif isinstance(kernel, Suppress):
            parts["overlap"] = self._scalar(kernel.overlap, {})
            for name in "score", "eligible":
                parts[name] = self._scalar(vars(kernel)[name], scope(row, kernel.label, position))
            for name in "top", "left", "bottom", "right":
                parts[name] = self._scalar(vars(kernel)[name], scope(row, position))
        elif isinstance(kernel, Update):
            parts["place"] = self._scalar(kernel.place, scope(position))
        if not isinstance(kernel, Sort | Suppress):
            return replace(kernel, store=self._store(store, loops, None), **parts)
        offset = self._dim(store.offset, scope(*(v for v in loops if v is not position)))
        value = Index(store.dtype, loops[position])
        return replace(
            kernel, store=Store(store.dtype, self.generic_result, offset, value), **parts
        )

    def _size(self, dim: Dim, low: int = -HUGE) -> Symbol:
        self.sizes[symbol := Symbol("size", low, HUGE)] = dim
        return symbol

    def _loops(self, *variables: Variable) -> dict[Variable, Variable]:
        return {variable: Variable(self._size(variable.extent, 0)) for variable in variables}

    def _buffer(self, buffer: Buffer) -> Buffer:
        """Each access has a pointer of its own, so it does not matter which operands coincide."""
        self.buffers[generic := Buffer(buffer.dtype, buffer.size)] = buffer.home
        return generic

    def _dim(self, dim: Dim, scope: Scope, unit: Variable | None = None) -> Dim:
        """Along `unit`, a step of 1 stays visible to the emitter."""
        start = dims.substitute(dim, dict.fromkeys(scope, 0))
        if not is_affine(dim) or any(isinstance(s, Variable) for s in dims.symbols(start)):
            raise _NotGeneric
        result: Dim = self._size(start)
        for variable, generic in scope.items():
            step = dims.slope(dim, variable) or 0
            is_unit = variable is unit and (step == 1 or variable.extent == 1)
            result += generic if is_unit else generic * self._size(step)
        return result

    def _store(self, store: Scalar, scope: Scope, unit: Variable | None) -> Store:
        assert isinstance(store, Store)
        offset, value = self._dim(store.offset, scope, unit), self._scalar(store.value, scope)
        return Store(store.dtype, self.generic_result, offset, value)

    def _scalar(self, e: Scalar, scope: Scope) -> Scalar:
        if (key := (e, tuple(scope))) not in self.done or isinstance(e, Literal | Load):
            self.done[key] = self._rebuilt(e, scope)
        return self.done[key]

    def _rebuilt(self, e: Scalar, scope: Scope) -> Scalar:
        match e:
            case Literal():
                return Load(e.dtype, self._buffer(Buffer(e.dtype, 1, e.number.reshape(1))), 0)
            case Index():
                return Index(e.dtype, self._dim(e.dim, scope))
            case Load():
                buffer = self.generic_result if e.buffer is self.result else self._buffer(e.buffer)
                return Load(e.dtype, buffer, self._dim(e.offset, scope, self.dense))
            case Result():
                return Result(e.dtype, tuple(scope.values()))
            case Apply():
                return replace(e, operands=tuple(self._scalar(x, scope) for x in e.operands))
            case Guard():
                pads = isinstance(e.outside, Literal)
                margins = (*e.margins, *[0] * (-len(e.margins) % MARGINS * pads))
                inside, outside = (self._scalar(x, scope) for x in (e.inside, e.outside))
                return Guard(e.dtype, tuple(self._dim(m, scope) for m in margins), inside, outside)
            case Lookup():
                inner, position = self._loops(e.variable), self._scalar(e.position, scope)
                body = self._scalar(e.body, {**scope, **inner})
                return Lookup(e.dtype, inner[e.variable], position, body)
            case Fold():
                return self._fold(e, scope)
        raise _NotGeneric

    def _fold(self, e: Fold, scope: Scope) -> Fold:
        """Has two forms: along memory, and any other."""
        variables, body = coalesce(e.variables, e.body)
        loads = [part for part in body.walk() if isinstance(part, Load)]
        along = len(variables) == 1 and any(dims.slope(x.offset, variables[0]) == 1 for x in loads)
        inner = self._loops(*_filled(variables, 1 if along else 2))
        body = body if along else _as_padded(body)
        outer, self.dense = self.dense, variables[0] if along else None
        body, self.dense = self._scalar(body, {**scope, **inner}), outer
        return Fold(e.dtype, e.combine, tuple(inner.values()), body)
