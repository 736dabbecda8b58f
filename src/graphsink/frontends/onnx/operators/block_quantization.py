"""ONNX Runtime's products and lookups of weights that are quantised in blocks."""

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.onnx.registry import microsoft
from graphsink.ir import Value, dims, dtypes
from graphsink.ir.dtypes import FLOAT32, INT32, UINT8
from graphsink.ops.composites.quantization import dequantize, expect_type
from graphsink.ops.products import MatMul, QuantizingMatMul, multiply

CODE_TYPES = {2: np.dtype("uint2"), 4: np.dtype("uint4"), 8: UINT8}
ACTIVATION_TYPES = (FLOAT32, dtypes.FLOAT16, dtypes.BFLOAT16)
INT8_ACCURACY = 4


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


def _unpacked(packed: Value, bits: int) -> Value:
    """The codes in each byte, lowest bits first, along the last axis."""
    if bits == 8:
        return packed
    shifts, mask = np.arange(0, 8, bits, dtype=UINT8), (1 << bits) - 1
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
