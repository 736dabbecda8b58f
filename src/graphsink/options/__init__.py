"""The build options. Each is declared once; its keyword, flag and docs derive from that."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from graphsink.errors import OptionError
from graphsink.options import logs
from graphsink.options.building import BuildingOptions
from graphsink.options.debugging import DebuggingOptions
from graphsink.options.declaration import Declaration, InvalidValue, Topic
from graphsink.options.execution import ExecutionOptions
from graphsink.options.memory import MemoryOptions
from graphsink.options.optimisation import OptimisationOptions
from graphsink.options.ports import PortOptions
from graphsink.options.precision import PrecisionOptions
from graphsink.options.shapes import ShapeOptions
from graphsink.options.state import StateOptions


@dataclass(frozen=True, kw_only=True)
class Options(
    DebuggingOptions,
    BuildingOptions,
    MemoryOptions,
    ExecutionOptions,
    OptimisationOptions,
    PrecisionOptions,
    StateOptions,
    PortOptions,
    ShapeOptions,
):
    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Options:
        """An option that is None or an empty string counts as absent."""
        if unknown := [name for name in keywords if name not in DECLARED]:
            hint = suggestion(unknown[0], DECLARED) or f"the options are {', '.join(DECLARED)}"
            raise OptionError(f"there is no option '{unknown[0]}'", hint=hint)
        with logs.logging_errors(logs.logger_for(keywords.get("log"))):
            options = cls(**{key: parsed(key, x) for key, x in keywords.items() if not absent(x)})
        for topic in _TOPICS:
            for message in topic.warnings(options):
                options.logger.warning(message)
        return options

    def __post_init__(self) -> None:
        for topic in _TOPICS:
            topic.check(self)
        if self.generic_kernels and (self.weight_type or self.activation_type):
            name = "weight_type" if self.weight_type else "activation_type"
            message = f"{name} needs compiled kernels: none of jit_compile=0 reads codes"
            raise OptionError(message, hint="leave one of the two out", code="E10001")


_TOPICS: tuple[type[Topic], ...] = Options.__bases__[::-1]
DECLARED = {option.name: Declaration(**option.metadata) for option in fields(Options)}


def absent(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def suggestion(name: object, known: Iterable[str]) -> str | None:
    near = difflib.get_close_matches(str(name), list(known), 1)
    return f"did you mean '{near[0]}'?" if near else None


def parsed(name: str, value: Any) -> Any:
    declared = DECLARED[name]
    try:
        return declared.parse(value)
    except (TypeError, ValueError) as error:
        raise OptionError(
            f"{name}={str(value)[:200]!r} is not valid: {error}",
            hint=f"for example, {declared.example}",
            code=error.code if isinstance(error, InvalidValue) else declared.code,
        ) from None
