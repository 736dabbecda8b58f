"""Notices when a weight no longer has the values that were packed into a model.

A tensor's version counter misses writes through `.data` and through NumPy. So a frozen weight gets
a copy-on-write clone instead: the two share their memory until anything in torch asks to write to
the weight, or hands out its address, and then the weight moves. Equal addresses mean equal values.
Only memory from torch's allocator can have a clone, so weights in a mapped checkpoint move there.
"""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch

from graphsink.frontends.torch.tensors import array_of


class Frozen(Protocol):
    tensor: Any  # to read the values from

    def holds(self, weight: Any) -> bool:
        """Whether `weight` has the values that were frozen."""


def freeze(weights: Mapping[int, Any], *, trusting: bool) -> dict[int, Frozen]:
    """Leaves out those whose changes might go unseen, unless the caller is `trusting`."""
    frozen, checkpoints = dict[int, Frozen](), _mapped_checkpoints() if weights else []
    for key, weight in weights.items():
        # A loader leaves behind the tensor that it took a view of, and keeps no way to write.
        mapped = any(weight.const_data_ptr() in addresses for addresses in checkpoints)
        if mapped and _holders(weight) <= 1 + weight._is_view():
            with torch.inference_mode(weight.is_inference()):
                weight.data = weight.detach().clone()
        if (clone := _clone(weight)) is not None:
            frozen[key] = _Watched(clone)
        elif trusting:
            frozen[key] = _Trusted(weight)
    return frozen


def _mapped_checkpoints() -> list[range]:
    """The addresses of this process's private mappings of safetensors files."""
    found = []
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, access, *_, path = line.split(maxsplit=5)
        if access == b"rw-p" and os.path.isfile(path):
            with contextlib.suppress(OSError), open(path, "rb") as file:
                if file.read(10)[4:] == b'\0\0\0\0{"':  # the length of a JSON header, and its start
                    found.append(range(*(int(end, 16) for end in addresses.split(b"-"))))
    return found


def _holders(weight: Any) -> int:
    """The number of tensors in a weight's storage."""
    storage = weight.untyped_storage()
    return int(torch._C._storage_Use_Count(storage._cdata)) - 1  # `storage` counts too


def _clone(weight: Any) -> Any:
    """None if something outside torch may already know the weight's address."""
    storage = weight.untyped_storage()
    if _holders(weight) > 1 or not storage.resizable() or storage.is_shared():
        return None
    try:
        return torch._lazy_clone(weight.detach())
    except RuntimeError:  # the memory is not from torch's allocator
        return None


class _Watched:
    def __init__(self, clone: Any) -> None:
        self.tensor = clone

    def holds(self, weight: Any) -> bool:
        if weight.const_data_ptr() == (clone := self.tensor).const_data_ptr():
            return True
        old, new = (array_of(x).reshape(-1).view(np.uint8) for x in (clone, weight))
        same = np.array_equal(old, new)  # asking for the address changes nothing
        del new  # which shares the weight's memory
        if same and (clone := _clone(weight)) is not None:
            self.tensor = clone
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
