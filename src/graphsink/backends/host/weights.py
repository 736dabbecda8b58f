"""The weights section: constants as they are, or packed into the panels that a product reads."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.ir import Array, dims
from graphsink.ops.sources import Constant
from graphsink.schedule.halves import narrowed
from graphsink.schedule.kernels import Weights
from graphsink.schedule.memory import aligned
from graphsink.schedule.scalars import Buffer

PIECE_BYTES = 1 << 24  # the most that is copied at once, so that a large model is never held twice
PAGE_BYTES = 4096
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

    def panels(self, matrix: Array) -> Iterator[Array]:
        for first in range(0, matrix.shape[-1], self.panel):
            part = matrix[..., first : first + self.panel]
            part = (self.transform(part) if self.transform else part).reshape(-1, part.shape[-1])
            filling = (0, -len(part) % self.depth_group), (0, -part.shape[1] % self.lanes)
            part = np.pad(part, filling) if np.any(filling) else part
            yield part.reshape(-1, self.depth_group, part.shape[1]).swapaxes(1, 2)


class Packed(Buffer):
    """Weights whose groups are packed one after another, each to `depth` rows."""

    def __init__(self, weights: Weights, packing: Packing, depth: int) -> None:
        size = len(weights.array) * packing.size(depth, weights.array.shape[-1])
        super().__init__(weights.dtype, size, weights.array)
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
            for piece in _pieces(buffer):
                piece = piece if piece.dtype == buffer.dtype else narrowed(piece)
                yield np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
        yield bytes(self.bytes - end)
