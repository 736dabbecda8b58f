"""The optional dependencies."""

import importlib

from graphsink.errors import OptionError

_MODULES = {"parquet": ["pyarrow.parquet"], "ray": ["pyarrow", "ray.data"]}


def require(extra: str, purpose: str) -> None:
    try:
        for module in _MODULES[extra]:
            importlib.import_module(module)
    except ImportError as error:
        message = f"{purpose} needs the '{extra}' extra: {error}"
        raise OptionError(message, hint=f"pip install 'graphsink[{extra}]'") from None
