"""Temporary files and folders, made so that a killed process does not leave them for ever."""

import ctypes
import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

ABANDONED_SECONDS = 24 * 3600  # the writer of a partial file may be on another machine
_MFD_CLOEXEC = 1


def memory_file() -> BinaryIO:
    """Python builds for an old glibc, such as conda-forge's, have no `os.memfd_create`."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(b"graphsink-model", _MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return open(descriptor, "r+b")


def partial_path(folder: Path) -> Path:
    """A name for a file that is renamed once it is whole."""
    _remove_abandoned_files(folder)
    return folder / f".graphsink-{os.urandom(6).hex()}.partial"


@lru_cache(maxsize=1024)  # a job may write a million files into one folder
def _remove_abandoned_files(folder: Path) -> None:
    for path in _matching(folder, r"\.graphsink-[0-9a-f]{12}\.partial"):
        with suppress(OSError):
            if path.lstat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder. It is locked while in use, so an unlocked one is from a dead process."""
    from shutil import rmtree  # loading a model should not wait for these
    from tempfile import gettempdir

    parent = Path(gettempdir()).absolute()
    for other in _matching(parent, r"graphsink-scratch-[0-9a-f]{12}"):
        with suppress(OSError):
            if not other.is_symlink() and other.stat().st_uid == os.geteuid():
                with open(other / ".lock", "ab") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.fstat(lock.fileno()).st_nlink:  # else the owner may hold a newer lock
                        rmtree(other)
    while True:  # until it is locked, another process may take it for abandoned
        folder = parent / f"graphsink-scratch-{os.urandom(6).hex()}"
        try:
            folder.mkdir(0o700)
            with _locked(folder / ".lock") as held:
                if held:
                    yield folder
                    return
        finally:
            rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Gives false if the file or its folder was removed first."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
    except FileNotFoundError:
        yield False
        return
    try:
        with suppress(OSError):  # where there are no locks, nobody else gets this one either
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield os.fstat(descriptor).st_nlink > 0
    finally:
        os.close(descriptor)


def _matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return [folder / name for name in filter(re.compile(pattern).fullmatch, os.listdir(folder))]
    except OSError:
        return []
