"""The PyTorch front end: exported programs, through a table of ATen operators."""

import importlib
import zipfile
from pathlib import Path

import torch

from graphsink.errors import ModelError
from graphsink.frontends.common.source import Source
from graphsink.frontends.torch.programs import translate as translate
from graphsink.frontends.torch.registry import LIBRARIES


def _import_libraries(path: Path) -> None:
    """torch loads only those operators that some module has defined."""
    with zipfile.ZipFile(path) as archive:
        graphs = b"".join(archive.read(n) for n in archive.namelist() if n.endswith(".json"))
    for namespace, module in LIBRARIES.items():
        if f"torch.ops.{namespace}.".encode() in graphs:
            importlib.import_module(module)


def read(path: Path) -> Source:
    """A `.pt2` file may hold pickles, so trust it as you would a program."""
    with path.open("rb") as file:
        try:
            _import_libraries(path)
            program = torch.export.load(file)
        except Exception as error:  # torch raises whatever its unpackers do
            reason = str(error).partition("\n")[0][:200]
            raise ModelError(
                f"'{path}' is not a whole exported PyTorch program: {reason}",
                hint="write it with torch.export.save, and import the modules that define its "
                "custom operators and output classes",
                code="E10041",
            ) from None
    return translate(program)
