"""ONNX Runtime's products and lookups of weights that are quantised in blocks."""

import math

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.onnx.registry import microsoft
from graphsink.ir import Value, dims, dtypes
from graphsink.ir.dtypes import FLOAT32, INT32, UINT8
from graphsink.ops.composites import slicing
from graphsink.ops.composites.quantization import dequantize, expect_type, stored_as
from graphsink.ops.products import MatMul, QuantizingMatMul, multiply
from graphsink.ops.views import replaced

CODE_TYPES = {2: np.dtype("uint2"), 4: np.dtype("uint4"), 8: UINT8}
FOUR_BITS = (np.dtype("uint4"), np.dtype("int4"))
ACTIVATION_TYPES = (FLOAT32, *dtypes.HALVES)
INT8_ACCURACY = 4

# What the codes of bitsandbytes stand for, by `quant_type`: FP4, then NF4.
_FP4_MAGNITUDES = np.array([0, 0.0625, 8, 12, 4, 6, 2, 3]) / 12
_NF4 = [
    -1, -0.6961928, -0.52507305, -0.3949175, -0.28444138, -0.18477343, -0.091050036, 0,
    0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1,
]  # fmt: skip
LEVELS = np.array([[*_FP4_MAGNITUDES, *-_FP4_MAGNITUDES], _NF4], FLOAT32)


def _check_bits(bits: int) -> None:
    if bits not in CODE_TYPES:
        raise ModelError(f"bits must be 2, 4 or 8, not {bits}")


def _check_block_size(size: int) -> None:
    if size < 16 or size & (size - 1):
        raise ModelError(f"block_size must be a power of two of at least 16, not {size}")


def _check_sizes(depth: int, width: int) -> None:
    if min(depth, width) < 1:
        raise ModelError(f"K and N must be positive, not {depth} and {width}")


def _shaped(x: Value, shape: tuple[int, ...], what: str) -> Value:
    """Older files store these tensors flat."""
    flat = x.rank == 1 and x.size == dims.product(shape)
    return ops.reshape(x, shape) if flat else ops.expect_shape(x, shape, what)


def _unpacked(packed: Value, bits: int, *, high_first: bool = False) -> Value:
    """The codes in each byte, along the last axis."""
    if bits == 8:
        return packed
    shifts, mask = np.arange(0, 8, bits, dtype=UINT8)[:: -1 if high_first else 1], (1 << bits) - 1
    if (array := ops.known_or_none(packed)) is None:
        fields = ops.shift_right(ops.unsqueeze(packed, -1), ops.constant(shifts)) & mask
        fields = ops.cast(fields, CODE_TYPES[bits])
    else:  # folding would refuse a large result that is larger than its input
        codes = np.empty((*array.shape, len(shifts)), UINT8)
        for place, shift in enumerate(shifts):
            codes[..., place] = array >> shift & mask
        fields = ops.constant(codes.view(CODE_TYPES[bits]))
    return ops.reshape(fields, (*packed.shape[:-1], packed.shape[-1] * len(shifts)))


def _zero_points(zeros: Value | None, scales: Value, bits: int) -> Value:
    """One for each scale, or the middle code for all."""
    if zeros is None:
        return ops.constant(1 << bits - 1, CODE_TYPES[bits])
    *rows, count = map(dims.fixed, scales.shape)
    if expect_type(zeros, [UINT8, scales.dtype], "zero_points").dtype != UINT8:
        return ops.widen(_shaped(zeros, (*rows, count), "zero_points"))
    packed = _shaped(zeros, (*rows, -(-count * bits // 8)), "zero_points")
    return ops.slice_axis(_unpacked(packed, bits), -1, 0, count)


def _regrouped(
    a: Value, codes: Value, scales: Value, zeros: Value, groups: Value, block_size: int
) -> tuple[Value, Value]:
    """The operands, where `groups` gives the block of each column of `codes`."""
    depth, count = dims.fixed(codes.shape[1]), scales.shape[1]
    if groups.rank == 1 and groups.size == count * block_size:
        groups = ops.slice_axis(groups, 0, 0, depth)
    groups = ops.expect_shape(expect_type(groups, [INT32], "g_idx"), (depth,), "g_idx")
    if (array := ops.known_or_none(groups)) is not None:
        if array.min() < 0 or array.max() >= count:
            raise ModelError(f"g_idx must lie between 0 and {count - 1}")
        order = np.argsort(array, kind="stable")
        if np.array_equal(array[order], np.arange(depth) // block_size):
            # Sorting both operands along the depth makes the blocks whole again.
            if (order != np.arange(depth)).any():
                a, codes = (ops.take(x, ops.constant(order), -1) for x in (a, codes))
            return a, dequantize(codes, scales, zeros, 1, block_size)
    scales, zeros = (ops.take(x, groups, 1) if x.rank else x for x in (scales, zeros))
    return a, dequantize(codes, scales, zeros, 1, 1)


@microsoft("MatMulNBits")
def matmul_n_bits(
    a: Value,
    b: Value,
    scales: Value,
    zeros: Value | None = None,
    groups: Value | None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
    weight_prepacked: int = 0,
) -> Value:
    _check_bits(bits)
    _check_block_size(block_size)
    _check_sizes(K, N)
    if accuracy_level not in range(INT8_ACCURACY + 1):
        raise ModelError(f"accuracy_level must lie between 0 and 4, not {accuracy_level}")
    if weight_prepacked:
        raise UnsupportedError("its weights are packed for a GPU", hint="export it for the CPU")
    dtype, count = expect_type(a, ACTIVATION_TYPES, "A").dtype, -(-K // block_size)
    a = ops.widen(ops.expect_shape(a, (*a.shape[:-1], K), "A"))
    shape = N, count, block_size * bits // 8
    if (
        b.size == 0
        and b.rank == 3
        and all(n in (0, m) for n, m in zip(b.shape, shape, strict=True))
    ):
        y = ops.full((*a.shape[:-1], N), 0, FLOAT32)  # an omitted projection
    else:
        packed = _shaped(expect_type(b, [UINT8], "B"), shape, "B")
        codes = ops.slice_axis(_unpacked(ops.reshape(packed, (N, count * shape[2])), bits), 1, 0, K)
        scales = _shaped(expect_type(scales, [dtype], "scales"), (N, count), "scales")
        zeros = _zero_points(zeros, scales, bits)
        if groups:
            a, weights = _regrouped(a, codes, scales, zeros, groups, block_size)
        else:
            weights = dequantize(codes, scales, zeros, 1, block_size)
        op = QuantizingMatMul() if accuracy_level == INT8_ACCURACY else MatMul()
        y = multiply(op, a, ops.move_axis(weights, 0, 1))
    if bias:
        y += ops.widen(ops.expect_shape(expect_type(bias, [dtype], "bias"), (N,), "bias"))
    return ops.cast(y, dtype)


@microsoft("MatMulBnb4")
def matmul_bnb4(
    a: Value,
    b: Value,
    absmax: Value,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: int,
    transB: int = 1,
    training_mode: int = 0,  # it only tells an optimiser what the backward pass needs
) -> Value:
    _check_block_size(block_size)
    _check_sizes(K, N)
    if quant_type not in (0, 1):
        raise ModelError(f"quant_type is 0 for FP4 or 1 for NF4, not {quant_type}")
    dtype = expect_type(a, ACTIVATION_TYPES, "A").dtype
    packed = ops.expect_shape(expect_type(b, [UINT8], "B"), (-(-N * K // 2),), "B")
    codes = ops.reshape(ops.slice_axis(_unpacked(packed, 4, high_first=True), 0, 0, N * K), (N, K))
    scales = expect_type(absmax, [dtype], "absmax")
    scales = ops.expect_shape(scales, (-(-N * K // block_size),), "absmax")
    size = math.gcd(K, block_size)  # blocks run on from row to row, so they are cut into pieces
    scales = slicing.repeat(scales, 0, block_size // size, each=True)
    scales = ops.reshape(ops.slice_axis(scales, 0, 0, N * K // size), (N, K // size))
    weights = dequantize(codes, scales, None, 1, size, LEVELS[quant_type])
    weights = ops.move_axis(weights, 0, 1) if transB else weights
    return ops.cast(ops.matmul(ops.widen(a), weights), dtype)


def _table(
    data: Value, scales: Value, zeros: Value | None, axis: int, block_size: int, bits: int
) -> Value:
    """The whole of what GatherBlockQuantized gathers from."""
    small_floats = dtypes.is_float(data.dtype) and data.dtype.itemsize == 1
    if small_floats and block_size == 0:
        block_size = max(1, dims.fixed(data.shape[axis]))
    else:
        _check_block_size(block_size)
    if scales.rank != data.rank:
        raise ModelError(f"scales has shape {list(scales.shape)}, but must have rank {data.rank}")
    if small_floats:
        if zeros:
            raise ModelError(f"data of {data.dtype} takes no zero_points")
        scales = ops.broadcast(scales, replaced(data.shape, axis, scales.shape[axis]))
    elif expect_type(data, [UINT8, *FOUR_BITS], "data").dtype == UINT8:
        _check_bits(bits)
        if bits < 8 and axis != data.rank - 1:
            raise ModelError("quantize_axis must be the last, along which the codes are packed")
        data = _unpacked(data, bits)
        zeros = _zero_points(zeros and expect_type(zeros, [UINT8], "zero_points"), scales, bits)
    elif bits != 4:
        raise ModelError(f"bits must be 4 for data of {data.dtype}, not {bits}")
    elif zeros:
        zeros = expect_type(zeros, [data.dtype], "zero_points")
        zeros = ops.expect_shape(zeros, scales.shape, "zero_points")
    return stored_as(dequantize(data, scales, zeros, axis, block_size), scales.dtype)


@microsoft("GatherBlockQuantized")
def gather_block_quantized(
    data: Value,
    indices: Value,
    scales: Value,
    zeros: Value | None = None,
    *,
    bits: int = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
) -> Value:
    if dims.symbols(*data.shape, *scales.shape):
        raise UnsupportedError("data and scales need fixed shapes")
    axis, quantize_axis = (ops.axis_of(each, data.rank) for each in (gather_axis, quantize_axis))
    table = _table(data, scales, zeros, quantize_axis, block_size, bits)
    indices = ops.cast(expect_type(indices, [INT32, dtypes.INT64], "indices"), dtypes.INT64)
    inside = (indices >= -table.shape[axis]) & (indices < table.shape[axis])
    taken = ops.take(table, ops.where(inside, indices, 0), axis)
    inside = ops.reshape(inside, (*inside.shape, *[1] * (table.rank - axis - 1)))
    return ops.where(inside, taken, 0)  # unlike Gather, which stops the run
