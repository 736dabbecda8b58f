"""The option that puts image preprocessing inside the model."""

from dataclasses import dataclass

from graphsink.options.declaration import Topic


@dataclass(frozen=True, kw_only=True)
class AippOptions(Topic):
    pass
