"""Builds a decoder. Only a start that finds nothing in the cache imports this."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import onnx
from google.protobuf.message import Message

from graphsink import frontends
from graphsink.build.pipeline import Progress, silent
from graphsink.compiler import compile_to_file
from graphsink.frontends.onnx.files import parse
from graphsink.options import Options, parsed
from graphsink.options.shapes import SHAPE_OPTIONS
from graphsink.prepare.state import candidates
from graphsink.text._decoder import TOKENS, check_inputs


class Source:
    def __init__(self, path: Path) -> None:
        self._source = frontends.open_source(path)
        proto = parse(path)
        self.branches = any(node.op_type == "If" for node in proto.graph.node)
        data = {str(path.parent / name) for name in _locations(proto)}
        self.files = sorted({str(path), *data})

    def build(self, options: Options, path: Path, progress: Progress | None) -> None:
        """For a batch of one sequence, unless an option gives shapes."""
        shapes = {x.name: x.shape for x in self._source.inputs}
        state = candidates(shapes, self._source.state, options)
        check_inputs(name for name in shapes if name not in state)
        match shapes[TOKENS]:
            case [str(), str()] if not any(getattr(options, name) for name in SHAPE_OPTIONS):
                options = replace(options, input_shape=parsed("input_shape", {TOKENS: (1, -1)}))
        compile_to_file(self._source, options, path, progress or silent)


def _locations(message: Message) -> Iterator[str]:
    """The files that hold the data of its tensors, also in nested graphs."""
    if isinstance(message, onnx.TensorProto):
        yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from _locations(part)
