"""Depthwise convolution. Lanes run along the channels; a tile is a strip of neighbouring pixels.

The taps along the strip are unrolled, so that a pixel that several of them read is loaded once.
"""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from graphsink.backends.cpu.codegen.expressions import Lanes
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.codegen.sums import TileSums, is_deep
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.microkernel import Panel
from graphsink.backends.cpu.plans.tiles import Tile
from graphsink.backends.host.emitted import Tiling
from graphsink.ir import Dim, Shape, dims
from graphsink.ir.dtypes import FLOAT32, INT32
from graphsink.ops.elementwise import Cast, Elementwise
from graphsink.schedule.elements import ZERO
from graphsink.schedule.kernels import ByteDepthwise, Depthwise
from graphsink.schedule.scalars import (
    Apply,
    Buffer,
    Guard,
    Literal,
    Load,
    Result,
    Scalar,
    Store,
    Variable,
    substitute,
    transform,
)

MOST_UNROLLED_TAPS = 11


def emit_byte_depthwise(fn: Function, kernel: ByteDepthwise) -> Tiling:
    """Float32 sums these whole numbers exactly, with one instruction for each term on any CPU."""

    def as_float(x: Scalar) -> Scalar:
        return Apply(FLOAT32, Cast(FLOAT32), (x,), "")

    def centred(part: Scalar) -> Scalar:
        if isinstance(part, Guard):
            return replace(part, dtype=FLOAT32, inside=centred(part.inside))
        if isinstance(kernel.zero, Literal) and kernel.zero.number == 0:
            return as_float(part)
        return Apply(FLOAT32, Elementwise("sub"), (as_float(part), as_float(kernel.zero)), "")

    def from_floats(part: Scalar) -> Scalar:
        match part:
            case Result():
                return Apply(INT32, Cast(INT32), (replace(part, dtype=FLOAT32),), "")
            case Apply(op=Cast(), operands=(Apply(operands=(Result() as sums,)),)):
                return sums if part.dtype == FLOAT32 and part.operands[0].dtype == INT32 else part
        return part

    load = kernel.weight
    assert isinstance(load, Load) and load.buffer.array is not None
    floats = Buffer(FLOAT32, load.buffer.size, load.buffer.array.astype(FLOAT32))
    store = transform(kernel.store, from_floats)
    assert isinstance(store, Store)
    weight = Load(FLOAT32, floats, load.offset)
    return emit_depthwise(fn, replace(kernel, store=store, x=centred(kernel.x), weight=weight))


def emit_depthwise(fn: Function, kernel: Depthwise) -> Tiling:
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
                _strip(fn, kernel, left, length, [])
                fn.line("continue;")
        if clear:
            _strip(fn, kernel, left, length, [*sideways, columns - 1 - kernel.column])
    taps = dims.product(variable.extent for variable in kernel.taps)
    work = tile.extent * length * (taps + 4) * dims.ceil_div(kernel.channel.extent, fn.lanes)
    flops = 2 * dims.product(v.extent for v in (*kernel.rows, kernel.column, kernel.channel)) * taps
    return Tiling("AiCore", tile.extent, work, strip.extent, flops=flops)


def _is_finite(weight: Scalar) -> bool:
    array = weight.buffer.array if isinstance(weight, Load) else None
    return array is not None and bool(np.isfinite(array).all())


def _strip(fn: Function, kernel: Depthwise, left: Dim, length: int, edges: list[Dim]) -> None:
    """`edges` are the margins along the strip that may fail; the last is that of the output."""
    x = kernel.x
    load = x.inside if isinstance(x, Guard) else x
    margins = x.margins if isinstance(x, Guard) else ()
    upright = tuple(margin for margin in margins if kernel.column not in dims.symbols(margin))
    *outer, last = kernel.taps
    window = [variable.extent for variable in kernel.taps]
    taps = dims.product(window)
    looped = last.extent == 1 or is_deep(taps) or not dims.at_most(last.extent, MOST_UNROLLED_TAPS)
    offsets: list[Dim] = [last] if looped else list(range(dims.fixed(last.extent)))
    readers: dict[Shape, list[tuple[int, int]]] = defaultdict(list)
    read = next(part for part in load.walk() if isinstance(part, Load))
    for pixel in range(length):
        for tap, offset in enumerate(offsets):
            place = {kernel.column: left + pixel, last: offset}
            same = tuple(dims.substitute(dim, place) for dim in (read.offset, *edges[:-1]))
            readers[same].append((pixel, tap))
    guards = tuple(edges)
    if not _is_finite(kernel.weight):  # then a padded row cannot be skipped: 0 * inf is NaN
        guards, upright = guards + upright, ()
    source = Guard(x.dtype, guards, load, ZERO) if guards else load
    tile, lanes = Tile(length, 1), Lanes.along(fn, kernel.channel)
    for block in lanes.each_block():
        sums = TileSums.start(fn, tile, taps)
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
            for uses in readers.values():
                pixel, tap = uses[0]  # the leftmost, so the last to pass the end of the output
                place = {kernel.column: left + pixel, last: offsets[tap]}
                value = block.vector(lanes.of(substitute(source, place)))
                for pixel, tap in uses:
                    fn.line(f"acc[{pixel}][0] = vf_fma({value}, {weights[tap]}, acc[{pixel}][0]);")
        sums.finish()
        store = lanes.of(kernel.store)
        panel = Panel(fn.index("vector", lanes.block), 1, ragged=False)
        for _, result in microkernel.each_result(
            fn, tile, panel, block, kernel.column, left, store
        ):
            with fn.block(f"if ({fn.holds(tuple(edges[-1:]))})"):
                result.store(store)
