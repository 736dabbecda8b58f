"""Quantised tensors: weights that keep their codes, and activations to and from bytes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from graphsink.ir import Array, DType, Op, Type, Value, dtypes
from graphsink.ir.caching import cached_property
from graphsink.ops.elementwise import Cast, Pointwise
from graphsink.ops.sources import Constant
from graphsink.ops.views import View, broadcast_shapes, replaced

FEWEST_SHARING = 4  # codes to a scale; with fewer, the numbers themselves take less room


@dataclass(frozen=True)
class Quantize(Pointwise):
    """`round(steps) + zero`, saturated to the bytes of `zero`. NaN gives the lowest code."""

    def infer(self, steps: Value, zero: Value) -> Type:
        return Type(zero.dtype, broadcast_shapes(steps.shape, zero.shape))

    def reference(self, steps: Array, zero: Array) -> Array:
        low, high = dtypes.finite_range(zero.dtype)
        return np.asarray(np.fmin(np.fmax(np.rint(steps) + zero, low), high), zero.dtype)


@dataclass(frozen=True)
class Dequantize(Pointwise):
    """`(codes - zero) * scale` for bytes, in the type of `scale`: float32 or int32."""

    def infer(self, codes: Value, scale: Value, zero: Value) -> Type:
        return Type(scale.dtype, broadcast_shapes(codes.shape, scale.shape, zero.shape))

    def reference(self, codes: Array, scale: Array, zero: Array) -> Array:
        return np.asarray((codes.astype(scale.dtype) - zero.astype(scale.dtype)) * scale)


@dataclass(frozen=True)
class Range(Op):
    """The lowest and the highest of 0 and a float32 tensor. NaN makes at least one of them NaN."""

    def infer(self, x: Value) -> Type:
        return Type(x.dtype, (2,))

    def reference(self, x: Array) -> Array:
        return np.array([x.min(initial=0), x.max(initial=0)], x.dtype)


@dataclass(frozen=True, eq=False)
class QuantizedArray:
    """The numbers `(codes - zero) * scale`, in the type of `scale`: float32 or int32.

    `codes` has a type of at most 8 bits. Each element of `scale` and of `zero`, which have one
    shape and type, serves a block of the size `blocks`. The last block of an axis may be short.
    With `levels`, a uint4 code stands for the number at its place in that table of 16.
    """

    codes: Array
    scale: Array
    zero: Array
    blocks: tuple[int, ...]
    levels: Array | None = None

    def __post_init__(self) -> None:
        counts = tuple(-(-n // size) for n, size in zip(self.shape, self.blocks, strict=True))
        assert self.scale.shape == self.zero.shape == counts and self.codes.itemsize == 1

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.codes.shape)

    @property
    def bits(self) -> int:
        """The width at which a code is stored. It divides 8."""
        describe = ml_dtypes.finfo if dtypes.is_float(self.codes.dtype) else ml_dtypes.iinfo
        return 1 << (describe(self.codes.dtype).bits - 1).bit_length()

    @property
    def is_signed(self) -> bool:
        """Whether the codes are integers in two's complement."""
        return dtypes.is_integer(self.codes.dtype) and dtypes.finite_range(self.codes.dtype)[0] < 0

    @property
    def is_linear(self) -> bool:
        """Whether codes less zero points are whole numbers, within the range of the codes."""
        if self.levels is not None or not dtypes.is_integer(self.codes.dtype):
            return False
        low, high = dtypes.finite_range(self.codes.dtype)
        return np.array_equal(np.clip(np.rint(self.zero), low, high), self.zero)

    @property
    def field_values(self) -> Array | None:
        """What each pattern of 4 bits stands for, unless that is an integer's usual value."""
        if self.bits == 4 and dtypes.is_float(self.codes.dtype):
            return np.arange(16, dtype=np.uint8).view(self.codes.dtype).astype(np.float32)
        return self.levels

    @property
    def varying_axes(self) -> list[int]:
        """Those that have more than one block."""
        return [axis for axis, count in enumerate(self.scale.shape) if count > 1]

    @property
    def has_blocks_of_words(self) -> bool:
        """For a matrix: whether codes that share 32 bits along a column also share a scale."""
        return len(self.scale) == 1 or self.blocks[0] * self.bits % 32 == 0

    def dequantized(self) -> Array:
        if self.levels is None:
            numbers = self.codes.astype(self.scale.dtype)
        else:
            numbers = self.levels[self.codes.astype(np.uint8)]
        with np.errstate(all="ignore"):
            numbers -= self._spread(self.zero)
            numbers *= self._spread(self.scale)
        return numbers

    def _spread(self, parameter: Array) -> Array:
        for axis in self.varying_axes:
            parameter = parameter.take(np.arange(self.shape[axis]) // self.blocks[axis], axis)
        return parameter

    def transposed(self, perm: tuple[int, ...]) -> QuantizedArray:
        codes, scale, zero = (x.transpose(perm) for x in (self.codes, self.scale, self.zero))
        blocks = tuple(self.blocks[axis] for axis in perm)
        return replace(self, codes=codes, scale=scale, zero=zero, blocks=blocks)

    def reshaped(self, shape: tuple[int, ...]) -> QuantizedArray | None:
        """None unless each axis that has several blocks stays as it is."""
        places = {(math.prod(shape[:axis]), n): axis for axis, n in enumerate(shape)}
        blocks, counts = list(shape), [1] * len(shape)
        for axis in self.varying_axes:
            if (new := places.get((math.prod(self.shape[:axis]), self.shape[axis]))) is None:
                return None
            blocks[new], counts[new] = self.blocks[axis], self.scale.shape[axis]
        codes, scale = self.codes.reshape(shape), self.scale.reshape(counts)
        return QuantizedArray(codes, scale, self.zero.reshape(counts), tuple(blocks), self.levels)

    def sliced(self, axis: int, start: int, count: int) -> QuantizedArray | None:
        """None unless the part starts where a block does."""
        size, ahead = self.blocks[axis], (slice(None),) * axis
        codes = self.codes[(*ahead, slice(start, start + count))]
        if axis not in self.varying_axes:
            return replace(self, codes=codes, blocks=tuple(replaced(self.blocks, axis, count)))  # type: ignore[arg-type]
        part = (*ahead, slice(start // size, -(-(start + count) // size)))
        fitting = self.scale[part], self.zero[part]
        return None if start % size else QuantizedArray(codes, *fitting, self.blocks, self.levels)

    def rearranged(self, view: Callable[[Array], Array]) -> QuantizedArray | None:
        """Any view. None if it scatters the scales, so that few codes would share each."""
        codes = view(self.codes)
        spread = (np.broadcast_to(self._spread(x), self.shape) for x in (self.scale, self.zero))
        scale, zero = map(view, spread)
        for axis in range(codes.ndim):
            firsts = scale.take([0], axis), zero.take([0], axis)
            if (scale == firsts[0]).all() and (zero == firsts[1]).all():
                scale, zero = firsts
        blocks = tuple(n // count for n, count in zip(codes.shape, scale.shape, strict=True))
        shared = math.prod(blocks) >= FEWEST_SHARING
        return QuantizedArray(codes, scale, zero, blocks, self.levels) if shared else None


class QuantizedConstant(Constant):
    """A constant that products and lookups read as its codes. Others get the numbers, `array`.

    With a narrow `dtype` those are rounded to it, but widening them gives the exact ones back.
    """

    def __init__(self, quantized: QuantizedArray, dtype: DType | None = None) -> None:
        self.quantized = quantized
        self.dtype = quantized.scale.dtype if dtype is None else dtype

    @cached_property
    def array(self) -> Array:
        with np.errstate(over="ignore"):
            return self.quantized.dequantized().astype(self.dtype, copy=False)

    def infer(self) -> Type:
        return Type(self.dtype, self.quantized.shape)

    def _key(self) -> tuple[object, ...]:
        parts = self.dtype.name, *vars(self.quantized).values()
        return tuple(Constant(part) if isinstance(part, np.ndarray) else part for part in parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, QuantizedConstant) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"QuantizedConstant({self.quantized.codes.dtype}, {list(self.quantized.blocks)})"


def narrowest(numbers: Array) -> Array:
    """Scales or zero points in the smallest type that holds them exactly."""
    with np.errstate(all="ignore"):
        copies = (numbers.astype(dtype) for dtype in (*dtypes.BYTES, dtypes.FLOAT16))
        return next((copy for copy in copies if np.array_equal(copy, numbers)), numbers)


def quantized_of(value: Value) -> QuantizedArray | None:
    return value.op.quantized if isinstance(value.op, QuantizedConstant) else None


def is_quantized(value: Value) -> bool:
    """Whether it is a quantised constant, seen through any views and casts."""
    while isinstance(value.op, View | Cast):
        value = value.inputs[0]
    return isinstance(value.op, QuantizedConstant)
