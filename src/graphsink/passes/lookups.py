"""Looks up quantised tables, such as embeddings, without expanding them."""

import numpy as np

from graphsink import ops
from graphsink.ir import Array, Node, Value
from graphsink.ir.dtypes import FLOAT32, UINT8
from graphsink.ops.indexing import Take
from graphsink.ops.quantized import QuantizedArray, narrowest, quantized_of
from graphsink.ops.views import Stretch
from graphsink.passes.rewrite import rule
from graphsink.passes.ties import TiedTake


def _unpacked_codes(table: QuantizedArray, axis: int, positions: Value) -> Value:
    codes = Take(axis)(ops.constant(table.codes), positions)
    if table.levels is None:
        return ops.cast(codes, FLOAT32)
    return Take(0)(ops.constant(table.levels), ops.cast(codes, positions.dtype))


def _packed_codes(table: QuantizedArray, axis: int, positions: Value) -> Value:
    """In float32. Codes below a byte share one along `axis`, so each slice stays contiguous."""
    per_byte, size = 8 // table.bits, 1 << table.bits
    offset: int = size // 2 * table.is_signed
    fields = np.moveaxis(table.codes.view(UINT8) ^ offset, axis, 0) % size
    packed = np.zeros((-(-len(fields) // per_byte), *fields.shape[1:]), UINT8)
    for place in range(per_byte):
        packed[: len(fields[place::per_byte])] |= fields[place::per_byte] << place * table.bits
    bytes_ = Take(axis)(ops.constant(np.moveaxis(packed, 0, axis)), positions / per_byte)
    shifts = ops.constant(float(size) ** -np.arange(per_byte), FLOAT32)
    shift = Take(0)(shifts, ops.remainder(positions, per_byte))
    shift = ops.reshape(shift, (*shift.shape, *[1] * (len(table.shape) - axis - 1)))
    upper = ops.floor(ops.cast(bytes_, FLOAT32) * shift)
    field = upper - ops.floor(upper * (1 / size)) * size
    if (levels := table.field_values) is not None:
        return Take(0)(ops.constant(levels), ops.cast(field, positions.dtype))
    return field - offset


def _parameter(table: QuantizedArray, array: Array, axis: int, positions: Value) -> Value:
    """The scales or the zero points of the slices at `positions`."""
    if (array == array.flat[0]).all():
        return ops.constant(array.flat[0])
    taken = Take(axis)(ops.constant(narrowest(array)), positions / table.blocks[axis])
    taken = ops.cast(taken, FLOAT32)
    for other in table.varying_axes:
        if other != axis:
            place = other + (positions.rank - 1) * (other > axis)
            taken = Stretch(place, table.blocks[other])(taken)
            taken = ops.slice_axis(taken, place, 0, table.shape[other])
    return taken


@rule(Take)
def look_up_codes(node: Node, x: Value, positions: Value) -> Value | None:
    """Takes the codes first, and dequantises only those. Exact."""
    assert isinstance(node.op, Take)
    if not (table := quantized_of(x)) or table.scale.dtype != FLOAT32:
        return None
    axis = node.op.axis
    scale, zero = (_parameter(table, each, axis, positions) for each in (table.scale, table.zero))
    codes = _unpacked_codes if table.bits == 8 or isinstance(node.op, TiedTake) else _packed_codes
    return ops.cast((codes(table, axis, positions) - zero) * scale, x.dtype)
