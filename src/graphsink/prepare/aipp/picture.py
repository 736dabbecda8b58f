"""The tensor that AIPP must give to the model, and the arithmetic that both modes share.

The stages work channels-first, so that a vector runs along a row. Every value has the full shape
[n, channels, height, width], which lets them all fuse into one kernel.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from graphsink import ops
from graphsink.ir import Dim, DType, Operand, Symbol, Type, Value, dims, dtypes
from graphsink.options.aipp_config import Block
from graphsink.prepare.inputs import Column

CHANNELS = (1, 3, 4)


@dataclass(frozen=True)
class Picture:
    name: str
    dtype: DType
    channels_last: bool
    count: Dim
    channels: int
    height: Dim
    width: Dim
    gears: dict[Symbol, Column]  # of the whole model

    @classmethod
    def of(
        cls, name: str, x: Type, layout: str, gears: dict[Symbol, Column], block: Block
    ) -> Picture:
        """`layout` decides only where the shape allows both."""
        shape, fields = x.shape, ("related_input_name", "related_input_rank")
        axes = [axis for axis in (1, 3) if len(shape) == 4 and shape[axis] in CHANNELS]
        if not axes:
            cause = f"input '{name}' is {list(shape)}, which is not a batch of images"
            raise block.error(cause, *fields, hint="AIPP gives NCHW or NHWC, with C of 1, 3 or 4")
        if not dtypes.is_float(x.dtype) and x.dtype not in (dtypes.UINT8, dtypes.INT8):
            cause = f"input '{name}' is {x.dtype}, but AIPP gives floats, uint8 or int8"
            raise block.error(cause, *fields)
        axis = axes[-1] if layout == "NHWC" else axes[0]
        count, height, width = (*shape[:axis], *shape[axis + 1 :])
        channels = dims.fixed(shape[axis])
        return cls(name, x.dtype, axis == 3, count, channels, height, width, gears)

    @property
    def has_image_gears(self) -> bool:
        return self.height in self.gears or self.width in self.gears

    def is_ranged(self, dim: Dim) -> bool:
        return not isinstance(dim, int) and dim not in self.gears

    def sizes(self, dim: Dim) -> Column:
        """The values that a fixed or geared dim can have."""
        assert isinstance(dim, int | Symbol)
        return (dim,) if isinstance(dim, int) else self.gears[dim]

    def nv12_rows(self, height: Dim) -> Dim:
        """The rows of Y and of U,V together. An input's dim must be a symbol, so it gets gears."""
        if not isinstance(height, Symbol):
            return height * 3 // 2
        column = tuple(size * 3 // 2 for size in self.gears[height])
        if column not in self.gears.values():
            self.gears[Symbol(f"{height}*3/2", min(column), max(column))] = column
        return next(symbol for symbol, sizes in self.gears.items() if sizes == column)

    def normalised(self, x: Value, mean: Value, scale: Value) -> Value:
        if self.dtype == dtypes.UINT8:
            return x
        x = (x - mean) * scale
        return ops.clamp(ops.round_even(x), -128, 127) if self.dtype == dtypes.INT8 else x


def nv12_height(rows: Dim) -> Dim:
    return rows // 3 * 2


def converted(
    planes: Sequence[Value],
    columns: Sequence[Value],
    input_bias: Sequence[Operand],
    output_bias: Operand,
) -> Value:
    """Colour space conversion, by the columns of a matrix in which 256 stands for 1.

    Float32 is exact here: two terms stay below 2**24, and a larger sum of three is clamped anyway.
    """
    terms = (
        (ops.cast(plane, dtypes.FLOAT32) - bias) * (column / 256)
        for plane, column, bias in zip(planes, columns, input_bias, strict=True)
    )
    return ops.clamp(ops.floor(reduce(operator.add, terms)) + output_bias, 0, 255)
