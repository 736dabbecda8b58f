"""The kernels that visit a row from start to end: running totals, sorts, suppression, scatters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from graphsink.backends.cpu.codegen.expressions import Lanes, assign, scalar
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.writer import c_literal, c_type
from graphsink.ir import Dim, dims, dtypes
from graphsink.ops.reductions import identity_of, total_type
from graphsink.schedule.kernels import Accumulate, Sort, Suppress, Update
from graphsink.schedule.scalars import Scalar, Variable, cost

STRIP = 1024  # columns whose running totals advance together
BLOCK = 64  # positions that are tested together: the bits of a word
SLACK = 16  # candidates beyond twice the number wanted, so that few are not pruned too often
RADIX_FROM = 256  # fewer items do not pay for the tables of a radix sort
BOX_BYTES = 5 * dtypes.FLOAT32.itemsize  # its sides and its area


def emit_accumulate(fn: Function, kernel: Accumulate) -> Tiling:
    dtype = total_type(kernel.store.dtype)
    start = (
        -0.0 if (kernel.combine, dtype.kind) == ("add", "f") else identity_of(kernel.combine, dtype)
    )
    type_, column = c_type(dtype), kernel.column or Variable(1)
    strip = Variable(dims.ceil_div(column.extent, STRIP), "strip")
    tile = Variable(kernel.row.extent * strip.extent, "tile")
    with fn.loop(tile, fn.begin, fn.end):
        fn.declare_all((kernel.row, strip), tile)
        lane = Variable(dims.minimum(column.extent - strip * STRIP, STRIP), "lane")
        fn.line(f"{type_} totals[{min(dims.bounds(column.extent)[1], STRIP)}];")
        with fn.loop(lane):
            fn.line(f"totals[{fn.dim(lane)}] = {c_literal(np.array(start, dtype))};")
        with fn.loop(kernel.position), fn.loop(lane):
            fn.declare(column, strip * STRIP + lane)
            total, value = f"totals[{fn.dim(lane)}]", scalar(fn, kernel.store.value)
            fn.line(f"{total} = {type_}_{kernel.combine}({total}, {value});")
            assign(fn, kernel.store, f"({c_type(kernel.store.dtype)}){total}")
    work = kernel.row.extent * kernel.position.extent * column.extent * (1 if kernel.column else 4)
    return Tiling("AiCpu", tile.extent, work)


@contextmanager
def _blocks(fn: Function, position: Variable) -> Iterator[Variable]:
    with fn.loop(
        block := Variable(dims.ceil_div(position.extent, BLOCK), "block"), pragma="ROLLED"
    ):
        yield block


@contextmanager
def _where(
    fn: Function, position: Variable, block: Variable, test: Callable[[], str]
) -> Iterator[None]:
    """Loops over the positions in `block` at which `test` holds. All are tested first, at once."""
    fn.line(f"u8 flags[{BLOCK}] = {{0}};")
    lane = Variable(dims.minimum(position.extent - block * BLOCK, BLOCK), "lane")
    with fn.loop(lane, pragma="BY_VECTORS"):
        fn.declare(position, block * BLOCK + lane)
        fn.line(f"flags[{fn.dim(lane)}] = {test()};")
    with fn.block("for (u64 bits = bits_of_flags(flags); bits; bits &= bits - 1)"):
        fn.declare(position, f"{fn.dim(block * BLOCK)} + __builtin_ctzll(bits)")
        yield


@dataclass(frozen=True)
class _Items:
    """Writes the C for the items of sweeps.h, which sort in ascending order."""

    fn: Function
    value: Scalar
    position: Variable
    descending: bool

    @property
    def key_bits(self) -> int:
        return max(32, 8 * self.value.dtype.itemsize)

    @property
    def half(self) -> int:
        return self.key_bits if dims.at_most(self.position.extent, 2**32) else 64

    @property
    def type(self) -> str:
        return f"u{2 * self.half}"

    def bytes(self, count: Dim) -> Dim:
        return count * (2 * self.half // 8)

    def key(self) -> str:
        function = f"key_of_{self.value.dtype.kind}{self.key_bits}"
        return f"{'~' * self.descending}{function}({scalar(self.fn, self.value)})"

    def item(self) -> str:
        return f"({self.type}){self.key()} << {self.half} | {self.fn.dim(self.position)}"

    def declare_position(self, item: str) -> None:
        self.fn.declare(self.position, f"(u{self.half}){item}")


def emit_sort(fn: Function, kernel: Sort) -> Tiling:
    """Holds only the items that may be among the first, and prunes them when they have doubled."""
    if kernel.key.dtype == dtypes.BOOL:
        return _emit_partition(fn, kernel)
    items = _Items(fn, kernel.key, kernel.position, kernel.descending)
    length, count = kernel.position.extent, kernel.place.extent
    wanted, room, sort = fn.dim(count), 2 * count + SLACK, f"partial_sort_{items.type}"
    with fn.loop(kernel.row, fn.begin, fn.end):
        fn.line(f"{items.type} *items = (void *)scratch;")
        held, pruned = fn.let("i64", "0", "held"), fn.let("u8", "0", "pruned")
        bar = fn.let(f"u{items.key_bits}", "0", "threshold")
        with _blocks(fn, kernel.position) as block:
            with fn.block(f"if ({held} >= {fn.dim(room)})"):
                fn.line(f"{sort}(items, {held}, {wanted} - 1, {wanted});")
                fn.line(f"{held} = {wanted}, {pruned} = 1;")
                fn.line(f"{bar} = items[{wanted} - 1] >> {items.half};")
            with _where(fn, kernel.position, block, lambda: f"!{pruned} | ({items.key()} < {bar})"):
                fn.line(f"items[{held}++] = {items.item()};")
        with fn.block(f"if ({pruned} || {held} < {RADIX_FROM})"):
            fn.line(f"{sort}(items, {held}, 0, {wanted});")
        with fn.block("else"):
            fn.line(f"items = radix_sort_{items.type}(items, items + {held}, {held});")
        with fn.loop(kernel.place):
            items.declare_position(f"items[{fn.dim(kernel.place)}]")
            scalar(fn, kernel.store)
    rows = dims.minimum(count, 1) * kernel.row.extent
    scratch = items.bytes(2 * dims.minimum(length, room + BLOCK))
    return Tiling("AiCpu", rows, rows * (length + 50 * count), scratch_bytes=scratch)


def _emit_partition(fn: Function, kernel: Sort) -> Tiling:
    """Bools sort in one pass for each of their two values."""
    with fn.loop(kernel.row, fn.begin, fn.end):
        fn.declare(kernel.place, 0)
        more = f"{fn.dim(kernel.place)} < {fn.dim(kernel.place.extent)}"
        with fn.loop(turn := Variable(2, "turn"), pragma="ROLLED"):

            def test() -> str:
                return f"({scalar(fn, kernel.key)} != 0) == ({fn.dim(turn)} ^ {+kernel.descending})"

            with _blocks(fn, kernel.position) as block:
                fn.line(f"if (!({more})) break;")
                with _where(fn, kernel.position, block, test), fn.block(f"if ({more})"):
                    scalar(fn, kernel.store)
                    fn.line(f"{fn.dim(kernel.place)}++;")
    return Tiling("AiCpu", kernel.row.extent, kernel.row.extent * kernel.position.extent)


def emit_suppress(fn: Function, kernel: Suppress) -> Tiling:
    """Sorts the candidates in ever longer runs, since often only the best are looked at."""
    items = _Items(fn, kernel.score, kernel.position, descending=True)
    length, count = kernel.position.extent, kernel.place.extent
    groups = dims.ceil_div(count, fn.lanes)
    tile = Variable(kernel.row.extent * kernel.label.extent, "tile")
    with fn.loop(tile, fn.begin, fn.end):
        fn.declare_all((kernel.row, kernel.label), tile)
        fn.line("boxes *kept = (void *)scratch;")
        fn.line(f"{items.type} *items = (void *)(kept + {fn.dim(groups)});")
        held, overlap = fn.let("i64", "0", "held"), scalar(fn, kernel.overlap)
        with (
            _blocks(fn, kernel.position) as block,
            _where(fn, kernel.position, block, lambda: f"{scalar(fn, kernel.eligible)} != 0"),
        ):
            fn.line(f"items[{held}++] = {items.item()};")
        fn.declare(kernel.place, 0)
        place, most = fn.dim(kernel.place), fn.dim(count)
        with fn.block(f"for (i64 next = 0, sorted = 0; next < {held} && {place} < {most}; next++)"):
            with fn.block("if (next == sorted)"):
                fn.line(f"sorted = 4 * sorted + 2 * ({most});")
                fn.line(
                    f"partial_sort_{items.type}(items + next, {held} - next, 0, sorted - next);"
                )
            items.declare_position("items[next]")
            sides = ", ".join(scalar(fn, side) for side in kernel.sides)
            with fn.block(f"if (keep_box(kept, {place}, {sides}, {overlap}))"):
                scalar(fn, kernel.store)
                fn.line(f"{place}++;")
        with fn.block(f"for (; {place} < {most}; {place}++)"):
            assign(fn, kernel.store, "-1")
    scratch = groups * fn.lanes * BOX_BYTES + items.bytes(length)
    return Tiling("AiCpu", tile.extent, tile.extent * (length + 100 * count), scratch_bytes=scratch)


def emit_update(fn: Function, kernel: Update) -> Tiling:
    wide = dims.at_most(fn.lanes, kernel.row.extent)
    if wide and fn.vectors and kernel.store.dtype == dtypes.FLOAT32:
        return _update_vectors(fn, kernel)
    with fn.loop(kernel.position):
        fn.declare(kernel.target, scalar(fn, kernel.place))
        # A launch has at least one tile, so a single column needs no loop.
        with fn.loop(kernel.row, *(() if kernel.row.extent == 1 else (fn.begin, fn.end))):
            scalar(fn, kernel.store)
    return Tiling("AiCpu", kernel.row.extent, kernel.row.extent * kernel.position.extent, grain=64)


def _update_vectors(fn: Function, kernel: Update) -> Tiling:
    lanes = Lanes.along(fn, kernel.row)
    with fn.loop(kernel.position):
        fn.declare(kernel.target, scalar(fn, kernel.place))
        for block in lanes.each_block(fn.begin, fn.end):
            block.store(lanes.of(kernel.store))
    work = lanes.block.extent * kernel.position.extent * cost(kernel.store)
    return Tiling("AiCpu", lanes.block.extent, work, grain=64 // fn.lanes)
