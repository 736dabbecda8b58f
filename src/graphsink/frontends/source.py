"""What a front end hands over: a model's declared inputs, and a function that builds it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from graphsink.ir import DType, Value
from graphsink.runtime.containers import Container


@dataclass(frozen=True)
class DeclaredInput:
    name: str
    dtype: DType
    shape: tuple[int | str | None, ...] | None  # a dim is fixed, named or open; None: unknown rank


@dataclass(frozen=True)
class Source:
    inputs: Sequence[DeclaredInput]
    build: Callable[[Sequence[Value]], Mapping[str, Value]]  # may be called more than once
    # The sequences and optionals that some of those tensors stand for, by the model's own names.
    input_containers: Mapping[str, Container] = field(default_factory=dict)
    output_containers: Mapping[str, Container] = field(default_factory=dict)
