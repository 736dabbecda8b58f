"""Writes weights as files of their own, in `weight/` beside the `.om`.

A file's name ends in a hash of its content, so saving never changes what another `.om` needs.
"""

import hashlib
import os
import re
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from graphsink.errors import file_errors
from graphsink.runtime.library import bytes_at, native
from graphsink.runtime.om import replacing

RECORD = struct.Struct("<QQI108s")  # `external_weight` in native/model.h


def write_weights(
    om: str | os.PathLike[str], start: int, parts: Iterable[Mapping[str, Any]]
) -> bytes:
    """Writes each part of the weights at address `start`, and gives the table that finds them."""
    folder, table = Path(os.path.realpath(om)).with_name("weight"), b""
    with file_errors(f"make the folder '{folder}'"):
        folder.mkdir(exist_ok=True)
    for part in parts:
        data = bytes_at(start + part["offset"], part["bytes"])
        node = re.sub(r"[^A-Za-z0-9]+", "_", part["node"]).strip("_")[-80:] or "weight"
        name = f"{node}_{hashlib.sha256(data).hexdigest()[:16]}"
        with replacing(folder / name) as file:
            file.write(data)
        checksum = native.gs_crc32c(data, len(data))
        table += RECORD.pack(part["offset"], len(data), checksum, name.encode())
    return table
