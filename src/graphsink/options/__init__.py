"""The build options. Each is declared once; its keyword, flag and docs derive from that."""

from __future__ import annotations

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from graphsink.errors import OptionError
from graphsink.options.aipp import AippOptions
from graphsink.options.building import BuildingOptions
from graphsink.options.debugging import DebuggingOptions
from graphsink.options.declaration import Topic
from graphsink.options.execution import ExecutionOptions
from graphsink.options.memory import MemoryOptions
from graphsink.options.optimisation import OptimisationOptions
from graphsink.options.ports import PortOptions
from graphsink.options.precision import PrecisionOptions
from graphsink.options.shapes import ShapeOptions


@dataclass(frozen=True, kw_only=True)
class Options(
    DebuggingOptions,
    BuildingOptions,
    MemoryOptions,
    ExecutionOptions,
    OptimisationOptions,
    PrecisionOptions,
    AippOptions,
    PortOptions,
    ShapeOptions,
):
    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Options:
        """An option that is None or an empty string counts as absent."""
        declared, values = {option.name: option.metadata for option in fields(cls)}, {}
        for name, value in keywords.items():
            if name not in declared:
                near = difflib.get_close_matches(name, declared, 1)
                hint = (
                    f"did you mean '{near[0]}'?"
                    if near
                    else f"the options are {', '.join(declared)}"
                )
                raise OptionError(f"there is no option '{name}'", hint=hint)
            if value is not None and not (isinstance(value, str) and not value.strip()):
                try:
                    values[name] = declared[name]["parse"](value)
                except (TypeError, ValueError) as error:
                    message = f"{name}={str(value)[:200]!r} is not valid: {error}"
                    raise OptionError(
                        message, hint=f"for example, {declared[name]['example']}"
                    ) from None
        return cls(**values)

    def __post_init__(self) -> None:
        for topic in reversed(Options.__bases__):
            assert issubclass(topic, Topic)
            topic.check(self)
