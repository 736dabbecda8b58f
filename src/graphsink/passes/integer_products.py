"""Products of quantised tensors, as exact sums of bytes.

The kernels multiply uint8 activations by int8 weights, which is what x86 has instructions for.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphsink import ops
from graphsink.ir import Array, Dim, Node, Value, dims
from graphsink.ir.dtypes import FLOAT32, HALVES, INT8, INT32, UINT8
from graphsink.ops.composites import slicing
from graphsink.ops.elementwise import Cast
from graphsink.ops.indexing import Pad
from graphsink.ops.products import Conv, MatMul
from graphsink.ops.quantized import Dequantize, Quantize, QuantizedArray, quantized_of
from graphsink.ops.sources import Require
from graphsink.ops.views import Reshape, View
from graphsink.passes.matching import array_of, scalar_of
from graphsink.passes.rewrite import rule

LARGEST_TERM = 255 * 255
EXACT_IN_FLOAT = 2**24  # float32 holds every integer up to this


class Codes(NamedTuple):
    """The inputs of a `Dequantize`."""

    codes: Value
    scale: Value
    zero: Value


def _with_rows_regrouped(old: Codes, x: Value) -> Codes | None:
    """`old` in the shape of `x`, if each row stays whole and has one scale and zero point."""
    parameters = old.scale, old.zero
    by_row = all(each.shape[-1:] in ((), (1,)) for each in parameters)
    if not by_row or old.codes.shape[-1:] != x.shape[-1:]:
        return None
    columns = (ops.broadcast(each, (*old.codes.shape[:-1], 1)) for each in parameters)
    return Codes(x.op(old.codes), *(ops.reshape(each, (*x.shape[:-1], 1)) for each in columns))


def _codes_of(x: Value) -> Codes | None:
    """Looks through views and padding, if one scale serves the whole tensor."""
    if isinstance(x.op, Dequantize):
        return Codes(*x.inputs) if x.inputs[0].shape == x.shape else None
    if isinstance(x.op, Cast) and x.inputs[0].dtype in HALVES and x.dtype == FLOAT32:
        half = x.inputs[0]  # a float16 model rounds what it dequantises, and the product need not
        return _codes_of(half.inputs[0]) if isinstance(half.op, Cast) else None
    pads = isinstance(x.op, Pad) and scalar_of(x.inputs[1]) == 0
    if not (pads or isinstance(x.op, View | Require)) or not (inner := _codes_of(x.inputs[0])):
        return None
    if inner.scale.size != 1 or inner.zero.size != 1:
        return _with_rows_regrouped(inner, x) if isinstance(x.op, Reshape) else None
    scale, zero = ops.reshape(inner.scale, ()), ops.reshape(inner.zero, ())
    return Codes(x.op(inner.codes, *[zero] * pads), scale, zero)


def _shifted(signed: Value) -> Value:
    return Quantize()(ops.cast(signed, FLOAT32), ops.constant(128, UINT8))


def _made_unsigned(codes: Value) -> Value | None:
    """int8 codes plus 128, if their maker can give those at no cost."""
    if isinstance(codes.op, Quantize):
        return Quantize()(codes.inputs[0], _shifted(codes.inputs[1]))
    inner = _made_unsigned(codes.inputs[0]) if isinstance(codes.op, View | Require) else None
    return inner and codes.op(inner)


@rule(Dequantize)
def unsigned_codes(node: Node, codes: Value, scale: Value, zero: Value) -> Value | None:
    """Signed activations become unsigned, with a zero point 128 higher. Exact."""
    unsigned = _made_unsigned(codes) if codes.dtype == INT8 else None
    return unsigned and Dequantize()(unsigned, scale, _shifted(zero))


def _by_column(weights: QuantizedArray) -> bool:
    last = len(weights.shape) - 1
    return all(axis == last and weights.blocks[axis] == 1 for axis in weights.varying_axes)


def _as_int8(weights: QuantizedArray) -> tuple[Array, Array]:
    """The weights' codes in int8, and their zero points, which are 0 if that is possible."""
    codes, zero = weights.codes, weights.zero.reshape(-1).astype(INT32)
    rows = codes.reshape(-1, codes.shape[-1])
    fits = (rows.min(0) - zero).min() >= -128 and (rows.max(0) - zero).max() <= 127
    shift = zero if fits else np.full_like(zero, 128 * (codes.dtype == UINT8))
    return (codes - shift.astype(codes.dtype) if shift.any() else codes).view(INT8), zero - shift


def _totals(x: Value, zero: Value) -> Value:
    """Of `x - zero`, along the last axis."""
    return ops.reduce(ops.cast(x, INT32), "add", [-1]) - ops.cast(zero, INT32) * x.shape[-1]


def _window_sums(op: Conv, x: Value, zero: Value, weights: Array) -> Value:
    """What the convolution gives if every weight is 1. No such sum reaches 2**24."""
    *window, channels, filters = weights.shape
    if op.groups > 1:
        x = ops.reshape(x, (*x.shape[:-1], op.groups, channels))
    pixels = ops.cast(_totals(x, zero), FLOAT32)
    taps = op.patches(ops.squeeze(pixels, -1) if op.groups > 1 else pixels, window)
    sums = ops.cast(ops.reduce(taps, "add", range(-len(window), 0), keep=False), INT32)
    if op.groups == 1:
        return sums
    return slicing.repeat(sums, sums.rank - 1, filters // op.groups, each=True)


def _sums(op: MatMul | Conv, x: Value, zero: Value, weights: QuantizedArray) -> Value:
    """(x - zero) times the weights less their zero points, in int32."""
    if isinstance(op, Conv) and op.groups > 1 and weights.shape[-2] == 1:
        centred = weights.codes.astype(np.int16) - weights.zero.astype(np.int16)
        return op(x, ops.constant(centred), ops.reshape(zero, ()))
    codes, weight_zero = _as_int8(weights)
    shared = ops.reshape(zero, ()) if zero.size == 1 else ops.constant(0, UINT8)
    sums = op(x, ops.constant(codes), shared)
    if zero.size != 1:  # one for each row
        sums -= ops.cast(zero, INT32) * ops.constant(codes.sum(-2, INT32, keepdims=True))
    if weight_zero.any():
        zero = shared if zero.size == 1 else zero
        totals = _window_sums(op, x, zero, codes) if isinstance(op, Conv) else _totals(x, zero)
        sums -= totals * ops.constant(weight_zero)
    return sums


def _suits_kernels(op: MatMul | Conv, x: Codes, weights: QuantizedArray) -> bool:
    if weights.bits != 8 or not weights.is_linear or not _by_column(weights):
        return False
    depth, parameters = math.prod(weights.shape[:-1]), (x.scale, x.zero)
    if isinstance(op, Conv):
        # A depthwise kernel may sum in float32.
        most = EXACT_IN_FLOAT if op.groups > 1 and weights.shape[-2] == 1 else 2**31
        return all(each.size == 1 for each in parameters) and depth * LARGEST_TERM < most
    by_row = all(each.shape[-1:] in ((), (1,)) for each in parameters)
    return by_row and depth == weights.shape[-2] and depth * LARGEST_TERM < 2**31


@rule(MatMul, Conv)
def integer_products(node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
    """Sums the codes exactly, and scales once. A float result rounds less than it did."""
    op, quantized = node.op, quantized_of(weights)
    assert isinstance(op, MatMul | Conv)
    if not quantized or not (left := _codes_of(x)) or not _suits_kernels(op, left, quantized):
        return None
    codes, scale, point = left
    if codes.dtype == INT8:
        codes, point = _shifted(codes), _shifted(point)
    sums = ops.cast(_sums(op, codes, point, quantized), x.dtype)
    scale = ops.reshape(scale, ()) if scale.size == 1 else scale
    weight_scale = ops.constant(quantized.scale.reshape(-1))
    return sums * (scale * weight_scale) if scale.size == 1 else sums * scale * weight_scale


def _filled(weights: Value, axis: int, more: Dim) -> Value:
    """The kernel needs a constant, and folding may be off or refuse a large one."""
    widths = [(0, 0)] * weights.rank
    widths[axis] = 0, dims.fixed(more)
    return ops.constant(np.pad(weights.op.reference(), widths))


@rule(MatMul, Conv)
def fill_words(node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
    """The kernel reads four neighbouring bytes at once, so zero weights fill up the last four."""
    op, depth = node.op, weights.shape[-2]
    if weights.dtype != INT8 or not zero or depth % 4 == 0:
        return None
    if isinstance(op, Conv) and op.reads_along_rows(x):
        # A wider window is cheaper than more channels, and lets the image stay in its layout.
        if (more := -weights.shape[-3] % 4) == 0:
            return None
        return op(ops.pad_axis(x, -2, 0, more, *zero), _filled(weights, -3, more), *zero)
    groups, more = op.groups if isinstance(op, Conv) else 1, -depth % 4
    grouped = ops.pad_axis(ops.reshape(x, (*x.shape[:-1], groups, depth)), -1, 0, more, *zero)
    x = ops.reshape(grouped, (*x.shape[:-1], groups * (depth + more)))
    return op(x, _filled(weights, -2, more), *zero)


def _reach(x: Value) -> int | None:
    """A bound on the magnitude of int32 numbers that are bytes less a zero point."""
    if (array := array_of(x)) is not None:
        reach = max(1, -int(array.min(initial=0)), int(array.max(initial=0)))
        return reach if reach <= 255 else None
    if isinstance(x.op, View | Require) or (isinstance(x.op, Pad) and scalar_of(x.inputs[1]) == 0):
        return _reach(x.inputs[0])
    return 255 if isinstance(x.op, Dequantize) and scalar_of(x.inputs[1]) == 1 else None


def _chunked(x: Value, axis: int, longest: int) -> Value:
    """Splits `axis` into chunks and their elements. Zeros fill the last chunk."""
    depth = x.shape[axis]
    count = dims.ceil_div(depth, longest)
    size = dims.ceil_div(depth, count) if isinstance(depth, int) else longest
    x = ops.pad_axis(x, axis, 0, count * size - depth)
    return ops.reshape(x, (*x.shape[:axis], count, size, *x.shape[axis + 1 :]))


@rule(MatMul, Conv)
def multiply_bytes_as_floats(node: Node, a: Value, b: Value, *zero: Value) -> Value | None:
    """For what the integer kernels do not take. Exact: no sum in a chunk can pass 2**24."""
    if a.dtype != INT32 or not (left := _reach(a)) or not (right := _reach(b)):
        return None
    op, longest = node.op, EXACT_IN_FLOAT // (left * right)
    a, b = ops.cast(a, FLOAT32), ops.cast(b, FLOAT32)
    if isinstance(op, Conv):
        fits = dims.at_most(dims.product(b.shape[:-1]), longest)
        return ops.cast(replace(op, exact=True)(a, b), INT32) if fits else None
    if dims.at_most(a.shape[-1], longest):
        return ops.cast(op(a, b), INT32)
    rows = ops.move_axis(_chunked(a, a.rank - 1, longest), -2, -3)
    partial_sums = ops.matmul(rows, _chunked(b, b.rank - 2, longest))
    return ops.reduce(ops.cast(partial_sums, INT32), "add", [-3], keep=False)


RULES = [unsigned_codes, integer_products]
