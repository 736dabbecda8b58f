"""Small codes packed into words, and GGUF's quantized blocks."""

import math
from typing import NamedTuple

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.onnx.registry import operator
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.ir import Dim, DType, Value, dims, dtypes
from graphsink.ops.composites import gguf


class _Coding(NamedTuple):
    """Each `group` codes are the digits of one number, which takes `width` bits of the stream."""

    radix: int
    group: int
    width: int
    word_bits: int
    dtype: DType  # holds a number, and a word

    def words(self, codes: Dim) -> Dim:
        return dims.ceil_div(dims.ceil_div(codes, self.group) * self.width, self.word_bits)

    def powers(self, base: int, count: int) -> Value:
        return ops.constant([base**place for place in range(count)], self.dtype)


def _coding(storage: DType, bits: int | None, radix: int | None, group: int | None) -> _Coding:
    if storage not in (dtypes.UINT8, dtypes.UINT32):
        raise ModelError(f"the packed words must be uint8 or uint32, not {storage}")
    if bits is not None and radix is None and group is None:
        if not 1 <= bits <= 8:
            raise ModelError(f"bits must be from 1 to 8, not {bits}")
        radix, group = 2**bits, 1
    elif bits is not None or radix is None or group is None:
        raise ModelError("it needs either bits, or both radix and group_size")
    if not (2 <= radix <= 256 and 1 <= group < 63 and radix**group < 2**63):
        raise ModelError(f"a radix of {radix} with a group_size of {group} is out of range")
    width = (radix**group - 1).bit_length()
    dtype = dtypes.UINT32 if width <= 32 else dtypes.UINT64
    return _Coding(radix, group, width, 8 * storage.itemsize, dtype)


def _joined(digits: Value, count: Dim, weights: Value) -> Value:
    """`count` numbers from the digits along the last axis, which is cut or filled to fit."""
    digits = ops.pad_axis(digits, -1, 0, count * weights.size - digits.shape[-1])
    groups = ops.reshape(digits, (*digits.shape[:-1], count, weights.size))
    return ops.reduce(ops.cast(groups, weights.dtype) * weights, "add", [-1], keep=False)


def _merged(x: Value) -> Value:
    return ops.reshape(x, (*x.shape[:-2], x.shape[-2] * x.shape[-1]))


def _pieces(numbers: Value, width: int, unit: int) -> Value:
    """Cuts each number of `width` bits into pieces of `unit` bits, from the lowest."""
    places = ops.constant(range(0, width, unit), numbers.dtype)
    return _merged(ops.shift_right(ops.unsqueeze(numbers, -1), places) & (2**unit - 1))


@operator("Pack")
def pack(
    x: Value,
    *,
    axis: int,
    output_type: int,
    bits: int | None = None,
    radix: int | None = None,
    group_size: int | None = None,
) -> Value:
    coding = _coding(dtype_of(output_type), bits, radix, group_size)
    codes = ops.move_axis(x, axis, -1)
    groups, count = dims.ceil_div(x.shape[axis], coding.group), coding.words(x.shape[axis])
    numbers = _joined(codes, groups, coding.powers(coding.radix, coding.group))
    unit = math.gcd(coding.width, coding.word_bits)
    pieces = _pieces(numbers, coding.width, unit)
    words = _joined(pieces, count, coding.powers(2**unit, coding.word_bits // unit))
    return ops.move_axis(ops.cast(words, dtype_of(output_type)), -1, axis)


@operator("Unpack")
def unpack(
    x: Value,
    count: Value,
    *,
    axis: int,
    bits: int | None = None,
    radix: int | None = None,
    group_size: int | None = None,
) -> Value:
    coding, length = _coding(x.dtype, bits, radix, group_size), ops.to_dim(count)
    words = ops.move_axis(x, axis, -1)
    words = ops.expect_shape(words, (*words.shape[:-1], coding.words(length)), "the packed input")
    groups = dims.ceil_div(length, coding.group)
    unit = math.gcd(coding.width, coding.word_bits)
    pieces = _pieces(words, coding.word_bits, unit)
    codes = _joined(pieces, groups, coding.powers(2**unit, coding.width // unit))
    if coding.group > 1:
        shifted = ops.unsqueeze(codes, -1) / coding.powers(coding.radix, coding.group)
        codes = ops.slice_axis(_merged(ops.remainder(shifted, coding.radix)), -1, 0, length)
    return ops.move_axis(ops.cast(codes, dtypes.UINT8), -1, axis)


@operator("DequantizePacked")
def dequantize_packed(x: Value, *, format: str, shape: list[int], output_dtype: int) -> Value:
    formats = {f"gguf:{name}": layout for name, layout in gguf.FORMATS.items()}
    if format not in formats:
        hint = f"the supported ones are {', '.join(formats)}"
        raise UnsupportedError(f"the format '{format}' is not supported", hint=hint)
    layout, dtype = formats[format], dtype_of(output_dtype)
    if not shape or min(shape) < 0 or shape[-1] % layout.values:
        raise ModelError(f"the shape {shape} does not end in whole blocks of {layout.values}")
    if not dtypes.is_float(dtype):
        raise ModelError(f"the output must be floating-point, not {dtype}")
    count = math.prod(shape) // layout.values
    x = ops.expect_shape(ops.as_value(x, dtypes.UINT8), (count * layout.bytes,), "the payload")
    return ops.cast(ops.reshape(layout.decode(ops.reshape(x, (count, layout.bytes))), shape), dtype)
