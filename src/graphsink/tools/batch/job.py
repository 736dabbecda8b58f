"""Which files a job reads and writes, and the checks that come before any work."""

import fcntl
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from graphsink.errors import FileError
from graphsink.tools.batch.extras import require
from graphsink.tools.batch.stamps import stamp_of

SUFFIXES = (".npz", ".npy", ".bin", ".parquet")
LEFTOVERS = ".graphsink-*.partial"


def is_table(name: str) -> bool:
    return name.lower().endswith(".parquet")


@dataclass(frozen=True)
class Folders:
    source: Path
    target: Path

    def output(self, name: str) -> Path:
        return (self.target / name).with_suffix(".parquet" if is_table(name) else ".npz")


def find(source: str, target: str) -> tuple[Folders, list[str]]:
    """The files to run, by their paths within the input folder."""
    inside, outside = Path(os.path.realpath(source)), Path(os.path.realpath(target))
    if inside.is_relative_to(outside) or outside.is_relative_to(inside):
        message = f"the output folder '{target}' and the input folder '{source}' overlap"
        raise FileError(message, hint="name an output folder beside the input folder")
    if outside.exists() and not outside.is_dir():
        raise FileError(f"cannot write into '{target}': it is not a folder")
    folders, names = Folders(inside, outside), _samples(inside)
    if not names:
        raise FileError(f"'{source}' holds no samples", hint=f"they end in {', '.join(SUFFIXES)}")
    if any(map(is_table, names)):
        require("parquet", "reading Parquet files")
    owners: dict[Path, str] = {}
    for name in names:
        if (other := owners.setdefault(output := folders.output(name), name)) != name:
            message = f"'{other}' and '{name}' would both be written to '{output}'"
            raise FileError(message, hint="rename one of them")
    return folders, names


@contextmanager
def claimed(folders: Folders, names: list[str], model: str) -> Iterator[None]:
    """Holds the output folder for one job of the model with this digest."""
    folders.target.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folders.target, os.O_RDONLY)
    try:
        _lock(descriptor, folders.target)
        for output in map(folders.output, names):
            if (stamp := stamp_of(output)) and stamp.model != model:
                message = f"will not replace '{output}': another model, or another build, made it"
                raise FileError(message, hint="remove the old outputs, or name another folder")
        yield
        for leftover in folders.target.rglob(LEFTOVERS):  # of workers and jobs that were killed
            leftover.unlink(missing_ok=True)
    finally:
        os.close(descriptor)


def _lock(descriptor: int, folder: Path) -> None:
    with suppress(OSError):  # some network file systems cannot lock a folder
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileError(f"another job is writing into '{folder}'") from None


def _samples(folder: Path) -> list[str]:
    def refuse(error: OSError) -> NoReturn:
        raise FileError(f"cannot read '{error.filename}': {error.strerror}")

    names, others = [], []
    for parent, subfolders, files in os.walk(folder, onerror=refuse):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        paths = [Path(parent, name) for name in files if not name.startswith(".")]
        names += [str(p.relative_to(folder)) for p in paths if p.suffix.lower() in SUFFIXES]
        others += [p for p in paths if p.suffix.lower() not in SUFFIXES]
        others += [Path(parent, name) for name in subfolders if Path(parent, name).is_symlink()]
    if names and others:
        message = "passed over what is neither a sample nor a plain folder: %r, and %d more"
        logging.getLogger("graphsink").warning(message, str(min(others)), len(others) - 1)
    return sorted(names)
