"""Lines and tables. Their cells are plain text, since a model's names may look like markup."""

import errno
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from graphsink.cli.process import printable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "the reader has gone")


def show(*items: str | Table) -> None:
    console = _Console(width=None if sys.stdout.isatty() else 1000)  # a pipe has no margin
    for item in items:
        console.print(_text(item) if isinstance(item, str) else item)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], numbers: Collection[str] = ()
) -> Table:
    """The columns named in `numbers` are aligned right."""
    columns = (
        Column(name, justify="right" if name in numbers else "left", overflow="fold")
        for name in headings
    )
    result = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        result.add_row(*(_text(str(cell)) for cell in row))
    return result


def byte_size(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"


def tensor_type(dtype: object, shape: Iterable[object]) -> str:
    return f"{dtype}[{', '.join(map(str, shape))}]"


def node_names(names: Sequence[str]) -> str:
    """A fused kernel can stand for dozens of nodes."""
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"


def _text(text: str) -> Text:
    encoding = sys.stdout.encoding or "utf-8"
    return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def ports_of(summary: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    for role in ("input", "output"):
        for port in summary[f"{role}s"]:
            yield role, port["name"], tensor_type(port["dtype"], port["shape"])


def facts_of(summary: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "target", "+".join((summary["target"], *summary["features"]))
    if len(summary["targets"]) > 1:
        yield "targets", ", ".join(summary["targets"])
    yield "streams", str(summary["streams"])
    yield "barriers", str(summary["barriers"])
    yield "weights", byte_size(summary["weight_bytes"])
    arena, live = summary["arena_bytes"], summary["live_bytes"]
    if arena is None or live is None:
        yield "arena", "sized at run time"
    else:
        yield "arena", f"{byte_size(arena)}, of which at most {byte_size(live)} is live at once"
    for name, (low, high) in summary["dims"].items():
        yield "dim", f"{name}: {low} or more" if high is None else f"{name}: {low} to {high}"
    if gears := summary["gears"]:
        rows = "; ".join(",".join(map(str, gear.values())) for gear in gears)
        yield "gears", f"{','.join(gears[0])}: {rows}"
