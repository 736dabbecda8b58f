"""Values, nodes and graphs, in SSA form.

A node is made by calling an op on values, and never changes its op or inputs. A graph is whatever
its outputs depend on, in order of creation, so dead code does not exist in one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from graphsink.errors import ModelError
from graphsink.ir import dims
from graphsink.ir.caching import cached_property
from graphsink.ir.context import BuildContext
from graphsink.ir.dims import Dim, Expr, Shape, Symbol
from graphsink.ir.dtypes import DType

Array: TypeAlias = np.ndarray[Any, Any]
Operand: TypeAlias = "Value | Dim | float"


class Type(NamedTuple):
    dtype: DType
    shape: Shape

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Requirement(NamedTuple):
    """`margin >= 0` must hold. If not, `message` is reported with `{}` filled from `shown`."""

    margin: Dim
    message: str
    shown: Shape = ()

    @classmethod
    def equal(cls, a: Dim, b: Dim, message: str) -> Requirement:
        return cls(dims.minimum(a - b, b - a), message, (a, b))

    @property
    def complaint(self) -> str:
        return self.message.format(*self.shown)


@dataclass(frozen=True)
class Op:
    """A primitive. Its fields are its attributes; equal ops on equal inputs give equal results."""

    def infer(self, *inputs: Any) -> Type | list[Type]:
        """The result types for these input values. Raises ModelError if they do not fit."""
        raise NotImplementedError

    def reference(self, *inputs: Any) -> Any:
        """The result in NumPy, for an op whose symbols have been substituted."""
        raise NotImplementedError

    def requirements(self, *inputs: Any) -> Iterable[Requirement]:
        """Conditions on dims. What the build cannot settle is checked at run time."""
        return ()

    @property
    def defines(self) -> tuple[Symbol, ...]:
        """The data-dependent sizes that this op sets."""
        return ()

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset().union(*map(_symbols_in, vars(self).values()))

    def substitute(self, values: Mapping[Symbol, Dim]) -> Self:
        def visit(item: Any) -> Any:
            if type(item) is tuple:
                return tuple(map(visit, item))
            return dims.substitute(item, values) if isinstance(item, Expr) else item

        if not self.symbols:
            return self
        return replace(self, **{name: visit(item) for name, item in vars(self).items()})

    def apply(self, *inputs: Value) -> tuple[Value, ...]:
        types = self.infer(*inputs)
        for requirement in self.requirements(*inputs):
            if dims.bounds(requirement.margin)[1] < 0:
                raise ModelError(requirement.complaint)
        node = Node(self, inputs, types if isinstance(types, list) else [types])
        for symbol in self.defines:
            symbol.definer = symbol.definer or node.outputs[0]
        return node.outputs

    def __call__(self, *inputs: Value) -> Value:
        [result] = self.apply(*inputs)
        return result


def _symbols_in(item: object) -> frozenset[Symbol]:
    if isinstance(item, tuple):
        return frozenset().union(*[_symbols_in(x) for x in item if type(x) is not int])
    return item.symbols if isinstance(item, Expr | Graph) else frozenset()


@dataclass(frozen=True, eq=False)
class Parameter(Op):
    """An input of a graph."""

    name: str
    type: Type
    is_state: bool = False  # it will be kept between runs
    __eq__, __hash__ = object.__eq__, object.__hash__

    def infer(self) -> Type:
        return self.type


class Node:
    def __init__(self, op: Op, inputs: Sequence[Value], types: Sequence[Type]) -> None:
        self.op, self.inputs = op, tuple(inputs)
        self.outputs = tuple(Value(self, *type_) for type_ in types)
        self.origins: tuple[str, ...] = ()  # the source nodes that this one stands for
        self.serial = next(dims.serials)
        # Inherited from the inputs. A constant has none, until an importer or a pass sets it.
        self.context: BuildContext | None = None
        for value in inputs:
            self.context = self.context or value.node.context

    @property
    def output(self) -> Value:
        [output] = self.outputs
        return output

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return self.op.symbols.union(*(dims.symbols(*value.shape) for value in self.outputs))

    def clone(self, inputs: Sequence[Value], op: Op | None = None) -> Node:
        """This node on other inputs of the same types."""
        node = Node(op or self.op, inputs, [value.type for value in self.outputs])
        node.origins = self.origins
        return node


def _operator(name: str, *, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        return Value.arithmetic(name, *((other, self) if swapped else (self, other)))

    return method


class Value:
    """A tensor. Python's operators build elementwise nodes, except `==`, which is identity."""

    arithmetic: ClassVar[Callable[..., Value]]  # set by ops.elementwise
    __array_ufunc__ = None  # so that `numpy_scalar * value` comes here

    def __init__(self, node: Node, dtype: DType, shape: Shape) -> None:
        self.node, self.dtype, self.shape = node, dtype, shape
        self.uses = 1  # kept by the rewrite driver; steers speed, never correctness

    @property
    def op(self) -> Op:
        return self.node.op

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self.node.inputs

    @property
    def type(self) -> Type:
        return Type(self.dtype, self.shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @cached_property
    def size(self) -> Dim:
        return dims.product(self.shape)

    def __repr__(self) -> str:
        return f"<{type(self.op).__name__} {self.type}>"

    __add__, __radd__ = _operator("add"), _operator("add", swapped=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", swapped=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", swapped=True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lt__, __gt__ = _operator("less"), _operator("less", swapped=True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", swapped=True)

    def __neg__(self) -> Value:
        return Value.arithmetic("neg", self)

    def __invert__(self) -> Value:
        return Value.arithmetic("not", self)


def ancestors(
    values: Iterable[Value],
    *,
    since: int = 0,
    definer: Callable[[Symbol], Value | None] = lambda symbol: None,
) -> list[Node]:
    """The nodes that `values` depend on, from the serial `since` on, in order of creation."""
    found: set[Node] = set()
    pending: list[Value | None] = list(values)
    while pending:
        value = pending.pop()
        if value and value.node.serial >= since and value.node not in found:
            found.add(value.node)
            pending += [*value.inputs, *map(definer, value.node.symbols)]
    return sorted(found, key=lambda node: node.serial)


def traced_ancestors(values: Iterable[Value], since: int = 0) -> list[Node]:
    """`ancestors` for values that a front end has just built, and no pass has copied."""
    return ancestors(values, since=since, definer=lambda symbol: symbol.definer)


def definers_of(nodes: Iterable[Node]) -> dict[Symbol, Value]:
    return {symbol: node.outputs[0] for node in nodes for symbol in node.op.defines}


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    definers: Mapping[Symbol, Value] = field(default_factory=dict)
    context: BuildContext | None = None  # a pass gives it to every node that it makes

    @classmethod
    def trace(cls, inputs: Iterable[Value], outputs: Sequence[Value]) -> Graph:
        return cls(tuple(inputs), tuple(outputs), definers_of(traced_ancestors(outputs)))

    @cached_property
    def nodes(self) -> list[Node]:
        """Every node but the inputs, in an order in which they can run."""
        nodes = ancestors(self.outputs, definer=self.definers.get)
        return [node for node in nodes if not isinstance(node.op, Parameter)]

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """The symbols that come from outside."""
        used = dims.symbols(*(dim for value in self.inputs for dim in value.shape))
        return used.union(*(node.symbols for node in self.nodes)) - self.definers.keys()

    def walk(self) -> Iterator[Node]:
        """The nodes of this graph and of all graphs nested in it."""
        for node in self.nodes:
            yield node
            for body in bodies(node.op).values():
                yield from body.walk()

    def inline(self, arguments: Sequence[Value]) -> list[Value]:
        """The outputs of a copy of this graph that reads `arguments`."""
        copies = dict(zip(self.inputs, arguments, strict=True))
        for node in self.nodes:
            clone = node.clone([copies[value] for value in node.inputs])
            copies.update(zip(node.outputs, clone.outputs, strict=True))
        return [copies[value] for value in self.outputs]


def bodies(op: Op) -> dict[str, Graph]:
    """The graphs nested in `op`, by field name."""
    return {name: item for name, item in vars(op).items() if isinstance(item, Graph)}
