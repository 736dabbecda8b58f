"""The table of TensorFlow's operators.

An operator is a function. Its positional parameters are the node's inputs and its keyword-only
parameters are the attributes, with TensorFlow's defaults, so an attribute that it does not name
fails the import. The keyword `scope` is filled with the translator's `Scope`.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

Implementation = TypeVar("Implementation", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]
    outputs: tuple[str, ...] = ()  # their names, where they are several and not one list

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def keywords(self) -> set[str]:
        parameters = self.signature.parameters.values()
        return {p.name for p in parameters if p.kind is inspect.Parameter.KEYWORD_ONLY}


Table = Mapping[str, Operator]
OPERATORS: dict[str, Operator] = {}


def operator(
    *names: str, outputs: str = "", table: dict[str, Operator] = OPERATORS
) -> Callable[[Implementation], Implementation]:
    def register(function: Implementation) -> Implementation:
        table.update(dict.fromkeys(names, Operator(function, tuple(outputs.split()))))
        return function

    return register
