"""The options on a model's inputs and outputs."""

from dataclasses import dataclass

from graphsink.options.declaration import Topic


@dataclass(frozen=True, kw_only=True)
class PortOptions(Topic):
    pass
