"""The options on logs and on debugging kernels."""

from dataclasses import dataclass

from graphsink.options.declaration import Topic


@dataclass(frozen=True, kw_only=True)
class DebuggingOptions(Topic):
    pass
