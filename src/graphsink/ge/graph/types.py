"""GE's element types and layouts, with GE's numbers."""

from enum import IntEnum
from typing import Any

import numpy as np

from graphsink.errors import UnsupportedError
from graphsink.ir import DType

__all__ = ["DataType", "Format"]


class DataType(IntEnum):
    DT_FLOAT = 0
    DT_FLOAT16 = 1
    DT_INT8 = 2
    DT_INT32 = 3
    DT_UINT8 = 4
    DT_INT16 = 6
    DT_UINT16 = 7
    DT_UINT32 = 8
    DT_INT64 = 9
    DT_UINT64 = 10
    DT_DOUBLE = 11
    DT_BOOL = 12
    DT_BF16 = 27


class Format(IntEnum):
    FORMAT_NCHW = 0
    FORMAT_NHWC = 1
    FORMAT_ND = 2


_RENAMED = {"DT_FLOAT": "float32", "DT_BF16": "bfloat16"}
DTYPES = {kind: np.dtype(_RENAMED.get(kind.name, kind.name[3:].lower())) for kind in DataType}


def data_type_of(given: Any) -> DataType:
    """Of a `DataType`, its number, or anything that NumPy takes for a dtype."""
    try:
        if isinstance(given, int):
            return DataType(given)
        return list(DTYPES)[list(DTYPES.values()).index(np.dtype(given))]
    except (TypeError, ValueError):
        hint = f"the types are {', '.join(kind.name for kind in DataType)}"
        raise UnsupportedError(f"the data type {given!r} is not supported", hint=hint) from None


def dtype_of(given: Any) -> DType:
    return DTYPES[data_type_of(given)]


def format_of(given: Any) -> Format:
    if given not in list(Format):
        hint = f"the formats are {', '.join(kind.name for kind in Format)}"
        raise UnsupportedError(f"the format {given!r} is not supported", hint=hint)
    return Format(given)
