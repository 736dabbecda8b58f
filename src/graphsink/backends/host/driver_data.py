"""A driver as data, for an interpreter that is the same in every model. It needs no compiler.

The data is an array of words, laid out as interpreter.h says. An instruction names its operands
by their places in a frame of words.
"""

import itertools
from collections import namedtuple
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from graphsink.backends.host.statements import (
    OPERATIONS,
    Do,
    Entry,
    Listing,
    Set,
    Statement,
    Stop,
    When,
    While,
    Word,
)
from graphsink.ir import Expr, Symbol, dims

CODES = {name: code for code, name in enumerate(("stop", "constant", "skip_unless", *OPERATIONS))}
Header = namedtuple(
    "Header", "descriptor code variable_count temporary_count first_relocation relocation_count"
)
Instruction = namedtuple("Instruction", "operation result a b c", defaults=(0, 0, 0))
OWN_START = -1  # in a relocation, in place of the number of an entry

_CASES = (
    f"case {CODES[name]}: RESULT = ({text.format('A', 'B', 'C')}); break;"
    for name, text in OPERATIONS.items()
)
INTERPRETER = f'#define OPERATIONS {" ".join(_CASES)}\n#include "interpreter.h"\n'


@dataclass(frozen=True)
class DriverData:
    words: bytes
    entries: tuple[str, ...]  # the functions that it refers to

    @property
    def linker_script(self) -> str:
        distances = "".join(f"QUAD({name} - gs_entries)\n" for name in self.entries)
        section = f".gs_entries : ALIGN(8) {{ HIDDEN(gs_entries = .);\n{distances}}}"
        return f"SECTIONS {{ {section} }} INSERT AFTER .text;\n"


@dataclass(frozen=True)
class _Place:
    """The address of a word of the data."""

    position: int


def as_data(listing: Listing) -> DriverData:
    return _Assembler().assemble(listing)


def _words(array: list[Any]) -> list[Word]:
    return [word for item in array for word in (item if isinstance(item, tuple) else [item])]


def _is_fixed(word: Word) -> bool:
    if isinstance(word, list):
        return all(map(_is_fixed, _words(word)))
    return not isinstance(word, Expr | Do)


def _decomposed(dim: Expr) -> Word:
    if isinstance(dim, dims.Call):
        return Do(dim.name, dim.a, dim.b)
    terms = (
        reduce(lambda a, b: Do("multiply", a, b), list[Word]([*atoms, *[c] * (c != 1)] or [1]))
        for atoms, c in dim.terms.items()
    )
    return reduce(lambda a, b: Do("add", a, b), terms)


class _Assembler:
    """Variables lie below the frame's origin, and the values within a statement from it up."""

    def __init__(self) -> None:
        self.data: list[int | Entry | _Place] = [0] * len(Header._fields)
        self.code: list[Instruction] = []
        self.variables: dict[Symbol, int] = {}
        self.top = self.highest = 1

    def assemble(self, listing: Listing) -> DriverData:
        self._statements([*listing.body, Stop()])
        self.data[: len(Header._fields)] = Header(
            descriptor=self._fixed([listing.descriptor]),
            code=self._append(itertools.chain(*self.code)),
            variable_count=len(self.variables),
            temporary_count=self.highest,
            first_relocation=len(self.data),
            relocation_count=0,  # known below
        )
        words, relocations, entries = [], [], dict[str, int]()
        for position, word in enumerate(self.data):
            if isinstance(word, Entry):
                relocations += [position, entries.setdefault(word.name, len(entries))]
            elif isinstance(word, _Place):
                relocations += [position, OWN_START]
            words.append(word if isinstance(word, int) else 8 * getattr(word, "position", 0))
        words[Header._fields.index("relocation_count")] = len(relocations) // 2
        bits = np.array([word % 2**64 for word in words + relocations], "<u8")
        return DriverData(bits.tobytes(), tuple(entries))

    def _append(self, words: Iterable[int | Entry | _Place]) -> _Place:
        place = _Place(len(self.data))
        self.data += words
        return place

    def _fixed(self, word: Word) -> int | Entry | _Place:
        if isinstance(word, str):
            text = word.replace("\0", " ").encode(errors="replace")
            return self._append(np.frombuffer(text + bytes(8 - len(text) % 8), "<u8").tolist())
        if isinstance(word, list):
            return self._append([self._fixed(item) for item in _words(word)]) if word else 0
        assert isinstance(word, int | Entry)
        if isinstance(word, int):
            dims.check_fits(word)
        return word

    def _emit(self, name: str, result: int, *operands: int | Entry | _Place) -> int:
        self.code.append(Instruction(CODES[name], result, *operands))
        return len(self.code) - 1

    def _take(self, count: int) -> int:
        self.top += count
        self.highest = max(self.highest, self.top)
        return self.top - count

    def _operand(self, word: Word) -> int:
        if isinstance(word, Symbol):
            return self.variables.setdefault(word, -1 - len(self.variables))
        self._evaluate(word, place := self._take(1))
        return place

    def _evaluate(self, word: Word, result: int) -> None:
        if _is_fixed(word):
            self._emit("constant", result, self._fixed(word))
        elif isinstance(word, Symbol):
            self._emit("copy", result, self._operand(word))
        elif isinstance(word, Expr):
            self._evaluate(_decomposed(word), result)
        elif isinstance(word, Do):
            self._emit(word.name, result, *[self._operand(x) for x in word.operands])
        else:
            assert isinstance(word, list)
            first = self._take(len(words := _words(word)))
            for place, item in enumerate(words, first):
                self._evaluate(item, place)
            self._emit("address", result, first)

    def _skip_unless(self, test: Word) -> int:
        return self._emit("skip_unless", 0, self._operand(test))

    def _set_target(self, skip: int, target: int) -> None:
        self.code[skip] = self.code[skip]._replace(b=target - skip - 1)

    def _statements(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self.top = 1  # place 0 takes the results that nothing reads
            match statement:
                case Set(variable, value):
                    self._evaluate(value, self._operand(variable) if variable else 0)
                case When(test, then, otherwise):
                    skip = self._skip_unless(test)
                    self._statements(then)
                    if otherwise:
                        skip, over_then = self._skip_unless(0), skip
                        self._set_target(over_then, len(self.code))
                        self._statements(otherwise)
                    self._set_target(skip, len(self.code))
                case While(test, body):
                    start, skip = len(self.code), self._skip_unless(test)
                    self._statements(body)
                    self._set_target(self._skip_unless(0), start)
                    self._set_target(skip, len(self.code))
                case Stop():
                    self._emit("stop", 0)
