"""The option that puts image preprocessing inside the model."""

import os
from dataclasses import dataclass
from typing import Any

from graphsink.options.declaration import Topic, option


def _path(value: Any) -> str:
    if "\0" in (path := os.fsdecode(value)):
        raise ValueError("it is not a path")
    return path


@dataclass(frozen=True, kw_only=True)
class AippOptions(Topic):
    insert_op_conf: str | None = option(
        _path,
        "aipp.cfg",
        "A config file for [image preprocessing](aipp.md) inside the model.",
        key="ge.insertOpFile",
    )
