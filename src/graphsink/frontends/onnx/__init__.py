"""The ONNX front end."""

from collections.abc import Sequence
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.onnx import operators  # noqa: F401  (registers them)
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.frontends.onnx.translator import Scope, canonical_domain, opsets_of
from graphsink.frontends.source import DeclaredInput, Source
from graphsink.ir import Value

OLDEST_OPSET = 7


def read(path: Path) -> Source:
    try:
        model = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError:
        model = onnx.ModelProto()
    if not (model.graph.output and model.opset_import):
        raise ModelError(
            f"'{path}' is not a whole ONNX model: it is truncated, corrupt or of another format",
            hint="download or export it again",
        )
    return translate(model, path.parent)


def translate(model: onnx.ModelProto, folder: Path | None = None) -> Source:
    graph, opsets = model.graph, opsets_of(model.opset_import)
    if not graph.output:
        raise ModelError("the model has no outputs")
    _check_opset(graph, opsets.get("", OLDEST_OPSET))
    functions = {(canonical_domain(f.domain), f.name, f.overload): f for f in model.functions}
    scope = Scope(folder, opsets, functions)
    # An input that has an initializer is a weight: older exporters list them all.
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [_declare(value) for value in graph.input if value.name not in weights]

    def build(values: Sequence[Value]) -> dict[str, Value]:
        feeds = {declared.name: value for declared, value in zip(inputs, values, strict=True)}
        results = scope.graph(graph, feeds)
        return {output.name: value for output, value in zip(graph.output, results, strict=True)}

    return Source(inputs, build)


def _check_opset(graph: onnx.GraphProto, opset: int) -> None:
    newest = onnx.defs.onnx_opset_version()
    if opset > newest:
        message = f"the model uses ONNX opset {opset}, and the newest one known is {newest}"
        raise UnsupportedError(message, hint="upgrade graphsink, or export for an older opset")
    # An operator that did not change up to the oldest opset means the same before it.
    for name in dict.fromkeys(node.op_type for node in graph.node if opset < OLDEST_OPSET):
        if onnx.defs.has(name, OLDEST_OPSET):
            if onnx.defs.get_schema(name, OLDEST_OPSET).since_version > opset:
                message = f"{name} is supported from opset {OLDEST_OPSET}; the model uses {opset}"
                raise UnsupportedError(message, hint="convert it with onnx.version_converter")


def _declare(value: onnx.ValueInfoProto) -> DeclaredInput:
    if not value.type.HasField("tensor_type"):
        raise UnsupportedError(f"input '{value.name}' is not a tensor")
    tensor = value.type.tensor_type
    try:
        dtype = dtype_of(tensor.elem_type)
    except ModelError as error:
        raise type(error)(f"input '{value.name}': {error.message}") from None
    shape = tuple(map(_declared_dim, tensor.shape.dim)) if tensor.HasField("shape") else None
    return DeclaredInput(value.name, dtype, shape)


def _declared_dim(dim: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if dim.HasField("dim_value"):
        return dim.dim_value if dim.dim_value >= 0 else None
    return None if dim.dim_param in ("", "?", "-1", "None") else dim.dim_param
