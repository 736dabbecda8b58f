"""Source model to graph. Framework types end here, and each front end loads on demand."""

import os
from pathlib import Path
from typing import Any

from graphsink.errors import FileError, ModelError, UnsupportedError
from graphsink.frontends import inputs as inputs
from graphsink.frontends.source import Source
from graphsink.frontends.tracing import trace
from graphsink.ir import Module, Type
from graphsink.options import Options
from graphsink.runtime.library import MAX_RANK
from graphsink.runtime.om import is_compiled


def read(model: Any, options: Options) -> Module:
    source = open_source(model)
    shapes, gears = inputs.resolve(source.inputs, options)
    pairs = zip(source.inputs, shapes, strict=True)
    types = {x.name: Type(x.dtype, shape) for x, shape in pairs}
    variants, names = trace(source, types)
    containers = {"inputs": source.input_containers, "outputs": source.output_containers}
    module = Module(types, names, variants, gears, containers)
    for name, (_, shape) in module.outputs.items():
        if len(shape) > MAX_RANK:
            raise UnsupportedError(
                f"output '{name}' has rank {len(shape)}; the limit is {MAX_RANK}"
            )
    return module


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
