"""Compiled kernels on disk, by a hash of everything that decides their bytes.

An entry appears whole or not at all, and carries a checksum, so builds can share the cache and a
damaged entry is only a miss. Trouble with the cache never fails a build.
"""

import hashlib
import os
import shutil
import time
from contextlib import suppress
from logging import Logger
from pathlib import Path

from graphsink.options import Options
from graphsink.options.cache_limits import cache_limits
from graphsink.runtime.temporaries import partial_path

IDLE_SECONDS = 30 * 60  # an entry that was used more recently is never evicted
DIGEST_BYTES = 32


class KernelCache:
    def __init__(self, root: Path, instruction_set: str, logger: Logger) -> None:
        self.folder = root / "kernel_cache" / instruction_set
        self.limits, self.logger = cache_limits(root), logger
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
        partial = partial_path(self.folder)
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
                self.logger.warning("cannot write the kernel cache: %s", error)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def trim(self) -> None:
        """On reaching the cap, deletes the least recently used entries."""
        most, kept_percent = self.limits
        if most is None or not self.grew:
            return
        entries = []
        for path in self.folder.glob("*"):
            with suppress(OSError):  # another build may be trimming too
                entries.append(((status := path.stat()).st_mtime, status.st_size, path))
        if (total := sum(size for _, size, _ in entries)) >= most:
            for used, size, path in sorted(entries):
                if total > most * kept_percent // 100 and used < time.time() - IDLE_SECONDS:
                    total -= size
                    with suppress(OSError):
                        path.unlink()


def open_cache(options: Options, instruction_set: str) -> KernelCache | None:
    if options.op_compiler_cache_mode == "disable" or options.debug_flags:
        return None
    folder = options.op_compiler_cache_dir or os.environ.get("ASCEND_CACHE_PATH") or "~/atc_data"
    cache = KernelCache(Path(os.path.expanduser(folder)), instruction_set, options.logger)
    if options.op_compiler_cache_mode == "force":
        cache.clear()
    return cache


def _digest(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()
