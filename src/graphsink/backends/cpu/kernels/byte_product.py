"""Matrix products and convolutions of bytes, summed exactly in int32.

The sums start at what the zero point takes off them, which follows from each column's total.
"""

from dataclasses import dataclass

import numpy as np

from graphsink.backends.cpu.codegen.expressions import scalar
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.codes import Words
from graphsink.backends.cpu.kernels.microkernel import CACHE_LINE
from graphsink.backends.cpu.kernels.panels import Run, Walk, merge_depth, tallest_tile
from graphsink.backends.cpu.plans.formats import DOT, PAIRS, SIGNED_DOT, ProductFormat, byte_format
from graphsink.backends.cpu.plans.tiles import Tile, byte_plans
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.weights import STRIP, WordPacking
from graphsink.ir import Array, Dim, Symbol, dims
from graphsink.ir.dtypes import INT32, UINT8
from graphsink.schedule.kernels import ByteProduct, Weights
from graphsink.schedule.scalars import Buffer, Guard, Literal, Variable

LARGEST_SAFE_PAIR = 32767 // 255  # the sum of two weights of one sign


def emit_byte_product(fn: Function, kernel: ByteProduct) -> Tiling:
    kernel, format = merge_depth(kernel), byte_format(fn.target, fn.uses)
    rows, columns, tallest = kernel.row.extent, kernel.column.extent, tallest_tile(kernel)
    depth = [variable.extent for variable in kernel.depth]
    plans = byte_plans(rows, columns, dims.product(depth), fn.target, format, tallest)
    problem = f"{format.instruction} {rows} by {columns} over {depth}, at most {tallest} rows"
    fn.name("depth", *kernel.depth)
    return _Emitter(fn, kernel, format, Walk(fn, kernel, fn.choose(problem, plans))).emit()


def saturating_steps(weights: Array, panel_columns: int) -> Array:
    """For [groups, depth, columns]: where in [groups, panel, step] a pair of terms can saturate."""
    pairs = weights[:, ::2].astype(np.int16) + weights[:, 1::2]  # opposite signs never reach it
    beyond = np.abs(pairs, out=pairs) > LARGEST_SAFE_PAIR
    starts = np.arange(0, weights.shape[-1], panel_columns)
    by_panel = np.logical_or.reduceat(beyond[:, ::2] | beyond[:, 1::2], starts, axis=-1)
    return by_panel.swapaxes(1, 2)


@dataclass
class _Emitter:
    fn: Function
    kernel: ByteProduct
    format: ProductFormat
    walk: Walk

    def __post_init__(self) -> None:
        fn, weights = self.fn, self.kernel.b
        assert isinstance(weights, Weights)
        self.group, self.words = weights.group, Words.of(fn, weights.array, WordPacking(8))
        matrices = weights.array.reshape(len(weights.array), -1, weights.array.shape[-1])
        totals = np.pad(matrices.sum(1, INT32), [(0, 0), (0, -matrices.shape[-1] % STRIP)])
        self.totals, self.totals_step = Buffer(INT32, totals.size, totals), totals.shape[1]
        self.flags: Buffer | None = None
        if self.format.instruction == PAIRS:
            flags = saturating_steps(matrices, self.walk.plan.tile.width * fn.lanes)
            self.flags = Buffer(UINT8, flags.size, flags.astype(UINT8)) if flags.any() else None

    def emit(self) -> Tiling:
        fn, kernel = self.fn, self.kernel
        zero = scalar(fn, kernel.zero)
        padding = kernel.depth[-1].extent if isinstance(kernel.a, Guard) else 0
        if padding != 0:
            fn.line("u8 *zeros = (u8 *)scratch;")
            fn.line(f"for (i64 i = 0; i < {fn.dim(padding)}; i++) zeros[i] = {zero};")
        for run in self.walk.runs():
            self.words.point_at(run.panel, self.group)
            self._find_starts(run, zero)
            step_bytes = run.panel.width * fn.lanes * 4
            prefetches = self.walk.aim_prefetch(run, "stored", self.words.steps, step_bytes)
            for top, tile in self.walk.tiles(run):
                self._multiply(run, top, tile, prefetches)
                self.walk.store(run, top, tile)
        return self.walk.tiling(padding, self.format.depth_group)

    def _find_starts(self, run: Run, zero: str) -> None:
        fn, point = self.fn, self.kernel.zero
        shift = 128 * (self.format.instruction == SIGNED_DOT)  # which that takes off each code
        fn.line(f"vi starts[{run.panel.width}] = {{0}};")
        if not (isinstance(point, Literal) and point.number == shift):
            with fn.loop(v := Variable(run.panel.width, "tile_vector"), pragma="UNROLL"):
                offset = self.group * self.totals_step + (run.panel.first + v) * fn.lanes
                totals = f"vi_load_words({fn.address(self.totals, offset)})"
                fn.line(f"starts[{fn.dim(v)}] = {totals} * ({shift} - {zero});")

    def _multiply(self, run: Run, top: Symbol, tile: Tile, prefetches: int) -> None:
        fn, kernel = self.fn, self.kernel
        *outer, k = kernel.depth
        fn.line(f"vi acc[{tile.height}][{tile.width}];")
        with microkernel.each_accumulator(fn, tile) as (r, v):
            fn.line(f"acc[{fn.dim(r)}][{fn.dim(v)}] = starts[{fn.dim(v)}];")
        fn.line("const u8 *b = stored;")
        if self.flags:
            number = self.group * self.walk.panels + run.panel.first // self.walk.plan.tile.width
            fn.line(f"const u8 *saturates = {fn.address(self.flags, number * self.words.steps)};")
        with fn.loops(tuple(outer), pragma="ROLLED"):
            microkernel.point_at_rows(fn, tile, kernel.a, kernel.row, top, k, 0)
            for step in microkernel.each_step(fn, k.extent // 4, prefetches):
                if self.flags:
                    with fn.block("if (UNLIKELY(*saturates++))"):
                        self._step(run, tile, step, DOT)
                with fn.block("else" if self.flags else ""):
                    self._step(run, tile, step, self.format.instruction)
                fn.line(f"b += {CACHE_LINE};")

    def _step(self, run: Run, tile: Tile, step: Dim, instruction: str) -> None:
        fn, flip = self.fn, " ^ (i32)0x80808080" * (instruction == SIGNED_DOT)
        with fn.loop(r := Variable(tile.height, "tile_row"), pragma="UNROLL"):
            word = f"vi_repeat_word(a[{fn.dim(r)}] + {fn.dim(step * 4)})"
            left = fn.let("vi", word + flip, "left")
            with fn.loop(v := Variable(tile.width, "tile_vector"), pragma="UNROLL"):
                total = f"acc[{fn.dim(r)}][{fn.dim(v)}]"
                right = self.words.vector("b", run.panel, v)
                fn.line(f"{total} = {instruction}({left}, {right}, {total});")
