"""Notices when a weight no longer has the values that were packed into a model.

A tensor's version counter misses writes through `.data` and through NumPy. So a frozen weight gets
a copy-on-write twin instead: the two share their memory until anything in torch asks to write to
the weight, or hands out its address, and then the weight moves. Equal addresses mean equal values.
"""

from typing import Any, Protocol

import numpy as np
import torch

from graphsink.frontends.torch.tensors import array_of


class Frozen(Protocol):
    tensor: Any  # to read the values from

    def holds(self, weight: Any) -> bool:
        """Whether `weight` has the values that were frozen."""


def freeze(weight: Any, *, trusting: bool) -> Frozen | None:
    """None if a change might go unseen, unless the caller is `trusting`."""
    if (twin := _twin(weight)) is not None:
        return _Watched(twin)
    return _Trusted(weight) if trusting else None


def _twin(weight: Any) -> Any:
    """None if something outside torch may already know the weight's address."""
    storage = weight.untyped_storage()
    alone = torch._C._storage_Use_Count(storage._cdata) <= 2  # the tensor, and `storage`
    if not (alone and storage.resizable()) or storage.is_shared():
        return None
    try:
        return torch._lazy_clone(weight.detach())
    except RuntimeError:  # the memory is not from torch's allocator
        return None


class _Watched:
    def __init__(self, twin: Any) -> None:
        self.tensor = twin

    def holds(self, weight: Any) -> bool:
        if weight.const_data_ptr() == (twin := self.tensor).const_data_ptr():
            return True
        old, new = (array_of(x).reshape(-1).view(np.uint8) for x in (twin, weight))
        same = np.array_equal(old, new)  # asking for the address changes nothing
        del new  # which shares the weight's memory
        if same and (twin := _twin(weight)) is not None:
            self.tensor = twin
            return True
        return False


class _Trusted:
    def __init__(self, weight: Any) -> None:
        self.tensor = weight.detach()  # kept, so that its address is not used again
        self._state = _state(weight)

    def holds(self, weight: Any) -> bool:
        return _state(weight) == self._state


def _state(weight: Any) -> tuple[int, int]:
    return weight.const_data_ptr(), 0 if weight.is_inference() else weight._version
