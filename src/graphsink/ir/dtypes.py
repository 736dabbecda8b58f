"""Element types, which are NumPy's.

Arithmetic happens in bool, the whole-byte integers, float32 and float64. The narrow types (16-bit
and smaller floats, 4- and 2-bit integers) are only stored, moved and cast. Each takes at least one
byte per element.
"""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

DType: TypeAlias = np.dtype[Any]

BOOL = np.dtype(np.bool_)
INT8, INT32, INT64 = np.dtype(np.int8), np.dtype(np.int32), np.dtype(np.int64)
UINT8, UINT32, UINT64 = np.dtype(np.uint8), np.dtype(np.uint32), np.dtype(np.uint64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
HALVES = (FLOAT16, BFLOAT16)  # loads and stores convert these from and to float32

_FLOAT8 = "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu"
_BELOW_A_BYTE = "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"
NARROW_FLOATS = (FLOAT16, BFLOAT16, *(np.dtype(name) for name in _FLOAT8 + _BELOW_A_BYTE))
NARROW_INTEGERS = tuple(np.dtype(name) for name in ("int4", "uint4", "int2", "uint2"))
INTEGERS = tuple(np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = (FLOAT32, FLOAT64)
BYTES = (UINT8, INT8)
HALVES = (FLOAT16, BFLOAT16)
ALL = (BOOL, *INTEGERS, *FLOATS, *NARROW_FLOATS, *NARROW_INTEGERS)


def is_float(dtype: DType) -> bool:
    return dtype in FLOATS or dtype in NARROW_FLOATS


def is_integer(dtype: DType) -> bool:
    return dtype in INTEGERS or dtype in NARROW_INTEGERS


def arithmetic_type(dtype: DType) -> DType:
    """The type in which values of `dtype` are computed."""
    return FLOAT32 if dtype in NARROW_FLOATS else INT8 if dtype in NARROW_INTEGERS else dtype


def finite_range(dtype: DType) -> tuple[Any, Any]:
    """The lowest and the highest finite value."""
    if dtype == BOOL:
        return False, True
    describe: Any = ml_dtypes.finfo if is_float(dtype) else ml_dtypes.iinfo
    number = float if is_float(dtype) else int
    return number(describe(dtype).min), number(describe(dtype).max)
