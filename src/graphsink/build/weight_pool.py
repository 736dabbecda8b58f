"""Lets the models of one process share their packed weights.

A model's code expects its weights in one block of addresses. Each large weight is packed once, into
shared memory, and those pages are then mapped into the block of every model that reads it.
"""

import ctypes
import hashlib
import mmap
from collections.abc import Hashable
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from graphsink.backends.host.weights import MAPPED_BYTES, Packed, WeightSection, stored_pieces
from graphsink.ir import dims
from graphsink.schedule.scalars import Buffer

_MAY_MOVE_TO = 3  # MREMAP_MAYMOVE | MREMAP_FIXED
_mremap = ctypes.CDLL(None).mremap
_mremap.restype = ctypes.c_void_p
_mremap.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p

_pool = WeakValueDictionary[Hashable, mmap.mmap]()


class Block(NamedTuple):
    memory: mmap.mmap
    shared: list[mmap.mmap]  # a weight stays in the pool while any block lists it

    @property
    def address(self) -> int:
        return _address(self.memory)


def pooled(weights: WeightSection) -> Block:
    block = Block(mmap.mmap(-1, weights.bytes or 1, mmap.MAP_PRIVATE), [])
    for buffer in weights.buffers:
        offset, size = weights.offset(buffer), dims.fixed(buffer.bytes)
        if size < MAPPED_BYTES:
            _pack(buffer, block.memory, offset)
            continue
        if (packed := _pool.get(key := _key(buffer))) is None:
            _pack(buffer, packed := mmap.mmap(-1, size, mmap.MAP_SHARED), 0)
            _pool[key] = packed
        block.shared.append(packed)
        # With an old size of 0, mremap maps the same pages again. What it leaves is copied.
        place, pages = block.address + offset, size - size % mmap.PAGESIZE
        mapped = pages * (_mremap(_address(packed), 0, pages, _MAY_MOVE_TO, place) == place)
        block.memory[offset + mapped : offset + size] = packed[mapped:]
    return block


def _address(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def _pack(buffer: Buffer, memory: mmap.mmap, offset: int) -> None:
    for piece in stored_pieces(buffer):
        memory[offset : offset + len(piece)] = piece
        offset += len(piece)


def _key(buffer: Buffer) -> Hashable:
    """By the values, since an address may hold others by the next build."""
    array = buffer.array
    assert array is not None
    order = tuple(sorted(range(array.ndim), key=lambda axis: -array.strides[axis]))
    values = np.ascontiguousarray(array.transpose(order)).reshape(-1).view(np.uint8)
    source = hashlib.sha256(values.data).digest(), array.dtype, array.shape, order
    return source, buffer.dtype, buffer.packing if isinstance(buffer, Packed) else None
