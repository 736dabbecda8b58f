"""The kernels that visit a row from start to end: running totals, sorting and scattering."""

import numpy as np

from graphsink.cpu.expressions import assign, scalar
from graphsink.cpu.function import Function, Tiling
from graphsink.cpu.writer import c_literal, c_type
from graphsink.ops.reductions import identity_of
from graphsink.schedule.kernels import Accumulate, Sort, Sweep, Update


def _tiling(kernel: Sweep, cycles: int, **rest: object) -> Tiling:
    work = kernel.row.extent * kernel.position.extent * cycles
    return Tiling("AiCpu", kernel.row.extent, work, **rest)  # type: ignore[arg-type]


def emit_accumulate(fn: Function, kernel: Accumulate) -> Tiling:
    dtype = kernel.store.dtype
    start = (
        -0.0 if (kernel.combine, dtype.kind) == ("add", "f") else identity_of(kernel.combine, dtype)
    )
    with fn.loop(kernel.row, fn.begin, fn.end):
        total = fn.let(c_type(dtype), c_literal(np.array(start, dtype)))
        with fn.loop(kernel.position):
            value = scalar(fn, kernel.store.value)
            fn.line(f"{total} = {c_type(dtype)}_{kernel.combine}({total}, {value});")
            assign(fn, kernel.store, total)
    return _tiling(kernel, 4)


def emit_sort(fn: Function, kernel: Sort) -> Tiling:
    key, count = kernel.store.value, fn.dim(kernel.position.extent)
    kind = {"f": "float", "i": "signed", "u": "unsigned"}[key.dtype.kind]
    with fn.loop(kernel.row, fn.begin, fn.end):
        fn.line("ranked *items = (ranked *)scratch;")
        with fn.loop(kernel.position):
            rank, position = f"rank_of_{kind}({scalar(fn, key)})", fn.dim(kernel.position)
            fn.line(f"items[{position}] = (ranked){{{'~' * kernel.descending}{rank}, {position}}};")
        fn.line(f"items = sort_ranked(items, items + {count}, {count});")
        with fn.loop(kernel.position):
            assign(fn, kernel.store, f"items[{fn.dim(kernel.position)}].position")
    return _tiling(kernel, 100, scratch_bytes=kernel.position.extent * 32)


def emit_update(fn: Function, kernel: Update) -> Tiling:
    with fn.loop(kernel.position):
        fn.declare(kernel.target, scalar(fn, kernel.place))
        with fn.loop(kernel.row, fn.begin, fn.end):
            scalar(fn, kernel.store)
    return _tiling(kernel, 1, grain=64)
