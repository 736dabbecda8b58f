"""Parses an ONNX file without copying its large weights, which protobuf would do three times.

Each such initializer is turned into external data that points back into the file itself.
"""

import mmap
from collections.abc import Callable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

LARGE_BYTES = 1 << 18
GRAPH, INITIALIZER, RAW_DATA = 7, 5, 9  # the numbers of the nested fields, from ModelProto down
VARINT, DELIMITED, FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # wire types


def parse(path: Path) -> onnx.ModelProto:
    location = path.name.encode(errors="replace").decode()
    if location != path.name or path.stat().st_size < LARGE_BYTES:
        return onnx.ModelProto.FromString(path.read_bytes())
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:

        def reference(start: int, end: int) -> bytes:
            tensor = onnx.TensorProto(data_location=onnx.TensorProto.EXTERNAL)
            for key, value in ("location", location), ("offset", start), ("length", end - start):
                tensor.external_data.add(key=key, value=str(value))
            return tensor.SerializeToString()

        slim = _replaced(data, 0, len(data), (GRAPH, INITIALIZER, RAW_DATA), reference)
    return onnx.ModelProto.FromString(slim)


def _replaced(
    data: mmap.mmap, start: int, end: int, path: tuple[int, ...], by: Callable[[int, int], bytes]
) -> bytes:
    """A message, in which the large fields at `path` give way to the fields that `by` makes."""
    parts = []
    for tag, first, content, last in _fields(data, start, end):
        if tag != path[0] << 3 | DELIMITED or last - content < LARGE_BYTES:
            parts.append(data[first:last])
        elif len(path) == 1:
            parts.append(by(content, last))
        else:
            inner = _replaced(data, content, last, path[1:], by)
            length = bytes(len(inner) >> shift & 0x7F | 0x80 for shift in range(0, 28, 7))
            parts += [bytes([tag]), length, bytes([len(inner) >> 28]), inner]
    return b"".join(parts)


def _fields(data: mmap.mmap, position: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each field's tag, its start, the start of its content, and its end."""

    def varint() -> int:
        nonlocal position
        number = 0
        for count, byte in enumerate(data[position : min(position + 10, end)]):
            number |= (byte & 0x7F) << 7 * count
            if byte < 0x80:
                position += count + 1
                return number
        raise DecodeError

    while (first := position) < end:
        tag = varint()
        kind = tag & 7
        length = FIXED_BYTES.get(kind) or varint() * (kind == DELIMITED)
        if tag < 8 or kind not in (VARINT, DELIMITED, *FIXED_BYTES) or position + length > end:
            raise DecodeError
        position += length
        yield tag, first, position - length, position
