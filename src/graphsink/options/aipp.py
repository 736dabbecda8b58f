"""The option that puts image preprocessing inside the model."""

import os
from dataclasses import dataclass

from graphsink.options.declaration import Topic, option


@dataclass(frozen=True, kw_only=True)
class AippOptions(Topic):
    insert_op_conf: str | None = option(
        os.fsdecode,
        "aipp.cfg",
        "A config file for [image preprocessing](aipp.md) inside the model.",
        key="ge.insertOpFile",
    )
