"""Sequences and optionals at a model's boundary, where compiled code takes and gives only tensors.

A user passes a sequence as a list of arrays, and an optional as its element or None.
"""

import math
from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

import numpy as np

from graphsink.errors import InputError
from graphsink.runtime.tensors import dtype_named


class Container(TypedDict):
    """Names the tensors that stand for one input or output. It is plain JSON."""

    data: str  # the tensor, or a sequence's items, flat and end to end
    shapes: NotRequired[str]  # for a sequence: int64 [items, highest rank], filled up with -1
    present: NotRequired[str]  # for an optional: a bool scalar
    dtype: NotRequired[str]  # for an input
    shape: NotRequired[list[int | None]]  # for an input: of the tensor, or of every item


def pack_feeds(containers: Mapping[str, Container], feeds: Mapping[str, Any]) -> dict[str, Any]:
    """`feeds` with each container replaced by its tensors. An optional may be left out."""
    packed = {name: feed for name, feed in feeds.items() if name not in containers}
    for name, container in containers.items():
        feed, dtype, shape = feeds.get(name), dtype_named(container["dtype"]), container["shape"]
        if "present" in container:
            packed[container["present"]] = np.array(feed is not None)
        elif feed is None:
            raise InputError(f"input '{name}' is missing")
        if "shapes" not in container:
            blank = np.zeros([dim or 0 for dim in shape], dtype) if feed is None else feed
            packed[container["data"]] = _checked(blank, container, f"input '{name}'")
            continue
        if not isinstance(feed, list | tuple | None):
            raise InputError(f"input '{name}' is a sequence, so it takes a list of arrays")
        items = [_checked(x, container, f"item {i} of '{name}'") for i, x in enumerate(feed or ())]
        packed[container["data"]] = np.concatenate([np.empty(0, dtype), *map(np.ravel, items)])
        shapes = np.array([item.shape for item in items], np.int64)
        packed[container["shapes"]] = shapes.reshape(len(items), len(shape))
    return packed


def unpack_results(
    containers: Mapping[str, Container], results: Mapping[str, Any]
) -> dict[str, Any]:
    """`results`, in the same order, with the tensors of each container replaced by it."""
    owners = {container["data"]: name for name, container in containers.items()}
    extras = {c.get(role) for c in containers.values() for role in ("shapes", "present")}
    unpacked = {}
    for name, array in results.items():
        if name in owners:
            unpacked[owners[name]] = _unpack(containers[owners[name]], results)
        elif name not in extras:
            unpacked[name] = array
    return unpacked


def _unpack(container: Container, results: Mapping[str, Any]) -> Any:
    data = results[container["data"]]
    if "present" in container and not results[container["present"]]:
        return None
    if "shapes" not in container:
        return data
    items, end = [], 0
    for row in results[container["shapes"]].tolist():
        shape = [dim for dim in row if dim >= 0]
        start, end = end, end + math.prod(shape)
        items.append(data[start:end].reshape(shape))
    return items


def _checked(feed: Any, container: Container, what: str) -> Any:
    array, shape = np.asarray(feed), container["shape"]
    fits = all(want in (None, have) for want, have in zip(shape, array.shape, strict=False))
    if array.dtype.name != container["dtype"] or array.ndim != len(shape) or not fits:
        wanted = f"{container['dtype']}{shape}".replace("None", "?")
        raise InputError(f"{what} is {array.dtype}{list(array.shape)}, but must be {wanted}")
    return array
