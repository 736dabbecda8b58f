"""Each output holds the hashes of its model and its sample. A job keeps no other record."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import NamedTuple

from graphsink.errors import FileError, file_errors
from graphsink.runtime.model import Model, loaded

VERSION = 1
PARQUET_KEY = b"graphsink"


class Stamp(NamedTuple):
    model: str
    sample: str | None  # None for a table with failed rows, which a rerun must try again

    def encode(self) -> bytes:
        return json.dumps({"version": VERSION, **self._asdict()}).encode()


def model_digest(model: Model) -> str:
    """External weights count too, since the file names them by their hashes."""
    return hashlib.sha256(loaded(model).section("file_bytes")).hexdigest()


def file_digest(path: Path) -> str:
    with file_errors(f"read '{path}'"):
        if not path.is_file():  # opening a pipe would wait for ever
            raise FileError(f"cannot read '{path}': it is not a regular file")
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def stamp_of(output: Path) -> Stamp | None:
    """None if there is no such file."""
    if not output.exists():
        return None
    try:
        fields = json.loads(_text_in(output))
        if fields["version"] == VERSION:
            return Stamp(fields["model"], fields["sample"])
        reason = "a newer graphsink wrote it"
    except Exception:  # zipfile, pyarrow and json share no type for a file that is not theirs
        reason = "it is damaged, or was not written by a run over a folder"
    message = f"will not replace '{output}': {reason}"
    raise FileError(message, hint="remove it, or name another output folder")


def _text_in(output: Path) -> bytes:
    if output.suffix == ".npz":
        with zipfile.ZipFile(output) as archive:
            return archive.comment
    from pyarrow import parquet

    with open(output, "rb") as file:
        return bytes(parquet.read_metadata(file).metadata[PARQUET_KEY])
