"""torch's dtypes and tensors as NumPy's. Dense data is not copied."""

from typing import Any

import numpy as np
import torch

from graphsink import ops
from graphsink.errors import UnsupportedError
from graphsink.ir import Array, DType, Operand, Value, dtypes
from graphsink.runtime.library import bytes_at

_NAMED = (dtypes.BOOL, *dtypes.INTEGERS, *dtypes.FLOATS, dtypes.FLOAT16, dtypes.BFLOAT16)
TORCH_DTYPES = {dtype: getattr(torch, dtype.name) for dtype in _NAMED}
DTYPES = {theirs: ours for ours, theirs in TORCH_DTYPES.items()}


def dtype_of(tensor: Any) -> DType:
    """Refuses a tensor that is not plain memory of this machine."""
    if tensor.dtype not in DTYPES:
        raise UnsupportedError(f"tensors of {tensor.dtype} are not supported")
    if tensor.device.type != "cpu":
        raise UnsupportedError(f"a tensor is on '{tensor.device}', not on the CPU")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_neg():
        raise UnsupportedError("sparse, nested and lazily negated tensors are not supported")
    return DTYPES[tensor.dtype]


def borrowed(tensor: Any) -> Array:
    """The memory of a contiguous tensor, for as long as the caller keeps the tensor.

    `Tensor.numpy` would forbid resizing the tensor for good, and would count as a write to it.
    Write only to a new tensor: an older one may share its memory copy-on-write.
    """
    dtype, length = DTYPES[tensor.dtype], tensor.nbytes
    memory: Any = bytes_at(tensor.const_data_ptr(), length) if length else None
    return np.ndarray(tensor.shape, dtype, memory)


def array_of(tensor: Any) -> Array:
    """An array that keeps its tensor alive."""
    dtype, tensor = dtype_of(tensor), tensor.detach().contiguous()
    array = borrowed(tensor)
    if array.base is None:
        return np.empty(tensor.shape, dtype)
    vars(array.base)["tensor"] = tensor
    return array


def converted(x: Operand, dtype: DType) -> Value:
    """A tensor, number or dim as a tensor of `dtype`."""
    return ops.cast(x, dtype) if isinstance(x, Value) else ops.as_value(x, dtype)


def promoted(a: Operand, b: Operand) -> DType:
    """The type in which torch compares two operands."""

    def like(x: Operand) -> Any:
        if isinstance(x, Value):
            return torch.empty((0,) * min(x.rank, 1), dtype=TORCH_DTYPES[x.dtype])
        return x if isinstance(x, int | float) else 0

    return DTYPES[torch.result_type(like(a), like(b))]
