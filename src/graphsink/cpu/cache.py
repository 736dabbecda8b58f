"""Compiled kernels on disk, by a hash of everything that decides their bytes.

An entry appears whole or not at all, and carries a checksum, so builds can share the cache and a
damaged entry is only a miss. Trouble with the cache never fails a build.
"""

import hashlib
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 500 << 20  # for each instruction set; past it, the least recently used half goes
DIGEST_BYTES = 32


class KernelCache:
    def __init__(self, root: Path, instruction_set: str) -> None:
        self.folder = root / "kernel_cache" / instruction_set
        self.grew = self.warned = False

    def get(self, key: str) -> bytes | None:
        try:
            entry = (self.folder / key).read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(self.folder / key)
        digest, code = entry[:DIGEST_BYTES], entry[DIGEST_BYTES:]
        return code if digest == _digest(key, code) else None

    def put(self, key: str, code: bytes) -> None:
        partial = self.folder / f"{key}.{os.urandom(6).hex()}"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(_digest(key, code) + code)
            partial.replace(self.folder / key)
            self.grew = True
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            if not self.warned:
                self.warned = True
                logging.getLogger("graphsink").warning("cannot write the kernel cache: %s", error)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def trim(self) -> None:
        with suppress(OSError):  # another build may be trimming too
            entries = [(e.stat(), e.path) for e in os.scandir(self.folder)] if self.grew else []
            if (total := sum(status.st_size for status, _ in entries)) > MOST_BYTES:
                for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime):
                    if total > MOST_BYTES // 2:
                        total -= status.st_size
                        os.unlink(path)


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
