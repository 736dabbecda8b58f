"""A driver as C."""

from collections.abc import Iterable
from typing import Any

from graphsink.backends.host.statements import (
    EXECUTE,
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
from graphsink.backends.host.writer import Writer, c_string
from graphsink.ir import Symbol


def as_source(listing: Listing) -> str:
    printer = _Printer()
    printer.statements(listing.body)
    lines = [
        '#include "driver.h"\n',
        *(f"gs_kernel {name};" for name in printer.kernels),
        "\nstatic void execute(gs_run *run) {",
        *(f"    i64 {name} = 0;" for name in printer.sizes.values()),
        *printer.lines,
        "}\n",
        "EXPORTED const i64 graphsink_program[] = {",
        *(f"    {field}," for field in printer.item(listing.descriptor)),
        "};\n",
    ]
    return "\n".join(lines)


class _Printer(Writer):
    def __init__(self) -> None:
        super().__init__()
        self.kernels: dict[str, None] = {}

    def statements(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            match statement:
                case Set(variable, value):
                    target = f"{self.dim(variable)} = " if variable else ""
                    self.line(f"{target}{self.word(value)};")
                case When(test, [Stop()], []):
                    self.line(f"if ({self.word(test)}) return;")
                case When(test, then, otherwise):
                    with self.block(f"if ({self.word(test)})"):
                        self.statements(then)
                    if otherwise:
                        with self.block("else"):
                            self.statements(otherwise)
                case While(test, body):
                    with self.block(f"while ({self.word(test)})"):
                        self.statements(body)
                case Stop():
                    self.line("return;")

    def item(self, item: Any) -> list[str]:
        """The words of an array's item: those of a struct are labelled with their fields."""
        if hasattr(item, "_asdict"):
            return [f"/* {name} */ {self.word(word)}" for name, word in item._asdict().items()]
        return [self.word(item)]

    def word(self, word: Word) -> str:
        match word:
            case str():
                return f"(i64){c_string(word)}"
            case Entry():
                if word != EXECUTE:
                    self.kernels[word.name] = None
                return f"(i64){word.name}"
            case Do():
                return f"({OPERATIONS[word.name].format(*map(self.word, word.operands))})"
            case list():
                words = ", ".join(text for item in word for text in self.item(item))
                return f"(i64)(i64[]){{{words}}}" if word else "0"
        return self.dim(word) if isinstance(word, int | Symbol) else f"({self.dim(word)})"
