"""Weights that lie in words, as the floats that a product multiplies.

For many rows, a panel is decoded into scratch once. For few, each vector is decoded in registers
as it streams in. Both give the same bits.
"""

from collections.abc import Callable

import numpy as np

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.codegen.sums import TileSums
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.codes import Table, Words
from graphsink.backends.cpu.kernels.microkernel import Panel
from graphsink.backends.cpu.kernels.panels import Run, Walk
from graphsink.backends.cpu.plans.tiles import STREAMED_ROWS, Tile
from graphsink.backends.host.weights import PairPacking, WordPacking
from graphsink.backends.host.writer import c_literal
from graphsink.ir import Dim, Symbol, dims, dtypes
from graphsink.ops.quantized import QuantizedArray
from graphsink.schedule.kernels import Weights
from graphsink.schedule.scalars import Variable


class Decoder:
    def __init__(self, fn: Function, words: Words, per_word: int, group: Dim) -> None:
        self.fn, self.words, self.per_word, self.group = fn, words, per_word, group

    def terms_of(self, words: str, word: Dim, column: Dim) -> Callable[[Dim], str]:
        """Gives the vector for each term in `words`, which are number `word` of their columns."""
        raise NotImplementedError

    def _load(self, panel: Panel, v: Dim, word: Dim) -> Callable[[Dim], str]:
        words = self.fn.let("vi", self.words.vector("stored", panel, v, word), "words")
        return self.terms_of(words, word, (panel.first + v) * self.fn.lanes)

    def decode(self, panel: Panel, first: Dim, terms: Dim, destination: str) -> None:
        """Decodes whole words, from the one that starts with term `first`."""
        fn, word = self.fn, Variable(dims.ceil_div(terms, self.per_word), "word")
        v, term = Variable(panel.width, "tile_vector"), Variable(self.per_word, "term")
        self.words.point_at(panel, self.group)
        with fn.loop(word, pragma="ROLLED"):
            self.words.prefetch(panel, first // self.per_word + word)
            with fn.loop(v, pragma="UNROLL"):
                vector = self._load(panel, v, first // self.per_word + word)
                with fn.loop(term, pragma="UNROLL"):
                    offset = ((word * self.per_word + term) * panel.width + v) * fn.lanes
                    fn.line(f"vf_store({destination} + {fn.dim(offset)}, {vector(term)});")

    def stream(self, walk: Walk, run: Run) -> None:
        """The whole of a run, for a matrix product of float32 rows."""
        fn, kernel, [k] = self.fn, walk.kernel, walk.kernel.depth
        most = Tile(min(STREAMED_ROWS, walk.plan.tile.height), run.panel.width)
        self.words.point_at(run.panel, self.group)
        rows = kernel.row.extent, run.start, run.stop
        for top, height in microkernel.each_height(fn, most, *rows):
            tile = Tile(height, most.width)
            sums = TileSums.start(fn, tile, k.extent)
            step = microkernel.point_at_rows(fn, tile, kernel.a, kernel.row, top, k, 0)
            with sums.blocks(0, k.extent) as (first, count):
                whole, word = (first + count) // self.per_word, Variable(self.words.steps, "word")
                with fn.loop(word, first // self.per_word, whole, pragma="ROLLED"):
                    self._multiply(run.panel, tile, word, self.per_word, step)
                if rest := dims.fixed(k.extent) % self.per_word:
                    with fn.block(f"if ({fn.dim(first + count)} == {k.extent})"):
                        self._multiply(run.panel, tile, fn.index("word", whole), rest, step)
            sums.finish()
            walk.store(run, top, tile)

    def _multiply(self, panel: Panel, tile: Tile, word: Symbol, terms: int, step: Dim) -> None:
        fn, term, r = self.fn, Variable(terms, "term"), Variable(tile.height, "tile_row")
        self.words.prefetch(panel, word)
        vectors = [self._load(panel, v, word) for v in range(tile.width)]
        with fn.loop(term, pragma="UNROLL"):
            for v, vector in enumerate(vectors):
                right = fn.let("vf", vector(term), "right")
                with fn.loop(r, pragma="UNROLL"):
                    left = f"a[{fn.dim(r)}][{fn.dim((word * self.per_word + term) * step)}]"
                    total = f"acc[{fn.dim(r)}][{v}]"
                    fn.line(f"{total} = vf_fma({left}, {right}, {total});")


class _Bfloat16(Decoder):
    def __init__(self, fn: Function, weights: Weights) -> None:
        super().__init__(fn, Words.of(fn, weights.array, PairPacking()), 2, weights.group)

    def terms_of(self, words: str, word: Dim, column: Dim) -> Callable[[Dim], str]:
        return lambda term: f"vf_of_pair({words}, {self.fn.dim(term)})"


class _Quantized(Decoder):
    def __init__(self, fn: Function, weights: QuantizedArray) -> None:
        words = Words.of(fn, weights.codes[None], WordPacking(weights.bits))
        super().__init__(fn, words, 32 // weights.bits, 0)
        self.weights = weights
        self.scale, self.zero = (Table.of(fn, weights, x) for x in (weights.scale, weights.zero))
        self.levels = weights.field_values
        # With 16 lanes a lookup is one instruction, and can take the zero point off too.
        if weights.bits == 4 and fn.lanes == 16 and self.zero.number is not None:
            patterns = np.arange(16, dtype=np.uint8).view(weights.codes.dtype).astype(np.float32)
            self.levels = (patterns if self.levels is None else self.levels) - self.zero.number
            self.zero = Table.of(fn, weights, np.zeros(1))
        if self.levels is not None:
            numbers = ", ".join(c_literal(np.array(value)) for value in self.levels)
            fn.line(f"static const f32 levels[] = {{{numbers}}};")

    def terms_of(self, words: str, word: Dim, column: Dim) -> Callable[[Dim], str]:
        block = word * self.per_word // self.weights.blocks[0]
        scale = self.fn.let("vf", self.scale.at(block, column), "scale")
        zero = self.fn.let("vf", self.zero.at(block, column), "zero")
        return lambda term: f"({self._number(words, term)} - {zero}) * {scale}"

    def _number(self, words: str, term: Dim) -> str:
        weights = self.weights
        arguments = f"{words}, {weights.bits}, {self.fn.dim(term)}"
        if self.levels is not None:
            return f"vf_look_up(levels, vi_code_lowest({arguments}))"
        code = f"vi_{'signed' if weights.is_signed else 'unsigned'}_code({arguments})"
        if dtypes.is_float(weights.codes.dtype):
            return f"VF_DECODE({weights.codes.dtype.name}_decode, {code})"
        return f"vf_from_i32({code})"


def needs_decoder(weights: Weights) -> bool:
    return bool(weights.quantized) or weights.dtype == dtypes.BFLOAT16


def decoder_for(fn: Function, weights: Weights) -> Decoder:
    return _Quantized(fn, weights.quantized) if weights.quantized else _Bfloat16(fn, weights)
