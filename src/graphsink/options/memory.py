"""The options on where activations and weights lie."""

from dataclasses import dataclass

from graphsink.options.declaration import Topic, choice


@dataclass(frozen=True, kw_only=True)
class MemoryOptions(Topic):
    disable_reuse_memory: int = choice(
        0, 1, about="1 gives every tensor bytes of its own.", key="ge.exec.disableReuseMemory"
    )
