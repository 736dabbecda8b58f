"""Tuning banks: what `graphsink tune` found, in a JSON file per processor and instruction set.

The operator bank maps a kernel's problem to its plan. The model bank maps a graph to the optional
passes that it is better without. docs/tuning.md describes the format.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphsink.backends.interface import Backend
from graphsink.errors import FileError, file_errors
from graphsink.ir import Module
from graphsink.ir.printer import show
from graphsink.options import Options
from graphsink.runtime.om import replacing

FORMAT_VERSION = 1
HOME_BANKS = "~/Ascend/latest/data/aoe/custom"


def model_key(module: Module) -> str:
    """The same for equal structure and shapes, whatever the weights."""
    return hashlib.sha256(show(module.variants[-1].graph).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Bank:
    path: Path

    @classmethod
    def of_operators(cls, options: Options, backend: Backend) -> "Bank":
        folder = options.op_bank_path or os.environ.get("TUNE_BANK_PATH") or f"{HOME_BANKS}/op"
        return cls._inside(folder, "operators", backend)

    @classmethod
    def of_models(cls, options: Options, backend: Backend) -> "Bank | None":
        """None while buffer optimisation is off, as in GE."""
        if options.buffer_optimize != "l2_optimize":
            return None
        return cls._inside(options.mdl_bank_path or f"{HOME_BANKS}/graph", "models", backend)

    @classmethod
    def _inside(cls, folder: str | Path, kind: str, backend: Backend) -> "Bank":
        name = f"graphsink-{kind}-{backend.processor()}-{backend.name}.json"
        return cls(Path(os.path.expanduser(folder), name))

    def read(self) -> dict[str, Any]:
        if not os.path.exists(self.path):
            return {}
        try:
            with file_errors(f"read the bank '{self.path}'"):
                content = json.loads(self.path.read_bytes())
        except (ValueError, RecursionError) as error:
            raise self._damaged(str(error)) from None
        match content:
            case {"format": int(version)} if version > FORMAT_VERSION:
                message = f"the bank '{self.path}' has format {version}, which is newer"
                raise FileError(message, hint="upgrade graphsink")
            case {"format": int(), "entries": dict(entries)}:
                return entries
        raise self._damaged("it lacks 'format' or 'entries'")

    def update(self, entries: Mapping[str, Any]) -> None:
        """Keeps the other entries, also those that another process adds meanwhile."""
        with file_errors(f"write the bank '{self.path}'"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            content = {"format": FORMAT_VERSION, "entries": self.read() | dict(entries)}
            with replacing(self.path) as file:
                file.write(json.dumps(content, indent=1, sort_keys=True).encode())
        finally:
            os.close(lock)

    def _damaged(self, reason: str) -> FileError:
        message = f"the bank '{self.path}' is damaged: {reason}"
        return FileError(message, hint="delete it, and tune again")
