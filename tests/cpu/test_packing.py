import itertools

import numpy as np
import pytest

from graphsink.backends.host.weights import Packed, Packing, WeightSection


@pytest.mark.parametrize(("dtype", "group"), [("f4", 1), ("f2", 1), ("i2", 2), ("i1", 4)])
def test_each_weight_lies_where_the_packing_says(dtype, group):
    depth, columns, panel, lanes = 6, 10, 8, 4
    array = np.arange(1, 2 * depth * columns + 1).astype(dtype).reshape(2, 2, 3, columns)
    packed = Packed(array, array.dtype, Packing(panel, lanes, group), depth)
    section = WeightSection(merges=False)
    section.offset(packed)

    filled = np.pad(array.reshape(2, depth, columns), [(0, 0), (0, group), (0, lanes)])
    panels = range(8), range(8, 12)  # the last is filled up to a vector
    places = itertools.product(range(2), panels, range(0, depth, group))
    expected = [filled[g, k + i, n] for g, part, k in places for n in part for i in range(group)]
    assert packed.size == len(expected)
    assert np.frombuffer(b"".join(section), dtype)[: packed.size].tolist() == expected
