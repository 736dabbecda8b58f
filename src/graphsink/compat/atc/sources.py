"""A source model as its file spells it, whether or not it can be built."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError, Message

from graphsink.errors import FileError, ModelError

LARGEST_SHOWN_TENSOR = 1024  # bytes
_TENSOR_HEADER = ("name", "dims", "data_type", "dtype", "tensor_shape")


def as_json(path: str, framework: str) -> dict[str, Any]:
    """Protobuf's JSON form, without the data of large tensors."""
    message, _ = _parse(path, framework)
    for tensor in _tensors(message):
        if tensor.ByteSize() > LARGEST_SHOWN_TENSOR:
            for field, _ in tensor.ListFields():
                if field.name not in _TENSOR_HEADER:
                    tensor.ClearField(field.name)
    return MessageToDict(message, preserving_proto_field_name=True)


def inner_names(path: str, framework: str) -> set[str]:
    """Of its nodes and their results."""
    _, nodes = _parse(path, framework)
    return {name for node in nodes for name in (node.name, *getattr(node, "output", ()))}


def _parse(path: str, framework: str) -> tuple[Message, Any]:
    message = _empty(framework)
    try:
        message.ParseFromString(Path(path).read_bytes())
    except OSError as error:
        raise FileError(f"cannot read '{path}': {error.strerror}", code="E10041") from None
    except DecodeError:
        message.Clear()
    if not (nodes := getattr(message, "graph", message).node):
        hint = "check --framework, or export the model again"
        raise ModelError(f"'{path}' is not a whole {framework} model", hint=hint)
    return message, nodes


def _empty(framework: str) -> Any:
    if framework == "onnx":
        from onnx import ModelProto

        return ModelProto()
    try:
        from tensorboard.compat.proto.graph_pb2 import GraphDef
    except ModuleNotFoundError as error:
        hint = "install graphsink with its extra 'tensorflow'"
        raise ModelError(f"reading this model needs the package {error.name}", hint=hint) from None
    return GraphDef()


def _tensors(item: Any) -> Iterator[Message]:
    if not isinstance(item, Message):  # a repeated field or a map
        for part in item.values() if hasattr(item, "values") else item:
            yield from _tensors(part) if isinstance(part, Message) else ()
    elif item.DESCRIPTOR.name == "TensorProto":
        yield item
    else:
        for field, value in item.ListFields():
            yield from _tensors(value) if field.type == field.TYPE_MESSAGE else ()
