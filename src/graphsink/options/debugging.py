"""The options on logs and on debugging kernels."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphsink.options import logs, settings
from graphsink.options.declaration import EVERY_LEVEL, Topic, choice, folder, option

FLAGS = ("oom", "dump_bin", "dump_cce", "dump_loc", "ccec_O0", "ccec_g", "check_flag")
_LOCATING = ("oom", "dump_bin", "dump_cce", "dump_loc")
FLAGS_OF_LEVEL = {
    0: (),
    1: _LOCATING,
    2: (*_LOCATING, "ccec_O0", "ccec_g"),
    3: ("dump_bin",),
    4: ("dump_bin", "dump_cce", "dump_compute"),
}


class DebugConfig(NamedTuple):
    flags: frozenset[str] = frozenset()
    scope: tuple[str, ...] | None = None  # node names and `OpType::Type`; None is every kernel


def debug_config(path: Any) -> DebugConfig:
    found: dict[str, list[str]] = {"op_debug_config": [], "op_debug_list": []}
    example = "op_debug_config = dump_cce,oom"
    for place, line in settings.lines(path, settings.read_text(path)):
        key, sign, text = map(str.strip, line.partition("="))
        if not sign or key not in found:
            cause = "it must set op_debug_config or op_debug_list"
            raise settings.refusal(place, cause, example)
        for item in filter(None, map(str.strip, text.split(","))):
            if key == "op_debug_config" and item not in FLAGS:
                cause = f"'{item[:80]}' is not one of {', '.join(FLAGS)}"
                raise settings.refusal(place, cause, example)
            found[key].append(item)
    if found["op_debug_list"] and not found["op_debug_config"]:
        raise settings.refusal(os.fsdecode(path), "op_debug_list needs op_debug_config", example)
    return DebugConfig(frozenset(found["op_debug_config"]), tuple(found["op_debug_list"]) or None)


@dataclass(frozen=True, kw_only=True)
class DebuggingOptions(Topic):
    log: str | None = choice(
        *("null", "error", "warning", "debug", "info"),
        about="Prints the build's [messages](debugging.md#logs) from this level up.",
        required=False,
        key="log",
        in_cache_key=False,
    )
    debug_dir: str | None = option(
        folder,
        "debug",
        "Holds kernel_meta/. Defaults to $ASCEND_WORK_PATH, or the current folder.",
        key="ge.debugDir",
        levels=EVERY_LEVEL,
        in_cache_key=False,
    )
    op_debug_level: int = choice(
        *FLAGS_OF_LEVEL,
        about="Which [kernel files](debugging.md#kernel-files) are kept; 1 and 2 also add checks.",
        key="ge.opDebugLevel",
        levels=EVERY_LEVEL,
    )
    op_debug_config: DebugConfig | None = option(
        debug_config,
        "debug.cfg",
        "A file of [debugging flags](debugging.md#flags), such as oom.",
        key="op_debug_config",
        levels=EVERY_LEVEL,
    )

    @property
    def debug_flags(self) -> frozenset[str]:
        """Those that some kernels may get."""
        own = self.op_debug_config.flags if self.op_debug_config else frozenset()
        return own.union(FLAGS_OF_LEVEL[self.op_debug_level])

    @property
    def logger(self) -> logging.Logger:
        """Takes every message of a build."""
        return logs.logger_for(self.log)

    def warnings(self) -> Iterator[str]:
        if "check_flag" in self.debug_flags:
            yield "check_flag adds nothing: every build checks its streams' events"
