"""Writes the `.om` container, which docs/om-format.md describes. native/loader.c reads it."""

import json
import os
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from graphsink.errors import FileError
from graphsink.runtime.library import crc32c
from graphsink.runtime.temporaries import partial_path

MAGIC = b"\x89GSK\r\n\x1a\n"
HUAWEI_MAGIC = b"IMOD"
FORMAT_VERSION = 2
HEADER = struct.Struct("<8sII16s10QII4x")  # then a checksum of its own
HEADER_BYTES = HEADER.size + 4
VARIANT = struct.Struct("<64s6Q")  # `variant` in native/model.h
CHECKED_BLOCK = 1 << 20
WEIGHT_ALIGNMENT = 4096


Pieces = Iterable[bytes | memoryview]


class Variant(NamedTuple):
    """A model as it was built for one target."""

    target: str  # with the features that the code needs
    manifest: Mapping[str, Any]
    code: bytes
    ranges: Sequence[tuple[int, int]]  # the offset and length of the weights it reads; none for all


def write_container(
    file: BinaryIO, variants: Sequence[Variant], weights: Pieces, abi_version: int = 1
) -> None:
    """`file` is empty, and open for reading and writing. The best variant comes first.

    What format 1 can hold is written in it, so that older versions load the file too.
    """
    first, *others = variants
    count = len(variants) if others or "+" in first.target else 0
    file.write(bytes(HEADER_BYTES + count * VARIANT.size))
    records = b""
    for target, manifest, code, ranges in variants:
        pairs = [struct.pack("<2Q", *pair) for pair in ranges]
        listed = _section(file, pairs) if pairs else (0, 0)
        text = json.dumps(manifest, separators=(",", ":")).encode()
        places = *_section(file, [text]), *_section(file, [code])
        records += VARIANT.pack(target.encode(), *places, *listed)
    file.seek(HEADER_BYTES)
    file.write(records[: count * VARIANT.size])
    file.seek(0, os.SEEK_END)
    base = variants[-1].target.partition("+")[0].encode()
    start = MAGIC, FORMAT_VERSION if count else 1, abi_version, base, *places
    _finish(file, start, count, weights, b"")


def write_with_weights(
    file: BinaryIO, image: bytes | memoryview, weights: Pieces, externals: bytes = b""
) -> None:
    """Writes the `.om` in `image` again, with these sections in place of its own."""
    *start, externals_offset, _, _, _, _, _, _, count = HEADER.unpack_from(image)
    file.write(image[:externals_offset])
    _finish(file, start, count, weights, externals)


def _section(file: BinaryIO, pieces: Pieces, alignment: int = 64) -> tuple[int, int]:
    file.write(bytes(-file.tell() % alignment))
    start = file.tell()
    file.writelines(pieces)
    return start, file.tell() - start


def _finish(
    file: BinaryIO, start: Sequence[object], count: int, weights: Pieces, externals: bytes
) -> None:
    """Writes what follows the code, and the header, whose first fields are `start`."""
    places = [*_section(file, [externals]), *_section(file, weights, WEIGHT_ALIGNMENT)]
    file.write(bytes(-file.tell() % 64))
    file.seek(HEADER_BYTES)
    checksums = b""
    while block := file.read(CHECKED_BLOCK - file.tell() % CHECKED_BLOCK):
        checksums += struct.pack("<I", crc32c(block))
    places += _section(file, [checksums])
    header = HEADER.pack(*start, *places, crc32c(checksums), count)
    file.seek(0)
    file.write(header + struct.pack("<I", crc32c(header)))
    file.flush()


def holds(file: BinaryIO, image: bytes) -> bool:
    """Whether `file` has exactly these bytes."""
    starts = range(0, len(image) + 1, CHECKED_BLOCK)
    return all(file.read(CHECKED_BLOCK) == image[at : at + CHECKED_BLOCK] for at in starts)


def is_compiled(path: str | os.PathLike[str]) -> bool:
    """Whether `path` is meant to be an `.om` file, by its name or by its first bytes."""
    if Path(path).suffix == ".om":
        return True
    if os.path.isfile(path):  # reading from a pipe would consume it
        with suppress(OSError), open(path, "rb") as file:
            return file.read(len(MAGIC)).startswith((MAGIC, HUAWEI_MAGIC))
    return False


def checked_path(path: Any, verb: str) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        message = f"cannot {verb} an object of type {type(path).__name__}"
        raise FileError(message, hint="pass the path of an .om file")
    try:
        name = os.fsdecode(path)
        if 0 not in os.fsencode(name):
            return name
    except UnicodeError:
        pass
    raise FileError(f"cannot {verb} {ascii(path)[:200]}: no file can have that name")


def check_destination(path: str | os.PathLike[str]) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.basename(path) or (os.path.exists(path) and not os.path.isfile(path)):
        raise FileError(f"cannot write '{path}': it is not a regular file")
    if not os.path.isdir(folder):
        raise FileError(f"cannot write '{path}': there is no folder '{folder}'")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise FileError(f"cannot write '{path}': the folder '{folder}' is not writable")


def _open_unnamed(path: str, flags: int) -> int:
    """Until it is linked, the file goes with its process, even if that is killed."""
    try:
        return os.open(os.path.dirname(path), os.O_TMPFILE | os.O_RDWR, 0o666)
    except OSError:  # some file systems, such as NFS, have no such files
        return os.open(path, flags, 0o666)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is whole."""
    check_destination(path)
    target = Path(os.path.realpath(path))
    partial = partial_path(target.parent)
    try:
        with open(partial, "x+b", opener=_open_unnamed) as file:
            yield file
            file.flush()
            os.fsync(descriptor := file.fileno())
            if not partial.exists():  # without a `src_dir_fd`, Python would link the symlink itself
                os.link(f"/proc/self/fd/{descriptor}", partial, src_dir_fd=descriptor)
        partial.replace(target)
    except OSError as error:
        if error.filename and str(partial) not in map(str, (error.filename, error.filename2)):
            raise  # the caller's trouble with another file
        raise FileError(f"cannot write '{path}': {error.strerror}") from None
    finally:
        if os.path.exists(partial):
            partial.unlink()
