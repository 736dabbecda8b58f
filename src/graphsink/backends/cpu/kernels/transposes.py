"""Elementwise kernels that read across the rows that they write.

Squares of the operand are loaded along its own rows and transposed in registers.
"""

from graphsink.backends.cpu.codegen.expressions import Lanes
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.host.emitted import Tiling
from graphsink.ir import dims
from graphsink.ir.dtypes import BYTES, FLOAT32
from graphsink.schedule.scalars import Apply, Fold, Load, Scalar, Store, Variable, cost

SIDE = 128  # of a tile, in elements: several cache lines of each row that it reads or writes
AHEAD = 32  # elements along a row; the hardware cannot follow so many rows at once
MOST_SQUARES = 2


def crossing(
    fn: Function, store: Scalar, variables: tuple[Variable, ...]
) -> tuple[Variable, list[Load]] | None:
    """An outer loop, and the loads that are contiguous along it but not along the innermost one."""
    parts = [store]
    for part in parts:  # only what every element evaluates
        if isinstance(part, Apply | Store):
            parts += [child for child in part.children if child not in parts]
    if store.dtype not in (FLOAT32, *BYTES) or any(isinstance(part, Fold) for part in store.walk()):
        return None
    strided = [
        part
        for part in parts
        if isinstance(part, Load)
        and part.dtype in (FLOAT32, *BYTES)
        and dims.slope(part.offset, variables[-1]) not in (0, 1)
    ]
    for row in variables[:-1]:
        loads = [load for load in strided if dims.slope(load.offset, row) == 1]
        if loads and dims.typical(row.extent) >= fn.lanes // 2:
            return row, loads[:MOST_SQUARES]
    return None


def emit_transposing(
    fn: Function, store: Scalar, variables: tuple[Variable, ...], row: Variable, loads: list[Load]
) -> Tiling:
    column, squares = variables[-1], SIDE // fn.lanes
    down, across = Lanes.along(fn, row), Lanes.along(fn, column)
    band = Variable(dims.ceil_div(row.extent, SIDE), "band")
    strip = Variable(dims.ceil_div(column.extent, SIDE), "strip")
    outer = (*(variable for variable in variables[:-1] if variable is not row), band, strip)
    tile = Variable(dims.product(variable.extent for variable in outer), "tile")
    with fn.loop(tile, fn.begin, fn.end):
        fn.declare_all(outer, tile)
        ends = [
            dims.minimum((number + 1) * squares, lanes.block.extent)
            for number, lanes in ((band, down), (strip, across))
        ]
        with fn.loop(down.block, band * squares, ends[0], pragma="ROLLED"):
            rows = down.clipped()
            for columns in across.each_block(strip * squares, ends[1]):
                _square(fn, store, loads, rows, columns)
    work = dims.product(variable.extent for variable in variables) * max(1, cost(store) // 8)
    return Tiling("AiVec", tile.extent, work)


def _square(fn: Function, store: Scalar, loads: list[Load], rows: Lanes, columns: Lanes) -> None:
    i, names = Variable(fn.lanes, "lane"), [fn.fresh("square") for _ in loads]
    for name, load in zip(names, map(rows.of, loads), strict=True):
        fn.line(f"vf {name}[GS_LANES];")
        with fn.loop(i, pragma="UNROLL"):
            fn.line(f"{name}[{fn.dim(i)}] = 0;")
            with fn.block(f"if ({fn.dim(i)} < {columns.count})"):
                fn.declare(columns.variable, columns.block * fn.lanes + i)
                fn.line(f"{name}[{fn.dim(i)}] = {rows.vector(load)};")
                fn.line(f"PREFETCH_TO_L2({rows.address(load)} + {AHEAD});")
        fn.line(f"vf_transpose({name});")
    with fn.loop(i, 0, fn.index("rows", rows.count), pragma="ROLLED"):
        fn.declare(rows.variable, rows.block * fn.lanes + i)
        held = {load: f"{name}[{fn.dim(i)}]" for name, load in zip(names, loads, strict=True)}
        row = columns.of(store, held)
        fn.line(f"PREFETCH_TO_WRITE({columns.address(row)} + {AHEAD});")
        columns.store(row)
