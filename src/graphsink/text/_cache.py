"""Keeps the `.om` of a decoder between processes. Finding it there imports no compiler.

A model file, its options, a kind of CPU and an installation have one *entry*. That is a list of the
model's files, and an `.om` named after the sizes and times of these and of graphsink's own.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphsink.errors import FileError, file_errors
from graphsink.options import DECLARED, Options, absent
from graphsink.options.building import FEATURES
from graphsink.runtime.float_mode import default_float_mode
from graphsink.runtime.library import host_instruction_set, host_runs
from graphsink.runtime.model import load
from graphsink.runtime.om import check_destination, replacing
from graphsink.text._decoder import Decoder

PACKAGE = Path(__file__).parents[1]
DEFAULTS = {"state": "auto", "last_logits": True}


def cache_folder() -> Path:
    if given := os.environ.get("GRAPHSINK_CACHE"):
        return Path(os.path.expanduser(given))
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "graphsink")


def cached_decoder(
    source: Path,
    keywords: Mapping[str, Any],
    threads: int | None,
    progress: Callable[[str, float], None] | None = None,
) -> Decoder:
    keywords = DEFAULTS | {name: value for name, value in keywords.items() if not absent(value)}
    options, folder = Options.parse(keywords), cache_folder() / "text"
    settings = sorted((name, str(value)) for name, value in keywords.items())
    entry = _digest(str(source), settings, _cpu(), str(PACKAGE))
    listing = folder / f"{entry}.json"

    def path_for(files: Iterable[str]) -> Path:
        paths = *files, *_side_files(keywords), *_files_under(PACKAGE)
        return folder / f"{entry}-{_digest(*map(_stamp, paths))}.om"

    with suppress(OSError, ValueError, TypeError, FileError):  # missing, stale or damaged
        branches, *files = json.loads(listing.read_bytes())
        return Decoder(load(path_for(files), threads=threads), branches)

    if progress:
        progress("reading the model", 0)
    with default_float_mode():
        from graphsink.text._build import Source
    with file_errors(f"make the cache '{folder}'", hint="set GRAPHSINK_CACHE to another folder"):
        folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds machine code
    check_destination(listing)
    model = Source(source)
    path = path_for(model.files)  # before the build, in case a file changes during it
    model.build(options, path, progress)
    with replacing(listing) as file:
        file.write(json.dumps([model.branches, *model.files]).encode())
    for stale in set(folder.glob(f"{entry}-*.om")) - {path}:
        stale.unlink(missing_ok=True)
    return Decoder(load(path, threads=threads), model.branches)


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _cpu() -> list[str]:
    base = host_instruction_set()
    return [base, *(name for name in FEATURES.get(base, ()) if host_runs(f"{base}+{name}"))]


def _stamp(path: str) -> tuple[object, ...]:
    """Hashing the contents would take longer than all the rest of a start."""
    try:
        status = os.stat(path)
    except OSError:
        return (path,)
    return path, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _side_files(keywords: Mapping[str, Any]) -> Iterator[str]:
    """The files that options name, such as that of keep_dtype."""
    for name, value in sorted(keywords.items()):
        if isinstance(value, str | os.PathLike) and DECLARED[name].in_cache_key:
            path = os.path.abspath(os.path.expanduser(value))
            if os.path.isfile(path):
                yield path
            elif name.endswith(("_dir", "_path")):
                yield from _files_under(path)


def _files_under(top: str | Path) -> Iterator[str]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        yield from (os.path.join(folder, name) for name in sorted(files))
