"""Bounds the constants that a build makes, so that a small file cannot grow into gigabytes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from weakref import WeakValueDictionary

import numpy as np

from graphsink.ir import Array

FREE_ELEMENTS = 1 << 26
FOR_EACH_STORED = 16  # a weight may be cast, scaled and transposed, and each step counts
SHAPE_SIZED = 256  # shape arithmetic must fold whatever is left


class FoldBudget:
    """Counts elements. It reads no clock and no free memory, so builds stay reproducible."""

    def __init__(self) -> None:
        self._left = FREE_ELEMENTS
        self._counted: WeakValueDictionary[int, Array] = WeakValueDictionary()

    def spend(self, elements: int, operands: Iterable[Array] = ()) -> bool:
        """Whether that many may be made. Operands that the model itself stores pay in, once."""
        self._left += FOR_EACH_STORED * sum(map(self.count, operands))
        if elements > max(self._left, SHAPE_SIZED):
            return False
        self._left = max(0, self._left - elements)
        return True

    def count(self, array: Array) -> int:
        """The elements in the memory behind `array`, the first time that it is seen."""
        while isinstance(array.base, np.ndarray):
            array = array.base
        if id(array) in self._counted:
            return 0
        self._counted[id(array)] = array
        return array.size


_current: ContextVar[FoldBudget] = ContextVar("allowance")


def current() -> FoldBudget:
    return _current.get(None) or FoldBudget()


@contextmanager
def renewed() -> Iterator[None]:
    """One allowance for all the folding in a stage of a build."""
    token = _current.set(FoldBudget())
    try:
        yield
    finally:
        _current.reset(token)
