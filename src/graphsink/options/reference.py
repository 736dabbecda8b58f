"""The table of docs/options.md. `python -m graphsink.options.reference` prints it."""

from graphsink.options import DECLARED
from graphsink.options.declaration import Declaration

COLUMNS = "Option", "Meaning", "Example", "Default", "GE's keys", "Levels", "In the cache key"


def table() -> str:
    rows = [COLUMNS, *(_cells(name, declared) for name, declared in DECLARED.items())]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(COLUMNS) + "|", *lines[1:]])


def _cells(name: str, declared: Declaration) -> tuple[str, ...]:
    about = declared.about.replace("~", r"\~") + " atc has no such flag." * (not declared.atc_flag)
    default = "none" if declared.default is None else f"`{declared.default}`"
    if declared.ge_default:
        default += f" (in atc and `graphsink.ge`: {declared.ge_default.about})"
    keys = ", ".join(f"`{key}`" for key in (declared.key, *declared.aliases) if key)
    levels = ", ".join(declared.levels) if keys else ""
    cached = "yes" if declared.in_cache_key else "no"
    return f"`{name}`", about, f"`{declared.example}`", default, keys, levels, cached


if __name__ == "__main__":
    print(table())
