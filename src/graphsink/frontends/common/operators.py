"""Tables of operators, and how a node is bound to the function that translates it.

The function's positional parameters are the node's inputs, and its keyword-only parameters are the
attributes. An attribute that it does not name fails the import.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.common.source import tensors_in
from graphsink.ir.caching import cached_property

Translation = TypeVar("Translation", bound=Callable[..., Any])


class Misfit(NamedTuple):
    """How to report a node that does not fit its function. By default, the model is to blame."""

    error: type[ModelError] = ModelError
    message: str = "its inputs and attributes do not fit: {}"  # if the signature rejects it
    caught: tuple[type[Exception], ...] = (IndexError, TypeError, ValueError)  # from the function


@dataclass(frozen=True)
class Operator:
    function: Callable[..., Any]
    outputs: tuple[str, ...] = ()  # their names, where they are several and not one list
    moves: bool = False  # it only moves elements, so narrow floats need no widening

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def keywords(self) -> set[str]:
        return {p.name for p in self.signature.parameters.values() if p.kind is p.KEYWORD_ONLY}

    def bind(self, attributes: Mapping[str, Any], offered: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords for a call: every attribute, and those of `offered` that it declares."""
        if unread := sorted(attributes.keys() - (self.keywords - offered.keys())):
            raise UnsupportedError(f"the attribute '{unread[0]}' is not supported")
        return {**attributes, **{k: item for k, item in offered.items() if k in self.keywords}}

    def apply(self, inputs: Sequence[Any], keywords: dict[str, Any], misfit: Misfit) -> list[Any]:
        try:
            self.signature.bind(*inputs, **keywords)
        except TypeError as error:
            raise misfit.error(misfit.message.format(error)) from None
        try:
            result = self.function(*inputs, **keywords)
        except misfit.caught as error:
            types = ", ".join(str(x.type) for x in tensors_in(inputs))
            raise ModelError(f"its inputs ({types}) and attributes do not fit: {error}") from error
        return list(result) if type(result) in (list, tuple) else [result]


def forwarding_to(helper: Callable[..., Any]) -> Callable[[Translation], Translation]:
    """Declares that a function's `**keywords` are the keyword-only parameters of `helper`."""

    def declare(function: Translation) -> Translation:
        *own, _ = inspect.signature(function).parameters.values()
        theirs = inspect.signature(helper).parameters.values()
        own += [p for p in theirs if p.kind is p.KEYWORD_ONLY]
        function.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
        return function

    return declare


class Table(dict[str, Operator]):
    def register(
        self, *names: str, outputs: str = "", moves: bool = False
    ) -> Callable[[Translation], Translation]:
        def add(function: Translation) -> Translation:
            assert self.keys().isdisjoint(names), f"one of {names} is registered twice"
            self.update(dict.fromkeys(names, Operator(function, tuple(outputs.split()), moves)))
            return function

        return add
