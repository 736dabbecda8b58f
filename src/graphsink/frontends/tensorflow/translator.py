"""Walks the nodes of a graph, its branches and its functions, and calls each one's operator."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from graphsink import ops
from graphsink.errors import Error, ModelError, UnsupportedError
from graphsink.frontends.common.limits import DEEPEST_NESTING
from graphsink.frontends.common.source import Apply, Around, SourceNode, stamp
from graphsink.frontends.tensorflow.conditions import ALWAYS, Condition, Conditions, contradict
from graphsink.frontends.tensorflow.nodes import Function, Node, Port, Unreadable, in_order
from graphsink.frontends.tensorflow.registry import Operator, Table
from graphsink.ir import Value, dims, dtypes
from graphsink.ops import control

# These repeat the type of an input, and are checked against it.
INPUT_TYPES = {
    *("T", "Ta", "Tb", "Taxis", "Tblock_shape", "Tcond", "Tcrops", "Tdim", "TI", "Tidx", "Tin"),
    *("Tindices", "Tk", "Tlen", "Tmultiples", "Tpaddings", "Tparams", "Tperm", "Tshape"),
    *("Index", "index_type", "SrcT", "Tindex", "U"),
}
# These repeat what the edges say, or tune TensorFlow's own executor.
WITHOUT_EFFECT = {
    *("N", "output_shapes", "config", "config_proto", "executor_type", "parallel_iterations"),
    *("use_cudnn_on_gpu", "grad_a", "grad_b", "grad_x", "grad_y", "validate_indices"),
}
UNFROZEN = ("ReadVariableOp", "VarHandleOp", "VariableV2")
MISSING = Unreadable("the result of an unsupported node")


class _BlockedError(UnsupportedError):
    """An operand is missing. The node that should have made it is already listed."""


@dataclass
class Refusals:
    """The nodes that cannot be compiled. The walk goes on past them, so that all are listed."""

    hints: dict[str, str | None] = field(default_factory=dict)  # by message
    visited: set[Node] = field(default_factory=set)

    def add(self, name: str, node: Node, error: UnsupportedError) -> None:
        if not isinstance(error, _BlockedError):
            self.hints[f"{node.type} '{name}': {error.message}"] = error.hint

    def error(self, function: Function, table: Table) -> UnsupportedError:
        for name, node in function.walk():
            try:
                if node not in self.visited:
                    _lookup(node, table)
            except UnsupportedError as error:
                self.add(name, node, error)
        heading = [f"{len(self.hints)} nodes cannot be compiled:"] * (len(self.hints) > 1)
        hint = next(filter(None, self.hints.values()), "docs/tensorflow.md lists what is supported")
        return UnsupportedError("\n  ".join([*heading, *self.hints]), hint=hint, code="E13010")


def build(function: Function, inputs: Sequence[Value], around: Around, table: Table) -> list[Value]:
    """The outputs of a whole model."""
    asserts = any(node.type == "Assert" for _, node in function.walk())
    scope, outputs = Scope(around, table, [ops.constant(True)] * asserts, Refusals()), []
    with suppress(_BlockedError):
        outputs = scope.call(function, inputs, "")
    if scope.refusals.hints:
        raise scope.refusals.error(function, table)
    for passed in scope.checks:
        outputs = [control.guard(y, passed, "an assertion failed") for y in outputs]
    return outputs


def _lookup(node: Node, table: Table) -> Operator:
    if (entry := table.get(node.type)) is None:
        hint = "freeze the model first" if node.type in UNFROZEN else None
        raise UnsupportedError("this operator is not supported", hint=hint)
    for name, item in node.attributes.items():
        if name.startswith("_"):
            continue
        if not (name in entry.keywords or name in INPUT_TYPES or name in WITHOUT_EFFECT):
            raise UnsupportedError(f"the attribute '{name}' is not supported")
        if isinstance(item, Unreadable) and node.type != "Const":  # an Assert may show text
            raise UnsupportedError(f"{item.what} is not supported")
    return entry


Arm = Callable[["Scope"], Sequence[Value]]


@dataclass
class Scope:
    around: Around
    table: Table
    # In a model with assertions, one value that depends on all those made so far.
    checks: list[Value]
    refusals: Refusals
    prefix: str = ""
    depth: int = 0
    node: str = ""  # the one being built
    conditions: Conditions | None = None
    assumed: Condition = ALWAYS
    results: ChainMap[str, list[Any]] = field(default_factory=ChainMap)
    loops: dict[str, control.Varying] = field(default_factory=dict)  # by the name of each

    def call(self, function: Function, arguments: Sequence[Any], part: str = "/") -> list[Value]:
        """Inlines a function. Its nodes are named after the caller's, and `part`."""
        if not isinstance(function, Function):
            raise ModelError("the function that it calls is not in the graph's library")
        if len(arguments) != len(function.inputs):
            count = len(function.inputs)
            raise ModelError(f"its function takes {count} inputs, but gets {len(arguments)}")
        if self.depth > DEEPEST_NESTING:
            raise ModelError(f"functions nest more than {DEEPEST_NESTING} deep")
        prefix, depth = self.node + part, self.depth + 1
        inner = Scope(self.around, self.table, self.checks, self.refusals, prefix, depth)
        inner.conditions, inner.loops = Conditions(function, function.needed), self.loops
        for name, argument in zip(function.inputs, arguments, strict=True):
            inner._record(function.nodes[name], [argument], list)
        inner._run([node.name for node in function.needed])
        return [_tensor(inner._select([[port]], [False])[0]) for port in function.outputs]

    def nested(self, checks: Sequence[Value]) -> Scope:
        """The scope for the inside of a branch or a loop."""
        return replace(self, checks=list(checks), results=self.results.new_child())

    def branch(self, condition: Value, then: Arm, otherwise: Arm) -> list[Value]:
        def run(arm: Arm) -> list[Value]:
            inner = self.nested(self.checks)
            return [*arm(inner), *inner.checks]

        return self.without_checks(ops.branch(condition, lambda: run(then), lambda: run(otherwise)))

    def without_checks(self, results: Sequence[Value]) -> list[Value]:
        """Takes over the checks that a nested scope gave after its own results."""
        count = len(results) - len(self.checks)
        self.checks[:] = results[count:]
        return list(results[:count])

    @property
    def _conditions(self) -> Conditions:
        assert self.conditions is not None
        return self.conditions

    def _run(self, wanted: Iterable[str]) -> None:
        """Builds the nodes that `wanted` needs, except those that lie in a further branch."""
        conditions = self._conditions
        for node in sorted(in_order(conditions.function.nodes, wanted), key=conditions.rank):
            if node.name in self.results or not conditions.of_node[node.name] <= self.assumed:
                continue
            group = conditions.companions.get(node.name)
            self.node = name = self.prefix + node.name
            self.refusals.visited.add(node)
            try:
                if group:
                    self._merge(group)
                else:
                    self._node(node)
            except UnsupportedError as error:
                self.refusals.add(name, node, error)
                self.results |= {each.name: [MISSING] for each in group or [node]}
            except Error as error:
                error.message = f"{node.type} '{name}': {error.message}"
                raise

    def _value(self, port: Port) -> Any:
        results = self.results[port.node]
        if results[:1] == [MISSING]:
            return MISSING
        if port.slot >= len(results):
            raise UnsupportedError(f"'{self.prefix}{port.node}' has no output {port.slot} here")
        return results[port.slot]

    def _node(self, node: Node) -> None:
        inputs = [self._value(port) for port in node.inputs]

        def applying(kind: str) -> Apply:
            def apply(given: Sequence[Any]) -> list[Any]:
                entry = _lookup(replace(node, type=kind), self.table)
                if MISSING in inputs:
                    return [MISSING]
                keywords = {k: item for k, item in node.attributes.items() if k in entry.keywords}
                if "scope" in entry.keywords:  # a call or an assertion, which may be given text
                    return _apply(entry, given, keywords | {"scope": self})
                _check_types(node, entry, inputs)
                return _apply(entry, given, keywords)

            return apply

        self._record(node, inputs, applying(node.type), applying)

    def _record(
        self,
        node: Node,
        inputs: list[Any],
        apply: Apply,
        retyped: Callable[[str], Apply] | None = None,
    ) -> None:
        name, start = self.prefix + node.name, next(dims.serials)
        hints = {key: item for key, item in node.attributes.items() if key.startswith("_")}
        after = [self.prefix + other for other in self._after(node)]
        source = SourceNode(name, node.type, hints, after, retyped=retyped)
        self.results[node.name] = outputs = self.around(source, inputs, apply)
        stamp([y for y in (*outputs, *self.checks) if isinstance(y, Value)], start, name)

    def _after(self, node: Node) -> list[str]:
        """The sources of its control edges. A NoOp has no kernel, and stands for its own."""
        names = list(dict.fromkeys(node.after))
        for name in names:
            if (source := self._conditions.function.nodes[name]).type == "NoOp":
                names += [other for other in dict.fromkeys(source.after) if other not in names]
        return [name for name in names if name in self.results]

    def _merge(self, merges: list[Node]) -> None:
        """A Merge gives its one live input, and that input's position."""
        function, start = self._conditions.function, next(dims.serials)
        read = {*function.outputs, *(port for node in function.needed for port in node.inputs)}
        counted = [Port(node.name, 1) in read for node in merges]
        for node in merges:
            _lookup(node, self.table)
        values = [*map(_tensor, self._select([node.inputs for node in merges], counted))]
        stamp(values, start, self.prefix + merges[0].name)
        remaining = iter(values)
        for node, has_position in zip(merges, counted, strict=True):
            self._record(node, [next(remaining) for _ in range(1 + has_position)], list)

    def _select(self, choices: Sequence[Sequence[Port]], counted: Sequence[bool]) -> list[Any]:
        """The live port of each choice, then its position if counted. All have equal conditions."""
        offered = [self._conditions.of_port(port) for port in choices[0]]
        for condition in offered:
            if condition <= self.assumed:
                values = []
                for ports, has_position in zip(choices, counted, strict=True):
                    position = [*map(self._conditions.of_port, ports)].index(condition)
                    values.append(self._value(ports[position]))
                    values += [ops.constant(position, dtypes.INT32)] * has_position
                return values
        possible = [c for c in offered if not contradict(c, self.assumed)]
        undecided = [p for c in possible for p, _ in c - self.assumed if p.node in self.results]
        if not undecided:
            names = " or ".join(f"'{self.prefix}{port}'" for port in choices[0])
            hint = "join both sides of every Switch in a Merge"
            raise UnsupportedError(f"for some predicates, nothing computes {names}", hint=hint)
        predicate = min(undecided)

        def arm(value: bool) -> Arm:
            def run(inner: Scope) -> list[Value]:
                inner.assumed |= {(predicate, value)}
                inner._run(port.node for ports in choices for port in ports)
                return list(map(_tensor, inner._select(choices, counted)))

            return run

        return self.branch(control.flag(_tensor(self._value(predicate))), arm(True), arm(False))


def _tensor(item: Any) -> Value:
    if isinstance(item, Value):
        return item
    raise (_BlockedError if item is MISSING else UnsupportedError)(f"{item.what} is not supported")


def _check_types(node: Node, entry: Operator, inputs: Sequence[Any]) -> None:
    types = {_tensor(x).dtype for x in inputs}
    for name in sorted(node.attributes.keys() & INPUT_TYPES - entry.keywords):
        stated = node.attributes[name]
        if isinstance(stated, np.dtype) and stated not in types:
            raise ModelError(f"its attribute '{name}' is {stated}, but no input has that type")


def _apply(entry: Operator, inputs: Sequence[Any], keywords: dict[str, Any]) -> list[Any]:
    for name, item in keywords.items():
        wanted = entry.signature.parameters[name].annotation
        items = item if wanted == Sequence[Function] and isinstance(item, list) else [item]
        if wanted in (Function, Sequence[Function]) and any(type(x) is not Function for x in items):
            raise ModelError(f"its attribute '{name}' must name a function")
    try:
        entry.signature.bind(*inputs, **keywords)
    except TypeError as error:
        raise ModelError(f"its inputs and attributes do not fit: {error}") from None
    try:
        result = entry.function(*inputs, **keywords)
    except (IndexError, TypeError, ValueError) as error:  # no schema has checked the attributes
        types = ", ".join(str(x.type) for x in inputs if isinstance(x, Value))
        raise ModelError(f"its inputs ({types}) and attributes do not fit: {error}") from error
    return list(result) if isinstance(result, list | tuple) else [result]
