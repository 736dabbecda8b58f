"""The primitive of non-maximum suppression, in which each choice depends on all before it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.ir import Array, Op, Type, Value, dtypes


@dataclass(frozen=True)
class Suppression(Op):
    """For each image and class, the positions of the `count` best boxes that are kept, then -1.

    The float32 `corners` are [images, boxes, 4]: two low coordinates, then two high ones. `scores`
    and `eligible` are [images, classes, boxes]. A box is dropped if its intersection over union
    with a better one that was kept exceeds the scalar `overlap`. Ties go to the earlier box.
    """

    count: Any

    def infer(self, corners: Value, scores: Value, eligible: Value, overlap: Value) -> Type:
        return Type(dtypes.INT64, (*scores.shape[:2], self.count))

    def reference(self, corners: Array, scores: Array, eligible: Array, overlap: Array) -> Array:
        result = np.full((*scores.shape[:2], self.count), -1, np.int64)
        for row in np.ndindex(scores.shape[:2]):
            low, high = np.split(corners[row[0]], 2, axis=1)
            area, alive = (high - low).prod(1), np.flatnonzero(eligible[row])
            alive = alive[np.argsort(-scores[row][alive], kind="stable")]
            for place in range(self.count):
                if not alive.size:
                    break
                best, alive = alive[0], alive[1:]
                result[(*row, place)] = best
                shared = np.minimum(high[alive], high[best]) - np.maximum(low[alive], low[best])
                both = np.maximum(shared, 0).prod(1)
                alive = alive[~(both / (area[alive] + area[best] - both) > overlap)]
        return result
