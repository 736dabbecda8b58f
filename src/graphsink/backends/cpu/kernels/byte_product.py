"""Matrix products and convolutions of bytes, summed exactly in int32.

The sums start at what the zero point takes off them, which follows from each column's total.

Without VNNI, a few vectors of weights could make x86's instruction saturate. A second loop visits
just those. If they are rare, it corrects what the first loop got wrong. If not, the first loop
takes only their even bytes, and the second the odd ones. If most vectors are such, all bytes are
widened to 16 bits instead.
"""

from dataclasses import dataclass, replace

import numpy as np

from graphsink.backends.cpu.codegen.expressions import scalar
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.codes import Words
from graphsink.backends.cpu.kernels.microkernel import CACHE_LINE
from graphsink.backends.cpu.kernels.panels import Run, Walk, merge_depth
from graphsink.backends.cpu.plans.formats import DOT, PAIRS, SIGNED_DOT, ProductFormat, byte_format
from graphsink.backends.cpu.plans.saturation import Saturation
from graphsink.backends.cpu.plans.tiles import Tile
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.weights import STRIP, WordPacking
from graphsink.ir import Dim, Symbol, dims
from graphsink.ir.dtypes import INT32
from graphsink.schedule.kernels import ByteProduct, Weights
from graphsink.schedule.scalars import Buffer, Guard, Literal, Variable

SPLIT_FROM, WIDENED_FROM = 0.01, 0.35  # shares of such vectors


def emit_byte_product(fn: Function, kernel: ByteProduct) -> Tiling:
    kernel, format = merge_depth(kernel), byte_format(fn.target, fn.uses)
    return _Emitter(fn, kernel, format, Walk.over_words(fn, kernel, format)).emit()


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
        self.saturation, self.splits = None, False
        if self.format.instruction == PAIRS:
            found = Saturation.of(matrices, fn.lanes, dims.fixed(self.kernel.depth[-1].extent) // 4)
            if (share := found.flags.mean()) >= WIDENED_FROM:
                self.format = replace(self.format, instruction=DOT)
            elif share:
                self.saturation, self.splits = found, share >= SPLIT_FROM
            self.flags, self.starts, self.steps = (Buffer(x.dtype, x.size, x) for x in found)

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
        with fn.loops(tuple(outer), pragma="ROLLED"):
            microkernel.point_at_rows(fn, tile, kernel.a, kernel.row, top, k, 0)
            for step in microkernel.each_step(fn, k.extent // 4, prefetches):
                self._step(run, tile, step)
                fn.line(f"b += {CACHE_LINE};")
            if self.saturation:
                self._make_exact(run, tile)

    def _step(self, run: Run, tile: Tile, step: Dim) -> None:
        fn = self.fn
        fn.line(f"vi rights[{tile.width}];")
        with fn.loop(v := Variable(tile.width, "tile_vector"), pragma="UNROLL"):
            right = self.words.vector("b", run.panel, v)
            if self.splits:
                flag = self._run_number(run, v) * (self.kernel.depth[-1].extent // 4) + step
                right = f"vi_even_bytes_if({right}, *({fn.address(self.flags, flag)}))"
            fn.line(f"rights[{fn.dim(v)}] = {right};")
        with fn.loop(r := Variable(tile.height, "tile_row"), pragma="UNROLL"):
            left = fn.let("vi", self._left(r, step), "left")
            with fn.loop(v, pragma="UNROLL"):
                total = f"acc[{fn.dim(r)}][{fn.dim(v)}]"
                fn.line(self.format.adding(left, f"rights[{fn.dim(v)}]", total))

    def _left(self, r: Symbol, step: Dim) -> str:
        word = f"vi_repeat_word(a[{self.fn.dim(r)}] + {self.fn.dim(step * 4)})"
        return self.format.left_operand(word)

    def _run_number(self, run: Run, v: Dim) -> Dim:
        """Of the current run of the depth, among those of all vectors of columns."""
        assert self.saturation
        outer = self.kernel.depth[:-1]
        extents = (*self.saturation.flags.shape[:2], *(variable.extent for variable in outer))
        return dims.flatten((self.group, run.panel.first + v, *outer), extents)

    def _make_exact(self, run: Run, tile: Tile) -> None:
        """Follows a run of the depth, which `b` has just passed."""
        fn, length = self.fn, self.kernel.depth[-1].extent // 4
        with fn.loop(v := Variable(tile.width, "tile_vector"), pragma="UNROLL"):
            starts = fn.address(self.starts, self._run_number(run, v))
            first, end = fn.index("first", f"({starts})[0]"), fn.index("stop", f"({starts})[1]")
            with fn.loop(entry := Variable(end, "entry"), first, end, pragma="ROLLED"):
                step = fn.index("step", f"*({fn.address(self.steps, entry)})", length)
                right = fn.let("vi", self.words.vector("b", run.panel, v, step - length), "right")
                finish = "vi_dot_odd_bytes" if self.splits else "vi_undo_saturation"
                with fn.loop(r := Variable(tile.height, "tile_row"), pragma="UNROLL"):
                    total = f"acc[{fn.dim(r)}][{fn.dim(v)}]"
                    fn.line(f"{total} = {finish}({self._left(r, step)}, {right}, {total});")
