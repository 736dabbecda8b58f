"""Depthwise convolution of bytes, in the strips of depthwise.py. Both ways give the exact sums.

With a dot instruction, a lane's word holds one channel of up to four rows of the window. Without
one, float32 holds these whole numbers, and takes a single instruction for each term.
"""

from dataclasses import dataclass, replace

import numpy as np

from graphsink.backends.cpu.codegen.expressions import Lanes, scalar
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.kernels.depthwise import (
    MOST_UNROLLED_TAPS,
    Strip,
    emit_depthwise,
    emit_strips,
)
from graphsink.backends.cpu.plans.formats import (
    DOT_FEATURES,
    SIGNED_DOT,
    ProductFormat,
    byte_format,
)
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.weights import STRIP
from graphsink.ir import Array, Dim, Symbol, dims
from graphsink.ir.dtypes import FLOAT32, INT8, INT32
from graphsink.ops.elementwise import Cast, Elementwise
from graphsink.schedule.kernels import ByteDepthwise
from graphsink.schedule.scalars import (
    Apply,
    Buffer,
    Guard,
    Literal,
    Load,
    Result,
    Scalar,
    transform,
)


def emit_byte_depthwise(fn: Function, kernel: ByteDepthwise) -> Tiling:
    assert isinstance(kernel.weight, Load) and kernel.weight.buffer.array is not None
    weights = kernel.weight.buffer.array
    if _suits_dots(kernel, weights) and fn.target.features & DOT_FEATURES:
        dots = _Dots(fn, kernel, byte_format(fn.target, fn.uses), _as_words(weights))
        return emit_strips(fn, kernel, dots.strip)
    copy = Buffer(FLOAT32, weights.size, weights.astype(FLOAT32))
    weight = Load(FLOAT32, copy, kernel.weight.offset)
    floats = kernel.map(lambda part: transform(part, _on_float_sums))
    return emit_depthwise(fn, replace(floats, x=_centred(kernel.x, kernel.zero), weight=weight))


def _as_float(x: Scalar) -> Scalar:
    return Apply(FLOAT32, Cast(FLOAT32), (x,), "")


def _is_zero(x: Scalar) -> bool:
    return isinstance(x, Literal) and bool(x.number == 0)


def _centred(x: Scalar, zero: Scalar) -> Scalar:
    if isinstance(x, Guard):
        return replace(x, dtype=FLOAT32, inside=_centred(x.inside, zero))
    difference = Apply(FLOAT32, Elementwise("sub"), (_as_float(x), _as_float(zero)), "")
    return _as_float(x) if _is_zero(zero) else difference


def _on_float_sums(part: Scalar) -> Scalar:
    """The kernel's result is a float, which need not become an integer only to be cast back."""
    match part:
        case Result():
            return Apply(INT32, Cast(INT32), (replace(part, dtype=FLOAT32),), "")
        case Apply(op=Cast(), operands=(Apply(op=Cast(), operands=(Result() as sums,)),)):
            return sums if part.dtype == FLOAT32 else part
    return part


def _suits_dots(kernel: ByteDepthwise, weights: Array) -> bool:
    """The weights must be bytes, and the pixels of every row equally far apart."""
    load = kernel.x.inside if isinstance(kernel.x, Guard) else kernel.x
    assert isinstance(load, Load)
    steps = [dims.slope(load.offset, variable) for variable in (kernel.column, kernel.taps[-1])]
    even = all(isinstance(step, int) for step in steps)
    small = dims.at_most(kernel.taps[-1].extent, MOST_UNROLLED_TAPS)
    return even and small and np.array_equal(weights.astype(INT8), weights)


def _as_words(weights: Array) -> Buffer:
    """Turns [*rows, taps, 1, channels] into [rows / 4][tap][channel][4 rows]."""
    rows = weights.astype(INT8).reshape(-1, weights.shape[-3], weights.shape[-1])
    rows = np.pad(rows, [(0, -len(rows) % 4), (0, 0), (0, -rows.shape[-1] % STRIP)])
    words = np.moveaxis(rows.reshape(-1, 4, *rows.shape[1:]), 1, -1)
    return Buffer(INT8, words.size, words)


@dataclass
class _Dots:
    fn: Function
    kernel: ByteDepthwise
    format: ProductFormat
    weights: Buffer

    def strip(self, strip: Strip) -> None:
        fn, outer = self.fn, self.kernel.taps[:-1]
        rows = np.ndindex(*(dims.fixed(tap.extent) for tap in outer))
        places = [dict[Symbol, Dim](zip(outer, row, strict=True)) for row in rows]
        lanes = Lanes.along(fn, self.kernel.channel)
        for block in lanes.each_block():
            fn.line(f"vi acc[{strip.length}][1] = {{0}};")
            for first in range(0, len(places), 4):
                self._add_rows(strip, block, first // 4, places[first : first + 4])
            strip.store(block)

    def _add_rows(
        self, strip: Strip, lanes: Lanes, group: int, places: list[dict[Symbol, Dim]]
    ) -> None:
        """A row of padding gets weights of 0, and reads another row in its place."""
        fn, kernel, last = self.fn, self.kernel, self.kernel.taps[-1]
        start = {kernel.channel: lanes.block * fn.lanes, kernel.column: strip.left, last: 0}
        offsets = [dims.substitute(strip.load.offset, {**start, **place}) for place in places]
        addresses = [fn.address(strip.load.buffer, offset) for offset in offsets]
        tests = [fn.holds(tuple(dims.substitute(m, p) for m in strip.upright)) for p in places]
        with fn.block(f"if ({' || '.join(f'({test})' for test in tests)})"):
            spare = "".join(f"{t} ? {a} : " for t, a in zip(tests[:-1], addresses, strict=False))
            fn.line(f"const u8 *spare = {spare}{addresses[-1]};")
            rows = (f"{t} ? {a} : spare" for t, a in zip(tests, addresses, strict=True))
            fn.line(f"const u8 *rows[] = {{{', '.join(rows)}}};")
            kept = " | ".join(f"({t} ? 255u << {8 * i} : 0)" for i, t in enumerate(tests))
            taps = range(dims.fixed(last.extent))
            weights = [self._weights(lanes, group, tap, kept) for tap in taps]
            padding = self._take_off_zero(strip, weights)
            for place, uses in strip.readers(taps):
                moved = dims.substitute(strip.load.offset, {**start, **places[0], **place})
                arguments = f"rows, {len(places)}, {fn.dim(moved - offsets[0])}, {lanes.count}"
                inside = fn.holds(tuple(dims.substitute(edge, place) for edge in strip.edges))
                codes = self.format.left_operand(f"vi_interleave({arguments})")
                word = fn.let("vi", f"{inside} ? {codes} : {padding}", "word")
                for pixel, tap in uses:
                    fn.line(self.format.adding(word, weights[tap], f"acc[{pixel}][0]"))

    def _take_off_zero(self, strip: Strip, weights: list[str]) -> str:
        """Takes from each sum what a window of padding would give. Gives a word of that padding."""
        fn, zero = self.fn, self.kernel.zero
        word = self.format.left_operand(f"(vi)(i32)(0x01010101u * {scalar(fn, zero)})")
        padding = fn.let("vi", word, "padding")
        if self.format.instruction == SIGNED_DOT or not _is_zero(zero):
            fn.line("vi of_padding = 0;")
            for weight in weights:
                fn.line(self.format.adding(padding, weight, "of_padding"))
            fn.line(f"UNROLL for (int r = 0; r < {strip.length}; r++) acc[r][0] -= of_padding;")
        return padding

    def _weights(self, lanes: Lanes, group: int, tap: int, kept: str) -> str:
        assert self.weights.array is not None
        place = dims.flatten((group, tap, lanes.block * self.fn.lanes, 0), self.weights.array.shape)
        words = f"vi_load_words({self.fn.address(self.weights, place)})"
        return self.fn.let("vi", f"{words} & (i32)({kept})", "weights")
