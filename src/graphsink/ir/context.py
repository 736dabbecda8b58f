"""What the nodes of one build share. They carry it, so the functions of `ops` need no argument."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

FREE_ELEMENTS = 1 << 26
PER_WEIGHT_ELEMENT = 16  # a weight may be cast, scaled and transposed, and each step counts
SHAPE_SIZED = 256  # results this small always fold, since shape arithmetic depends on it


class FoldBudget:
    """Bounds the constants that a build makes, so that a small file cannot grow into gigabytes.

    It counts elements, and reads no clock and no free memory, so builds stay reproducible.
    """

    def __init__(self) -> None:
        self._left = FREE_ELEMENTS
        self._seen = WeakValueDictionary[int, Any]()

    def spend(self, elements: int, operands: Iterable[np.ndarray[Any, Any]]) -> bool:
        """Whether that many may be made. Each weight of the model raises the budget, once."""
        self._left += PER_WEIGHT_ELEMENT * sum(map(self.mark_seen, operands))
        if elements > max(self._left, SHAPE_SIZED):
            return False
        self._left = max(0, self._left - elements)
        return True

    def mark_seen(self, array: np.ndarray[Any, Any]) -> int:
        """The number of elements in the memory behind `array`, or 0 if that was seen before."""
        while isinstance(array.base, np.ndarray):
            array = array.base
        if id(array) in self._seen:
            return 0
        self._seen[id(array)] = array
        return array.size


@dataclass(frozen=True)
class BuildContext:
    """One is made for reading a model, and a new one for each run of the passes over it."""

    fold_budget: FoldBudget = field(default_factory=FoldBudget)
    keeps_dead_branches: bool = False  # a constant condition does not remove the other branch
