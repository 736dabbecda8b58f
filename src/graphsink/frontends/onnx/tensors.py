"""ONNX's element types and tensors, with their data inside the model or in files beside it."""

import math
import os
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import onnx
from onnx import numpy_helper

from graphsink.errors import ModelError, UnsupportedError
from graphsink.ir import Array, DType, dtypes
from graphsink.ir.context import FoldBudget

_PACKED_BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4": 4, "float6": 6}


def dtype_of(code: int) -> DType:
    if code == onnx.TensorProto.UNDEFINED or code not in onnx.TensorProto.DataType.values():
        raise ModelError(f"{code} is not an ONNX element type")
    dtype = np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))
    if dtype not in dtypes.ALL:
        name = onnx.TensorProto.DataType.Name(code).lower()
        raise UnsupportedError(f"{name} tensors are not supported")
    return dtype


def read_tensor(tensor: onnx.TensorProto, file: Path | None) -> Array:
    dtype = dtype_of(tensor.data_type)
    if any(dim < 0 for dim in tensor.dims):
        raise ModelError(f"tensor '{tensor.name}' has a negative dim")
    try:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            return _map_external(tensor, dtype, file)
        return numpy_helper.to_array(tensor)
    except ValueError as error:
        shape = list(tensor.dims)
        raise ModelError(f"tensor '{tensor.name}' does not hold {dtype}{shape}: {error}") from None


def read_sparse_tensor(
    sparse: onnx.SparseTensorProto, file: Path | None, budget: FoldBudget
) -> Array:
    values, index = read_tensor(sparse.values, file), read_tensor(sparse.indices, file)
    if not budget.spend(size := math.prod(sparse.dims), [values, index]):
        message = f"sparse tensor '{sparse.values.name}' would grow to {size} elements"
        raise ModelError(message, hint="store it densely")
    try:
        dense = np.zeros(sparse.dims, values.dtype)
        offsets = index if index.ndim == 1 else np.ravel_multi_index(index.T, dense.shape)
        dense.flat[offsets] = values
    except (IndexError, TypeError, ValueError) as error:
        raise ModelError(f"sparse tensor '{sparse.values.name}' is malformed: {error}") from None
    return dense


def _map_external(tensor: onnx.TensorProto, dtype: DType, file: Path | None) -> Array:
    fields = {entry.key: entry.value for entry in tensor.external_data}
    location = fields.get("location", "")
    what = f"tensor '{tensor.name}' keeps its data in '{location}'"
    if file is None:
        raise ModelError(f"{what}, but the model has no folder", hint="pass the model's path")
    # In a Hugging Face cache, the model and its data are both links into one other folder.
    homes, path = (file.parent.resolve(), file.resolve().parent), file.parent / location
    inside = any(map(Path(os.path.realpath(path)).is_relative_to, homes))
    if not inside or Path(location).is_absolute() or ".." in Path(location).parts:
        raise ModelError(f"{what}, which is outside the model's folder")
    bits = _PACKED_BITS.get(dtype.name.split("_")[0], 8 * dtype.itemsize)
    offset, length = int(fields.get("offset", 0)), -(-math.prod(tensor.dims) * bits // 8)
    try:
        available = path.stat().st_size - offset
        if int(fields.get("length", length)) != length:
            raise ValueError(f"its data has {fields['length']} bytes")
        if offset < 0 or available < length:
            raise ModelError(f"{what}, which is too short", hint="copy or download it again")
        if not length:
            return np.empty(tensor.dims, dtype)
        data = _mapping(path)[offset : offset + length]
    except OSError as error:
        hint = "keep the data file beside the model"
        raise ModelError(f"{what}, which cannot be read: {error.strerror}", hint=hint) from None
    if bits >= 8:
        return data.view(dtype).reshape(tensor.dims)
    inline = onnx.TensorProto(dims=tensor.dims, data_type=tensor.data_type, raw_data=bytes(data))
    return numpy_helper.to_array(inline)


_mappings: WeakValueDictionary[tuple[int, ...], Array] = WeakValueDictionary()


def _mapping(path: Path) -> Array:
    """One mapping for all the tensors of a file, since each mapping holds a file descriptor."""
    status = path.stat()
    key = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    if (mapping := _mappings.get(key)) is None:
        mapping = _mappings[key] = np.memmap(path, np.uint8, "r")
    return np.asarray(mapping)


def fed_inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """An input that has an initializer is a weight: older exporters list them all."""
    weights = {tensor.name for tensor in graph.initializer}
    return [x for x in graph.input if x.name not in weights]
