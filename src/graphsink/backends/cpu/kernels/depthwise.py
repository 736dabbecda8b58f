"""Depthwise convolution. Lanes run along the channels; a tile is a strip of neighbouring pixels.

The taps along the strip are unrolled, so that a pixel that several of them read is loaded once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from graphsink.backends.cpu.codegen.expressions import Lanes
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.codegen.sums import TileSums, is_deep
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.microkernel import Panel
from graphsink.backends.cpu.plans.tiles import Tile
from graphsink.backends.host.emitted import Tiling
from graphsink.ir import Dim, Shape, Symbol, dims
from graphsink.schedule.elements import ZERO
from graphsink.schedule.kernels import Depthwise
from graphsink.schedule.scalars import Guard, Load, Scalar, Variable, substitute

MOST_UNROLLED_TAPS = 11


@dataclass(frozen=True)
class Strip:
    """`length` pixels from column `left` on."""

    fn: Function
    kernel: Depthwise
    left: Dim
    length: int
    edges: Shape  # the margins along the strip that may fail; the last is that of the output

    @property
    def load(self) -> Load:
        return next(part for part in self.kernel.x.walk() if isinstance(part, Load))

    @property
    def upright(self) -> Shape:
        """The margins that decide whether a whole row of the window is padding."""
        margins = self.kernel.x.margins if isinstance(self.kernel.x, Guard) else ()
        return tuple(x for x in margins if self.kernel.column not in dims.symbols(x))

    def readers(
        self, taps: Sequence[Dim]
    ) -> Iterator[tuple[dict[Symbol, Dim], list[tuple[int, int]]]]:
        """Each place in a row of the input, with the pixels and the taps that read it."""

        def place(pixel: int, tap: int) -> dict[Symbol, Dim]:
            return {self.kernel.column: self.left + pixel, self.kernel.taps[-1]: taps[tap]}

        readers: dict[Shape, list[tuple[int, int]]] = defaultdict(list)
        for pixel, tap in np.ndindex(self.length, len(taps)):
            parts = self.load.offset, *self.edges[:-1]
            readers[tuple(dims.substitute(x, place(pixel, tap)) for x in parts)].append(
                (pixel, tap)
            )
        # The first is the leftmost, so the last to pass the end of the output.
        return ((place(*uses[0]), uses) for uses in readers.values())

    def store(self, lanes: Lanes) -> None:
        fn, store, tile = self.fn, lanes.of(self.kernel.store), Tile(self.length, 1)
        panel = Panel(fn.index("vector", lanes.block), 1, ragged=False)
        pixels = self.kernel.column, self.left
        for _, result in microkernel.each_result(fn, tile, panel, lanes, *pixels, store):
            with fn.block(f"if ({fn.holds(self.edges[-1:])})"):
                result.store(store)


def emit_depthwise(fn: Function, kernel: Depthwise) -> Tiling:
    return emit_strips(fn, kernel, _sum_floats)


def emit_strips(fn: Function, kernel: Depthwise, compute: Callable[[Strip], None]) -> Tiling:
    columns, longest = kernel.column.extent, fn.target.registers // 4
    length = longest
    if isinstance(columns, int):
        length = -(-columns // -(-columns // longest))
    strip = Variable(dims.ceil_div(columns, length), "strip")
    tile = Variable(dims.product(variable.extent for variable in (*kernel.rows, strip)), "tile")
    margins = kernel.x.margins if isinstance(kernel.x, Guard) else ()
    sideways = [margin for margin in margins if kernel.column in dims.symbols(margin)]
    with fn.loop(tile, fn.begin, fn.end):
        fn.declare_all((*kernel.rows, strip), tile)
        left = strip * length if strip.extent != 1 else 0
        corners = [
            {kernel.column: left + x, kernel.taps[-1]: tap}
            for x, tap in ((0, 0), (length - 1, kernel.taps[-1].high))
        ]
        clear = [dims.substitute(margin, corner) for margin in sideways for corner in corners]
        clear = [m for m in (*clear, columns - left - length) if not dims.at_most(0, m)]
        if not any(dims.at_most(margin, -1) for margin in clear):
            with fn.block(f"if ({fn.holds(tuple(clear))})"):
                compute(Strip(fn, kernel, left, length, ()))
                fn.line("continue;")
        if clear:
            compute(Strip(fn, kernel, left, length, (*sideways, columns - 1 - kernel.column)))
    taps = dims.product(variable.extent for variable in kernel.taps)
    work = tile.extent * length * (taps + 4) * dims.ceil_div(kernel.channel.extent, fn.lanes)
    flops = 2 * dims.product(v.extent for v in (*kernel.rows, kernel.column, kernel.channel)) * taps
    return Tiling("AiCore", tile.extent, work, strip.extent, flops=flops)


def _is_finite(weight: Scalar) -> bool:
    array = weight.buffer.array if isinstance(weight, Load) else None
    return array is not None and bool(np.isfinite(array).all())


def _sum_floats(strip: Strip) -> None:
    fn, kernel, guards, upright = strip.fn, strip.kernel, strip.edges, strip.upright
    *outer, last = kernel.taps
    window = [variable.extent for variable in kernel.taps]
    taps = dims.product(window)
    looped = last.extent == 1 or is_deep(taps) or not dims.at_most(last.extent, MOST_UNROLLED_TAPS)
    offsets: list[Dim] = [last] if looped else list(range(dims.fixed(last.extent)))
    if not _is_finite(kernel.weight):  # then a padded row cannot be skipped: 0 * inf is NaN
        guards, upright = guards + upright, ()
    source = kernel.x.inside if isinstance(kernel.x, Guard) else kernel.x
    source = Guard(source.dtype, guards, source, ZERO) if guards else source
    lanes = Lanes.along(fn, kernel.channel)
    for block in lanes.each_block():
        sums = TileSums.start(fn, Tile(strip.length, 1), taps)
        with fn.loops(tuple(outer)), ExitStack() as inner:
            if looped:
                blocks = sums.blocks(dims.flatten((*outer, 0), window), last.extent)
                first, count = inner.enter_context(blocks)
                inner.enter_context(fn.loop(last, first, first + count))
            if upright:
                fn.line(f"if (!({fn.holds(upright)})) continue;")
            weights = [
                block.vector(lanes.of(substitute(kernel.weight, {last: o}))) for o in offsets
            ]
            for place, uses in strip.readers(offsets):
                value = block.vector(lanes.of(substitute(source, place)))
                for pixel, tap in uses:
                    fn.line(f"acc[{pixel}][0] = vf_fma({value}, {weights[tap]}, acc[{pixel}][0]);")
        sums.finish()
        strip.store(block)
