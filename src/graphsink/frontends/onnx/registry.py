"""The table of ONNX operators.

An operator is a function. Its positional parameters are the node's inputs (None where omitted) and
its keyword-only parameters are the attributes, so an attribute that it does not name fails the
import. Attributes that the node leaves out take the default of the schema at the model's opset.
More keywords are filled on request: `opset`; `outputs`, the number of the node's outputs up to its
last named one; `slots`, their number with all omitted ones; `ranks`, the rank that the graph
declares for each, or None; and `output_name`, which tells the node from its equals.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operator:
    since: int
    function: Callable[..., Any]
    signature: inspect.Signature

    @property
    def keywords(self) -> set[str]:
        parameters = self.signature.parameters.values()
        return {p.name for p in parameters if p.kind is inspect.Parameter.KEYWORD_ONLY}


OPERATORS: dict[tuple[str, str], list[Operator]] = {}
CUSTOM: dict[tuple[str, str], Operator] = {}  # users' own, which have no schema and no opset


def operator(*names: str, since: int = 1, domain: str = "") -> Callable[[Function], Function]:
    """Registers the meaning of operators from opset `since` until a later entry replaces it."""

    def register(function: Function) -> Function:
        for name in names:
            entry = Operator(since, function, inspect.signature(function))
            OPERATORS.setdefault((domain, name), []).append(entry)
        return function

    return register


def find(domain: str, name: str, opset: int) -> Operator | None:
    versions = [entry for entry in OPERATORS.get((domain, name), []) if entry.since <= opset]
    return max(versions, key=lambda entry: entry.since, default=None)
