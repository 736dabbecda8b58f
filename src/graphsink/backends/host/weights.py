"""The weights section: constants as they are, or packed into the panels that a product reads."""

from __future__ import annotations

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
MAPPED_BYTES = (
    16 * PAGE_BYTES
)  # a weight this large starts on a page, so its own file can be mapped


@dataclass(eq=False)
class Packed(Buffer):
    """`array`, [groups, *depth, columns], as [group][panel][depth][columns of the panel].

    Each panel has `panel` columns, but for the last, which is filled up to whole vectors.
    """

    panel: int = 0
    lanes: int = 0
    transform: Callable[[Array], Array] | None = None  # of each panel, to another depth

    @classmethod
    def of(
        cls,
        weights: Weights,
        panel: int,
        lanes: int,
        depth: int,
        transform: Callable[[Array], Array] | None = None,
    ) -> Packed:
        array = weights.array
        size = len(array) * depth * (-(-array.shape[-1] // lanes) * lanes)
        return cls(weights.dtype, size, array, panel=panel, lanes=lanes, transform=transform)


def _pieces(buffer: Buffer) -> Iterator[Array]:
    array = buffer.array
    assert array is not None
    if isinstance(buffer, Packed):
        for group in array:
            for first in range(0, array.shape[-1], buffer.panel):
                part = group[..., first : first + buffer.panel]
                part = buffer.transform(part) if buffer.transform else part
                filling = [(0, 0)] * (part.ndim - 1) + [(0, -part.shape[-1] % buffer.lanes)]
                yield np.pad(part, filling) if filling[-1][1] else part
    elif array.nbytes > PIECE_BYTES:
        yield from np.array_split(array, min(len(array), array.nbytes // PIECE_BYTES + 1))
    else:
        yield array


class WeightSection:
    """Weights lie in the order of their first use, each once. If it `merges`, so do equal ones."""

    def __init__(self, *, merges: bool) -> None:
        self.bytes, self.merges = 0, merges
        self._placed: dict[Hashable, tuple[int, Buffer]] = {}

    def offset(self, buffer: Buffer) -> int:
        array = buffer.array
        assert array is not None
        layout = (buffer.panel, buffer.transform) if isinstance(buffer, Packed) else None
        place = array.ctypes.data, array.shape, array.strides
        key = Constant(array) if self.merges else place, buffer.dtype, layout
        if key not in self._placed:
            self.bytes += -self.bytes % PAGE_BYTES * (dims.fixed(buffer.bytes) >= MAPPED_BYTES)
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
