"""The binding of the C runtime, whose interface is native/graphsink.h."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int64, c_uint32, c_void_p
from pathlib import Path

ERROR_BYTES = 2048
MAX_RANK = 16
BAD_INPUT = 2

native = ctypes.CDLL(str(Path(__file__).with_name("libgraphsink.so")))

for _name, _result, *_parameters in (
    ("gs_open", c_void_p, c_int, c_char_p, c_int64, c_char_p),
    ("gs_code", c_void_p, c_void_p, POINTER(c_int64)),
    ("gs_weights", c_void_p, c_void_p, POINTER(c_int64)),
    ("gs_file_bytes", c_void_p, c_void_p, POINTER(c_int64)),
    ("gs_manifest", c_void_p, c_void_p, POINTER(c_int64)),
    ("gs_load", c_void_p, c_void_p, c_char_p),
    ("gs_execute", c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    ("gs_free", None, c_void_p),
    ("gs_close", None, c_void_p),
    ("gs_threads", c_int64, c_void_p),
    ("gs_host_instruction_set", c_char_p),
    ("gs_crc32c", c_uint32, c_void_p, c_int64),
):
    getattr(native, _name).restype, getattr(native, _name).argtypes = _result, _parameters


def host_instruction_set() -> str:
    return str(native.gs_host_instruction_set().decode())


def crc32c(data: bytes) -> int:
    return int(native.gs_crc32c(data, len(data)))


def bytes_at(address: int, length: int) -> "ctypes.Array[ctypes.c_char]":
    return (ctypes.c_char * length).from_address(address)
