"""Has a lookup read a product's packed weights, if its table holds the same numbers, transposed.

Tied embeddings are then stored once. The elements of a row lie far apart there, but a run looks up
few rows, while the product reads them all.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from graphsink.backends.host.weights import Packed, Packing, PairPacking
from graphsink.ir import Dim, DType, dims
from graphsink.ir.dtypes import BFLOAT16, INT64, UINT8
from graphsink.ops.elementwise import Bitcast, Cast, Elementwise
from graphsink.ops.sources import Constant
from graphsink.schedule.halves import narrowed
from graphsink.schedule.kernels import Kernel
from graphsink.schedule.scalars import (
    Apply,
    Buffer,
    Index,
    Literal,
    Load,
    Lookup,
    Scalar,
    guard,
    transform,
)

UINT16 = np.dtype(np.uint16)


class TiedTables:
    def __init__(self, buffers: Iterable[Buffer]) -> None:
        self.packed = [buffer for buffer in buffers if isinstance(buffer, Packed)]
        self.holder_of = cache(self._holder_of)

    def redirected(self, kernel: Kernel) -> Kernel:
        """`kernel` itself, if it looks up no such table."""
        parts = (part for scalar in (kernel.store, *kernel.operands) for part in scalar.walk())
        if not any(isinstance(x, Lookup) and self._tied_loads(x.body) for x in parts):
            return kernel

        def redirect(part: Scalar) -> Scalar:
            if isinstance(part, Lookup) and self._tied_loads(part.body):
                return replace(part, body=transform(part.body, self._from_holder))
            return part

        return kernel.map(lambda scalar: transform(scalar, redirect))

    def _tied_loads(self, body: Scalar) -> bool:
        return any(isinstance(x, Load) and self.holder_of(x.buffer) for x in body.walk())

    def _holder_of(self, table: Buffer) -> Packed | None:
        if table.array is None or table.array.ndim != 2 or isinstance(table, Packed):
            return None
        return next((packed for packed in self.packed if _holds(packed, table)), None)

    def _from_holder(self, load: Scalar) -> Scalar:
        if not isinstance(load, Load) or not (packed := self.holder_of(load.buffer)):
            return load
        assert packed.array is not None
        (depth, columns), packing = packed.array.shape[1:], packed.packing
        column, term = dims.divide(load.offset, depth)
        if not isinstance(packing, Packing):
            bits = _field(packed, packing.bit_offset(term, column, depth))
            stored = Apply(load.buffer.dtype, Bitcast(load.buffer.dtype), (bits,), "")
            return stored if stored.dtype == load.dtype else _cast(stored, load.dtype)
        whole = columns - columns % packing.panel
        usual, last = (
            replace(load, buffer=packed, offset=packing.offset(term, column, depth, width))
            for width in (packing.panel, columns - whole + -columns % packing.lanes)
        )
        return usual if whole == columns else guard([whole - 1 - column], usual, last)


def _holds(packed: Packed, table: Buffer) -> bool:
    assert packed.array is not None and table.array is not None
    packing, dtype = packed.packing, packed.array.dtype
    if isinstance(packing, Packing):
        if packing.transform or packing.depth_group != 1:
            return False
        dtype = packed.dtype
    elif isinstance(packing, PairPacking):
        dtype = BFLOAT16
    if dtype != table.dtype or packed.array.shape != (1, *table.array.shape[::-1]):
        return False

    def agree(rows: slice) -> bool:
        assert packed.array is not None and table.array is not None
        a, b = table.array[rows], packed.array[0].T[rows]
        if a.dtype != b.dtype:
            a, b = (x if x.dtype == dtype else narrowed(x, dtype) for x in (a, b))
        return Constant(a) == Constant(b)

    return agree(slice(1)) and agree(slice(None))


def _field(packed: Packed, place: tuple[Dim, Dim]) -> Scalar:
    """The bits of one element, as an unsigned integer. `place` is a byte, and a bit in it."""
    packing, (byte, bit) = packed.packing, place
    assert not isinstance(packing, Packing)
    if isinstance(packing, PairPacking):
        low, high = (_cast(Load(UINT8, packed, byte + i), UINT16) for i in (0, 1))
        return _compute(high, ("shift_left", 8), ("or", low))
    shift = _cast(Index(INT64, bit), UINT8)
    steps = ("shift_right", shift), ("xor", packing.flip), ("and", 2**packing.bits - 1)
    return _compute(Load(UINT8, packed, byte), *steps)


def _compute(x: Scalar, *steps: tuple[str, Scalar | int]) -> Scalar:
    for name, y in steps:
        operand = y if isinstance(y, Scalar) else Literal(x.dtype, np.array(y, x.dtype))
        x = Apply(x.dtype, Elementwise(name), (x, operand), "")
    return x


def _cast(x: Scalar, dtype: DType) -> Scalar:
    return Apply(dtype, Cast(dtype), (x,), "")
