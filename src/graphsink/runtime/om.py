"""Writes the `.om` container, which docs/om-format.md describes. native/loader.c reads it."""

import json
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from graphsink.errors import FileError
from graphsink.runtime.library import crc32c

MAGIC = b"\x89GSK\r\n\x1a\n"
FORMAT_VERSION = 1
ABI_VERSION = 1
HEADER = struct.Struct("<8sII16s8QI24x")  # then a checksum of its own
HEADER_BYTES = HEADER.size + 4
CHECKED_BLOCK = 1 << 20
WEIGHT_ALIGNMENT = 4096


def write_container(
    file: BinaryIO,
    instruction_set: str,
    manifest: Mapping[str, Any],
    code: bytes,
    weights: Iterable[bytes | memoryview],
) -> None:
    """`file` is empty, and open for reading and writing."""
    table: list[int] = []

    def section(pieces: Iterable[bytes | memoryview], alignment: int) -> None:
        file.write(bytes(-file.tell() % alignment))
        start = file.tell()
        file.writelines(pieces)
        table.extend((start, file.tell() - start))

    file.write(bytes(HEADER_BYTES))
    section([json.dumps(manifest, separators=(",", ":")).encode()], 64)
    section([code], 64)
    section(weights, WEIGHT_ALIGNMENT)
    file.write(bytes(-file.tell() % 64))
    file.seek(HEADER_BYTES)
    checksums = b""
    while block := file.read(CHECKED_BLOCK - file.tell() % CHECKED_BLOCK):
        checksums += struct.pack("<I", crc32c(block))
    section([checksums], 64)
    versions = FORMAT_VERSION, ABI_VERSION
    header = HEADER.pack(MAGIC, *versions, instruction_set.encode(), *table, crc32c(checksums))
    file.seek(0)
    file.write(header + struct.pack("<I", crc32c(header)))
    file.flush()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole."""
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".graphsink-{os.urandom(6).hex()}.partial")
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"cannot write '{path}': it is not a regular file")
        with open(partial, "x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise FileError(f"cannot write '{path}': {error.strerror}") from None
    finally:
        if os.path.exists(partial):
            partial.unlink()
