"""The options on precision and on the engines that run each operator."""

from dataclasses import dataclass

from graphsink.options.declaration import Topic


@dataclass(frozen=True, kw_only=True)
class PrecisionOptions(Topic):
    pass
