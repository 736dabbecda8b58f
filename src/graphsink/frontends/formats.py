"""Finds the front end for a model. Each is imported only when it is needed."""

import os
from pathlib import Path
from typing import Any

from graphsink.errors import FileError, ModelError
from graphsink.frontends.source import Source
from graphsink.runtime.om import is_compiled


def open_source(model: Any) -> Source:
    from graphsink.frontends import onnx

    if isinstance(model, Source):
        return model
    if isinstance(model, str | os.PathLike):
        if is_compiled(path := Path(model)):
            raise ModelError(f"'{path}' is already compiled", hint="open it with graphsink.load")
        try:
            return onnx.read(path)
        except OSError as error:
            raise FileError(f"cannot read '{path}': {error.strerror}") from None
    if isinstance(model, onnx.ModelProto):
        return onnx.translate(model)
    message = f"cannot compile an object of type {type(model).__name__}"
    raise ModelError(message, hint="pass the path of an .onnx file, or an onnx.ModelProto")
