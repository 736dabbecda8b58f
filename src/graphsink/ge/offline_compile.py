"""Builds a graph into an `.om` file."""

import os
from dataclasses import dataclass

from graphsink.compiler import compile_model
from graphsink.errors import Error
from graphsink.ge import levels
from graphsink.ge.graph import Graph
from graphsink.ge.levels import GlobalOptions, StringMap
from graphsink.runtime.model import Model, loaded

__all__ = ["ModelBuffer", "build_finalize", "build_initialize", "build_model", "save_model"]

_OPTIONS = GlobalOptions("build_initialize")


@dataclass(frozen=True)
class ModelBuffer:
    model: Model

    @property
    def length(self) -> int:
        """In bytes, weights included."""
        return len(loaded(self.model).section("file_bytes"))


def build_initialize(global_options: StringMap = None) -> None:
    _OPTIONS.open(global_options)


def build_finalize() -> None:
    _OPTIONS.keywords = None


def build_model(graph: Graph, build_options: StringMap = None) -> ModelBuffer:
    keywords = levels.for_graph(graph, _OPTIONS.current(), build_options)
    return ModelBuffer(compile_model(graph, None, keywords))


def save_model(output_file: str | os.PathLike[str], model: ModelBuffer) -> None:
    """Adds `.om` to a name that lacks it."""
    if not isinstance(model, ModelBuffer):
        raise Error("save_model takes a path, then the result of build_model")
    model.model.save(os.fsdecode(output_file).removesuffix(".om") + ".om")
