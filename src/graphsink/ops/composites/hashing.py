"""Looking up tuples of integers in a table that is known at build time."""

import itertools
from collections.abc import Sequence
from functools import reduce

import numpy as np

from graphsink import ops
from graphsink.ir import Array, Value, dtypes
from graphsink.ops.indexing import Take

SPARE_BITS = 3  # with at least 8 buckets for each row, few rows share one


class HashTable:
    """The rows of an int64 matrix, sorted by their hash. Its top bits number the bucket."""

    def __init__(self, rows: Array) -> None:
        for seed in itertools.count():  # until unequal rows have unequal hashes
            factors = np.random.default_rng(seed).integers(0, 2**64, rows.shape[1], np.uint64) | 1
            hashes = rows.astype(np.uint64) @ factors
            hashes, places, groups = np.unique(hashes, return_index=True, return_inverse=True)
            if np.array_equal(rows[places[groups]], rows):
                break
        self._rows, self._factors, self._hashes, self._places = rows, factors, hashes, places
        self.firsts: Array = places[groups]  # for each row, the first that equals it

    def find(self, columns: Sequence[Value]) -> tuple[Value, Value]:
        """For each tuple across `columns`, the number of a row, and whether that row equals it."""
        wide = (ops.cast(column, dtypes.UINT64) for column in columns)
        key = reduce(Value.__add__, map(Value.__mul__, wide, self._factors.tolist()))
        bits = len(self._hashes).bit_length() + SPARE_BITS
        sizes = np.bincount((self._hashes >> (64 - bits)).astype(np.int64), minlength=1 << bits)
        starts = np.minimum(np.cumsum(sizes) - sizes, len(self._hashes) - 1)
        slot = _at(starts, ops.cast(ops.shift_right(key, 64 - bits), dtypes.INT64))
        stops = np.append(self._hashes[:-1], np.uint64(2**64 - 1))  # no key passes the last slot
        for _ in range(sizes.max() - 1):
            slot += ops.cast(_at(stops, slot) < key, dtypes.INT64)
        place = _at(self._places, slot)
        same = map(ops.equal, columns, (_at(column, place) for column in self._rows.T))
        return place, reduce(Value.__and__, same)


def _at(table: Array, position: Value) -> Value:
    return Take(0)(ops.constant(table), position)
