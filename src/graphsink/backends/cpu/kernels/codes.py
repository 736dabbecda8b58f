"""Where a kernel finds quantised weights: strips of words, with tables of scales beside them."""

from dataclasses import dataclass

import numpy as np

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.kernels.microkernel import CACHE_LINE, Panel
from graphsink.backends.host.weights import STRIP, Packed, Packing, WordPacking
from graphsink.backends.host.writer import c_literal
from graphsink.ir import Array, Dim, dtypes
from graphsink.ops.quantized import QuantizedArray, narrowest
from graphsink.schedule.scalars import Buffer

STEPS_AHEAD = 32


def in_strips(column: Dim, strip_size: Dim, each: int = 1) -> Dim:
    """Where a column starts, if a strip has `strip_size` elements and a column `each` at a step."""
    return column // STRIP * strip_size + column % STRIP * each


@dataclass(frozen=True)
class Table:
    """A number for each block of each column. It takes no memory if all are equal."""

    fn: Function
    number: Array | None
    buffer: Buffer | None
    blocks: int

    @classmethod
    def of(cls, fn: Function, weights: QuantizedArray, numbers: Array) -> "Table":
        if (numbers == numbers.flat[0]).all():
            return cls(fn, np.array(numbers.flat[0], dtypes.FLOAT32), None, 1)
        columns = weights.shape[1]
        table = narrowest(numbers)[None, :, np.arange(columns) // weights.blocks[1]]
        strips = Packed(table, table.dtype, Packing(STRIP, STRIP, 1), len(numbers))
        return cls(fn, None, strips, len(numbers))

    def at(self, block: Dim, column: Dim) -> str:
        """The float vector from `column` on."""
        if self.buffer is None:
            assert self.number is not None
            return f"(vf){c_literal(self.number)}"
        address = self._address(self.buffer, block, column)
        if self.buffer.dtype in dtypes.BYTES:
            kind = f"{self.buffer.dtype.kind}8"
            return f"vf_from_{kind}(vbyte_load_spaced({address}, 1, GS_LANES))"
        return f"vf_load({address})"

    def prefetch(self, block: Dim, panel: Panel) -> None:
        """The same block of the next panel."""
        firsts = range(0, panel.width, STRIP // self.fn.lanes)
        for v in firsts if self.buffer and self.blocks > 1 else ():
            assert self.buffer
            ahead = panel.vector(v) * self.fn.lanes + STRIP * (1 if panel.piece else len(firsts))
            self.fn.line(f"PREFETCH({self._address(self.buffer, block, ahead)});")

    def _address(self, buffer: Buffer, block: Dim, column: Dim) -> str:
        offset = in_strips(column, self.blocks * STRIP) + (block * STRIP if self.blocks > 1 else 0)
        return self.fn.address(buffer, offset)


@dataclass(frozen=True)
class Words:
    """Packed codes. A step of a strip is one cache line, with a word for each column."""

    fn: Function
    packed: Packed
    steps: int  # of a strip

    @classmethod
    def of(cls, fn: Function, codes: Array, packing: WordPacking) -> "Words":
        """`codes` is [groups, *depth, columns]."""
        depth = codes[0].size // codes.shape[-1]
        return cls(fn, Packed(codes, dtypes.UINT8, packing, depth), packing.words(depth))

    def point_at(self, panel: Panel, group: Dim = 0) -> None:
        """Sets `stored` to the panel's first word."""
        assert self.packed.array is not None
        offset = group * (self.packed.size // len(self.packed.array))
        address = self.fn.address(self.packed, offset + self._start(panel.first))
        self.fn.line(f"const u8 *stored = {address};")

    def vector(self, base: str, panel: Panel, v: Dim, step: Dim = 0) -> str:
        return f"vi_load_words({self.address(base, panel, v, step)})"

    def address(self, base: str, panel: Panel, v: Dim, step: Dim = 0) -> str:
        """Of the words of the panel's vector `v`, `step` steps after `base`."""
        return f"{base} + ({self._offset(panel, v, step)})"

    def prefetch(self, panel: Panel, step: Dim) -> None:
        """For a loop with so much work to a step that the CPU does not run far ahead by itself."""
        firsts = range(0, panel.width, STRIP // self.fn.lanes)
        for v in firsts:
            if len(firsts) == 1 or panel.piece:  # the next panel's strip follows on
                offset = self._offset(panel, v, step + STEPS_AHEAD // len(firsts))
                self.fn.line(f"PREFETCH(stored + ({offset}));")
            else:  # the same place in the next panel
                offset = self._offset(panel, v, step + len(firsts) * self.steps)
                self.fn.line(f"PREFETCH_TO_L2(stored + ({offset}));")

    def _offset(self, panel: Panel, v: Dim, step: Dim) -> str:
        across = self._start(panel.vector(v)) - self._start(panel.first)
        return self.fn.dim(across + step * CACHE_LINE)

    def _start(self, vector: Dim) -> Dim:
        return in_strips(vector * self.fn.lanes, self.steps * CACHE_LINE, 4)
