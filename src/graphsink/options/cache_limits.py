"""How large the kernel cache may grow: from op_cache.ini, or else from the environment."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from graphsink.options import settings

SECTION = "op_compiler_cache"
VARIABLES = {
    "max_op_cache_size": "ASCEND_MAX_OP_CACHE_SIZE",
    "remain_cache_size_ratio": "ASCEND_REMAIN_CACHE_SIZE_RATIO",
}
_FORMS = {
    "max_op_cache_size": (r"-1|0*[1-9][0-9]{0,11}", "a number of MB from 1 up, or -1", "500"),
    "remain_cache_size_ratio": (r"0*([1-9][0-9]?|100)", "a percentage from 1 to 100", "50"),
}


class CacheLimits(NamedTuple):
    most_bytes: int | None  # for each instruction set; None never evicts
    kept_percent: int


def cache_limits(folder: Path) -> CacheLimits:
    given = {key: (f"${name}", os.environ.get(name, "").strip()) for key, name in VARIABLES.items()}
    if os.path.isfile(path := folder / "op_cache.ini"):
        given |= _read(path)
    numbers = []
    for key, (form, meaning, default) in _FORMS.items():
        place, text = given[key]
        if not re.fullmatch(form, text or default):
            raise settings.refusal(place, f"'{text[:80]}' is not {meaning}", default)
        numbers.append(int(text or default))
    return CacheLimits(None if numbers[0] == -1 else numbers[0] << 20, numbers[1])


def _read(path: Path) -> dict[str, tuple[str, str]]:
    found, section = {}, None
    for place, line in settings.lines(path, settings.read_text(path)):
        key, _, text = map(str.strip, line.partition(";")[0].partition("="))
        if key.startswith("[") and key.endswith("]"):
            section = key[1:-1].strip()
        elif key and (section != SECTION or key not in VARIABLES or not text):
            cause = f"it must set {' or '.join(VARIABLES)}, under [{SECTION}]"
            raise settings.refusal(place, cause, "max_op_cache_size = 500")
        elif key:
            found[key] = place, text
    return found
