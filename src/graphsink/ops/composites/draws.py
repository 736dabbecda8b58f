"""Random numbers with no state: each element is a hash of its position and a key."""

import hashlib
import math

import ml_dtypes

from graphsink import ops
from graphsink.ir import DType, Shape, Value, dims, dtypes
from graphsink.ops.composites.gathering import positions
from graphsink.ops.indexing import Take


def uniform(shape: Shape, dtype: DType, key: str) -> Value:
    """Numbers in [0, 1), from the SplitMix64 sequence that `key` selects."""
    start = int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest(), "little")
    bits = ops.cast(ops.iota(dims.product(shape)), dtypes.UINT64) * 0x9E3779B97F4A7C15 + start
    bits = (bits ^ ops.shift_right(bits, 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ ops.shift_right(bits, 27)) * 0x94D049BB133111EB
    bits ^= ops.shift_right(bits, 31)
    # More bits than the type holds could round up to 1.
    precision = int(ml_dtypes.finfo(dtype).nmant) + 1  # type: ignore[no-untyped-call]
    whole = ops.cast(ops.shift_right(bits, 64 - precision), dtypes.arithmetic_type(dtype))
    return ops.reshape(ops.cast(whole * 2.0**-precision, dtype), shape)


def normal(shape: Shape, dtype: DType, key: str) -> Value:
    """Mean 0 and variance 1, by the Box-Muller transform."""
    radius = ops.sqrt(-2 * ops.log(1 - uniform(shape, dtype, key + " radius")))
    return radius * ops.cos(uniform(shape, dtype, key + " angle") * math.tau)


def categorical(logits: Value, count: int, key: str) -> Value:
    """`count` classes for each row of unnormalised log-probabilities."""
    rows, classes = logits.shape
    logits = ops.cast(logits, dtypes.FLOAT64)
    totals = ops.cumulative(ops.exp(logits - ops.reduce(logits, "max", [1])), "add", 1)
    marks = uniform((rows, count), dtypes.FLOAT64, key) * ops.slice_axis(totals, 1, classes - 1, 1)
    return _count_at_most(totals, marks)


def _count_at_most(table: Value, keys: Value) -> Value:
    """How many elements of each rising row do not exceed each of its keys, by binary search."""
    count, length = ops.full(keys.shape, 0, dtypes.INT64), table.shape[1]
    flat, before = ops.reshape(table, (table.size,)), positions(table.shape, 0) * length - 1
    for bit in reversed(range(int(dims.bounds(length)[1]).bit_length())):
        further = ops.minimum(count + (1 << bit), length)
        count = ops.where(Take(0)(flat, before + further) <= keys, further, count)
    return count
