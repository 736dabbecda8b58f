"""Quantised models beside both peers and float32: speed, error, file size and memory."""

from pathlib import Path

from benchmarks import models
from benchmarks.models.quantised import MAIN, RECIPES, SECOND
from benchmarks.quantised import table, weights

WEIGHTS = "weights"
SETS = {"main": MAIN, "second": SECOND}
CHOICES = [*SETS, WEIGHTS, *RECIPES]


def run(scratch: Path, *, selection: list[str], **settings) -> bool:
    names = dict.fromkeys(name for word in selection for name in SETS.get(word, [word]))
    files = [name for name in names if name != WEIGHTS]
    for name in files:  # before the table starts
        models.fetch(name)
    agreed = table.run(scratch, files, **settings) if files else True
    if WEIGHTS in names:
        print(end="\n" if files else "")
        agreed &= weights.run(scratch, **settings)
    return agreed
