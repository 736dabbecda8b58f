"""The small language in which a driver is written. It becomes C, or data for an interpreter.

Every value is one 64-bit word. A list stands for a pointer to an array, whose items are words or
the structs of records.py.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from graphsink.backends.host import records
from graphsink.ir import Dim, Symbol

# What each operation means, in C. Both back ends derive from this table.
OPERATIONS = {
    "copy": "{}",
    "add": "{} + {}",
    "multiply": "{} * {}",
    "less": "{} < {}",
    "equal": "{} == {}",
    "differ": "{} != {}",
    "and": "{} && {}",
    "or": "{} || {}",
    **{name: f"dim_{name}({{}}, {{}})" for name in ("div", "mod", "min", "max", "either")},
    "end_of": "end_of({}, {})",
    "address": "(i64)&{}",
    "word_at": "*(i64 *){}",
    "byte_at": "*(char *){}",
    "weight": "(i64)run->weights + {}",
    "input_data": "(i64)run->inputs[{}].data",
    "input_dim": "run->inputs[{}].dims[{}]",
    "memcpy": "(i64)memcpy((void *){}, (void *){}, {})",
    "reserve": "(i64)run->reserve(run, {}, {}, {})",
    "output": "(i64)run->output(run, {}, (void *){})",
    "extend": "(i64)run->extend(run, {}, (void *){})",
    "journal": "run->journal(run, {}, (void *){}, (void *){})",
    "launch": "run->launch(run, (void *){})",
    "streams": "run->streams(run, (void *){}, {}, (void *){})",
    "fail": "run->fail(run, {}, (void *){}, (void *){}), 0",
}


@dataclass(frozen=True)
class Entry:
    """The address of a function."""

    name: str


EXECUTE = Entry("execute")  # the driver's own


class Local(Symbol):
    """A variable of the driver's own. Its name, unlike that of a model's dim, goes into the C."""


class Do:
    """One of `OPERATIONS`. All operands may be evaluated, also those of `and` and `or`."""

    def __init__(self, name: str, *operands: Word) -> None:
        self.name, self.operands = name, operands


Word: TypeAlias = "Dim | str | Entry | Do | list[Any]"  # an empty list is the null pointer


@dataclass
class Set:
    variable: Symbol | None  # all start at 0
    value: Word


@dataclass
class When:
    test: Word
    then: list[Statement] = field(default_factory=list)
    otherwise: list[Statement] = field(default_factory=list)


@dataclass
class While:
    test: Word
    body: list[Statement] = field(default_factory=list)


class Stop:
    """Ends the run."""


Statement: TypeAlias = "Set | When | While | Stop"


@dataclass(frozen=True)
class Listing:
    descriptor: records.Program
    body: list[Statement]  # of `execute`
