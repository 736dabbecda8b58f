"""The weights section: constants as they are, or packed into the panels that a product reads."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from graphsink.ir import Array, Dim, DType, dims, dtypes
from graphsink.ops.sources import Constant
from graphsink.schedule.halves import narrowed
from graphsink.schedule.memory import aligned
from graphsink.schedule.scalars import Buffer

PIECE_BYTES = 1 << 24  # the most that is copied at once, so that a large model is never held twice
PAGE_BYTES = 4096
STRIP = 16  # columns of codes that lie together: with a word for each, one cache line
MAPPED_BYTES = 16 * PAGE_BYTES  # a weight this large starts on a page, so that it can be mapped


@dataclass(frozen=True)
class Packing:
    """Turns [*depth, columns] into [panel][depth / depth_group][column][depth_group].

    Each panel but the last has `panel` columns. Zeros fill up the last vector and depth group.
    """

    panel: int
    lanes: int
    depth_group: int
    transform: Callable[[Array], Array] | None = None  # of each panel, to another depth

    def size(self, depth: int, columns: int) -> int:
        return (depth + -depth % self.depth_group) * (columns + -columns % self.lanes)

    def offset(self, term: Dim, column: Dim, depth: int, width: int) -> Dim:
        """Of an element in a panel of `width` columns, if the depth has no groups."""
        return column // self.panel * self.panel * depth + term * width + column % self.panel

    def panels(self, matrix: Array) -> Iterator[Array]:
        for first in range(0, matrix.shape[-1], self.panel):
            part = matrix[..., first : first + self.panel]
            part = (self.transform(part) if self.transform else part).reshape(-1, part.shape[-1])
            filling = (0, -len(part) % self.depth_group), (0, -part.shape[1] % self.lanes)
            part = np.pad(part, filling) if np.any(filling) else part
            yield part.reshape(-1, self.depth_group, part.shape[1]).swapaxes(1, 2)


@dataclass(frozen=True)
class WordPacking:
    """Turns codes [*depth, columns] into [strip][word][column], whatever the target.

    A word of 32 bits holds consecutive codes of one column, in the order that codes.h describes.
    """

    bits: int
    flip: int = 0  # bits that are inverted in each code, to make it unsigned
    multiple: int = 1  # zeros fill up the depth to this, and to a whole word

    def words(self, depth: int) -> int:
        return -(-(depth + -depth % self.multiple) * self.bits // 32)

    def size(self, depth: int, columns: int) -> int:
        return 4 * self.words(depth) * (columns + -columns % STRIP)

    def bit_offset(self, term: Dim, column: Dim, depth: int) -> tuple[Dim, Dim]:
        """The byte in which an element starts, and its lowest bit there."""
        word, place = dims.divide(term, 32 // self.bits)
        start = 4 * ((column // STRIP * self.words(depth) + word) * STRIP + column % STRIP)
        if self.bits > 8:
            return start + place * (self.bits // 8), 0
        return start + place % 4, place // 4 * self.bits

    def panels(self, matrix: Array) -> Iterator[Array]:
        quads = 8 // self.bits
        for first in range(0, matrix.shape[-1], 16 * STRIP):
            part = matrix[..., first : first + 16 * STRIP].view(np.uint8)
            part = (part.reshape(-1, part.shape[-1]) ^ self.flip) & (2**self.bits - 1)
            words = self.words(len(part))
            part = np.pad(part, [(0, words * quads * 4 - len(part)), (0, -part.shape[1] % STRIP)])
            part = part.reshape(words, quads, 4, -1, STRIP)
            joined = reduce(or_, (part[:, quad] << quad * self.bits for quad in range(quads)))
            yield joined.transpose(2, 0, 3, 1)


@dataclass(frozen=True)
class PairPacking(WordPacking):
    """The same for floats, rounded to bfloat16. A word's low half is the earlier term."""

    bits: int = 16

    def panels(self, matrix: Array) -> Iterator[Array]:
        for strip in Packing(STRIP, STRIP, 2).panels(matrix):
            yield np.ascontiguousarray(narrowed(strip, dtypes.BFLOAT16)).view(np.uint8)


class Packed(Buffer):
    """Weights [groups, *depth, columns], with each group packed in turn to `depth` rows."""

    def __init__(
        self, array: Array, dtype: DType, packing: Packing | WordPacking, depth: int
    ) -> None:
        super().__init__(dtype, len(array) * packing.size(depth, array.shape[-1]), array)
        self.packing = packing


def _pieces(buffer: Buffer) -> Iterator[Array]:
    array = buffer.array
    assert array is not None
    if isinstance(buffer, Packed):
        for group in array:
            yield from buffer.packing.panels(group)
    elif array.nbytes > PIECE_BYTES:
        yield from np.array_split(array, min(len(array), array.nbytes // PIECE_BYTES + 1))
    else:
        yield array


def stored_pieces(buffer: Buffer) -> Iterator[memoryview]:
    for piece in _pieces(buffer):
        piece = piece if piece.dtype == buffer.dtype else narrowed(piece, buffer.dtype)
        yield np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data


class WeightSection:
    """Weights lie in the order of their first use, each once. If it `merges`, so do equal ones."""

    def __init__(self, *, merges: bool) -> None:
        self.bytes, self.merges, self.mapped_bytes = 0, merges, MAPPED_BYTES
        self._placed: dict[Hashable, tuple[int, Buffer]] = {}

    @property
    def buffers(self) -> list[Buffer]:
        return [buffer for _, buffer in self._placed.values()]

    def _key(self, buffer: Buffer) -> Hashable:
        array = buffer.array
        assert array is not None
        layout = buffer.packing if isinstance(buffer, Packed) else None
        place = array.ctypes.data, array.shape, array.strides
        return Constant(array) if self.merges else place, buffer.dtype, layout

    def offset(self, buffer: Buffer) -> int:
        if (key := self._key(buffer)) not in self._placed:
            self.bytes += -self.bytes % PAGE_BYTES * (dims.fixed(buffer.bytes) >= self.mapped_bytes)
            self._placed[key] = self.bytes, buffer
            self.bytes += dims.evaluate(aligned(buffer.bytes), {})
        return self._placed[key][0]

    def parts(self, users: Iterable[tuple[Buffer, str]]) -> list[dict[str, Any]]:
        """Where each weight lies, and the first node among `users` that reads it."""
        nodes = {self.offset(b): node for b, node in reversed([*users]) if b.array is not None}
        return [
            {"node": nodes.get(offset, ""), "offset": offset, "bytes": dims.fixed(buffer.bytes)}
            for offset, buffer in self._placed.values()
            if buffer.bytes
        ]

    def __iter__(self) -> Iterator[bytes | memoryview]:
        end = 0
        for offset, buffer in self._placed.values():
            yield bytes(offset - end)
            end = offset + dims.fixed(buffer.bytes)
            yield from stored_pieces(buffer)
        yield bytes(self.bytes - end)
