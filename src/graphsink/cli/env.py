"""`graphsink env`: the exports that make this installation stand in for CANN in one shell."""

import os
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from graphsink.errors import FileError

CANN = Path(__file__).absolute().parents[1] / "compat" / "cann"


def main(arguments: Namespace) -> None:
    if ":" in str(CANN):
        message = f"'{CANN}' cannot go on a search path, since it holds a colon"
        raise FileError(message, hint="install graphsink in another folder")
    libraries = CANN / "runtime" / "lib64"
    searched = {
        "PATH": CANN / "bin",
        "PYTHONPATH": CANN / "python",
        "LD_LIBRARY_PATH": libraries,
        "LIBRARY_PATH": libraries,
        "CPATH": CANN / "runtime" / "include",
    }
    variables = {name: _put_first(folder, name) for name, folder in searched.items()} | {
        "INSTALL_DIR": str(CANN),
        "DDK_PATH": str(CANN),
        "NPU_HOST_LIB": str(libraries),
        "GRAPHSINK_PYTHON": sys.executable,
    }
    lines = (f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
    sys.stdout.buffer.write(os.fsencode("".join(lines)))


def _put_first(folder: Path, variable: str) -> str:
    """An empty entry would stand for the current directory."""
    before = os.environ.get(variable, os.defpath if variable == "PATH" else "")
    return ":".join(dict.fromkeys([str(folder), *filter(None, before.split(":"))]))
