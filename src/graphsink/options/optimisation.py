"""The options that switch optimisations off."""

from dataclasses import dataclass

from graphsink.options.declaration import Topic


@dataclass(frozen=True, kw_only=True)
class OptimisationOptions(Topic):
    @property
    def fuses(self) -> bool:
        """Whether one kernel may compute several source nodes."""
        return True
