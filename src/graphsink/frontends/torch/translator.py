"""Builds the nodes of a functional ATen graph, each of which has an example of its result."""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.common.operators import Misfit, Operator
from graphsink.frontends.common.refusals import naming
from graphsink.frontends.common.source import DeclaredInput, Hook, SourceNode, build_node, no_hook
from graphsink.frontends.torch import operators, registry  # noqa: F401  (registers them)
from graphsink.frontends.torch.sizes import FARTHEST, SYMBOLIC, Sizes, expression, symbols_in
from graphsink.frontends.torch.tensors import array_of, dtype_of
from graphsink.frontends.torch.waiting import WAIT
from graphsink.ir import Parameter, Symbol, Type, Value, dtypes

aten = torch.ops.aten

HINTS = ("_super_kernel_scope", "_user_stream_label")
# torch has run every node, so an exception inside a function is a bug here.
_MISFIT = Misfit(UnsupportedError, "this form of the operator is not supported", ())
# These keywords can be ignored: the example of the result already reflects them.
_IN_EXAMPLE = {"dtype", "layout", "device", "pin_memory", "memory_format", "implicit"}
_CHECKS = (  # of sizes and types alone
    aten._assert_scalar.default,
    aten._assert_tensor_metadata.default,
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
)


def example(node: Node) -> Any:
    return node.meta.get("val")


def is_number(node: Node) -> bool:
    """Such a node is never built, since its example holds its symbolic expression."""
    return isinstance(example(node), (*SYMBOLIC, int, float))


def is_check(node: Node) -> bool:
    return node.target in _CHECKS


def name_of(node: Node) -> str:
    """The node's own name, behind the path of the module that it comes from."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    path = [path for path, _ in stack.values()][-1:]
    words = re.findall(r"\w+", re.sub(r"^[LG]\['\w+'\]|\._modules", "", "".join(path)))
    return f"{'.'.join(words)}/{node.name}".removeprefix("/")


def _type_of(node: Node) -> str:
    return str(getattr(node.target, "overloadpacket", node.target).__name__)


def declare(name: str, sample: Any) -> DeclaredInput:
    """The input for the example of a tensor or of an integer."""
    if not isinstance(sample, torch.Tensor):
        return DeclaredInput(name, dtypes.INT64, ())
    sizes = map(expression, sample.shape)
    return DeclaredInput(
        name, dtype_of(sample), tuple(s if type(s) is int else str(s) for s in sizes)
    )


def attribute(node: Node) -> Any:
    return operator.attrgetter(node.target)(node.graph.owning_module)


def refusals(nodes: Iterable[Node]) -> dict[Node, str]:
    """The nodes that cannot be compiled, with the reasons. Each is tried on dummy inputs."""
    found = {}
    for node in nodes:
        if node.op != "call_function" or is_check(node) or node.target in (operator.getitem, WAIT):
            continue
        examples = [example(source) for source in node.all_input_nodes]
        given = dict.fromkeys(symbols_in(examples))
        try:
            if not is_number(node):
                _try(node, given)
            elif node.target is aten._local_scalar_dense.default:
                raise UnsupportedError("it turns a tensor into a Python number")
        except ModelError as error:
            found[node] = error.message
    return found


def _try(node: Node, symbols: Iterable[Any]) -> None:
    trial = Translator(no_hook)
    trial.sizes.known |= {s: Symbol(str(s), -FARTHEST, FARTHEST) for s in symbols if s.is_integer}
    if registry.find(node.target):
        for source in node.all_input_nodes:
            if isinstance(example(source), torch.Tensor):
                trial.values[source] = Parameter("", trial.sizes.type_of(example(source)))()
    trial.build(node)


class Translator:
    def __init__(self, hook: Hook) -> None:
        self.hook, self.sizes = hook, Sizes()
        self.values: dict[Node, Any] = {}
        self._producers: dict[Node, str] = {}
        self._awaited: dict[Node, list[str]] = defaultdict(list)

    def feed(self, inputs: Mapping[Node, Value]) -> None:
        """Gives nodes their values, and learns the symbolic sizes from them."""
        tensors = {node: x for node, x in inputs.items() if not is_number(node)}
        pairs = [p for n, x in tensors.items() for p in zip(example(n).shape, x.shape, strict=True)]
        for size, dim in sorted(pairs, key=lambda p: not getattr(expression(p[0]), "is_Symbol", 0)):
            self.sizes.bind(size, dim)
        for node, x in inputs.items():
            if node not in tensors:
                self.sizes.bind(example(node), ops.to_dim(x, -FARTHEST, FARTHEST))
        for node, x in tensors.items():
            shape = self.sizes.type_of(example(node)).shape
            self.values[node] = ops.expect_shape(x, shape, f"input '{node.name}'")

    def run(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.target is WAIT:
                x, dependency = node.args
                self._awaited[x] += filter(None, [self._producers.get(dependency)])
            elif node.target is operator.getitem:
                source, position = node.args
                self.values[node] = self.values[source][position]
                self._producers[node] = self._producers[source]
            elif node.op == "get_attr":
                self.values[node] = ops.constant(array_of(attribute(node)))
            else:
                with naming(_type_of(node), name_of(node)):
                    self.build(node)

    def build(self, node: Node) -> None:
        if not (entry := registry.find(node.target)):
            raise UnsupportedError("this operator is not supported")
        sources = [source for source in node.all_input_nodes if not is_number(source)]
        custom = node.meta.get("custom") or {}
        hints = {key: custom[key] for key in HINTS if key in custom}
        after = [name for source in sources for name in self._awaited[source]]
        name, kind = name_of(node), _type_of(node)

        def apply(inputs: Sequence[Value]) -> list[Value]:
            return self._apply(node, entry, dict(zip(sources, inputs, strict=True)))

        inputs = [self.values[source] for source in sources]
        results = build_node(SourceNode(name, kind, hints, after), inputs, apply, self.hook)
        self.values[node] = results if isinstance(example(node), list | tuple) else results[0]
        self._producers[node] = name

    def _apply(self, node: Node, entry: Operator, given: dict[Node, Value]) -> list[Value]:
        def operand(source: Node) -> Any:
            if source in given:
                x = ops.cast(given[source], dtype_of(example(source)))
                return x if entry.moves else ops.widen(x)
            number = example(source)
            return self.sizes.number(number) if isinstance(number, SYMBOLIC) else number

        positional, keywords = _arguments(
            node, *torch.fx.map_arg((node.args, node.kwargs), operand)
        )
        several = isinstance(example(node), list | tuple)
        examples = example(node) if several else [example(node)]
        types = [None if x is None else self.sizes.type_of(x) for x in examples]
        keywords |= entry.bind({}, {"out": types if several else types[0]})
        return list(map(_fitted, entry.apply(positional, keywords, _MISFIT), types))


def _arguments(node: Node, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Any]:
    """Every argument of the schema, with the defaults filled in."""
    positional, keywords = [], {}
    for position, argument in enumerate(node.target._schema.arguments):
        item = args[position] if position < len(args) else argument.default_value
        item = kwargs.get(argument.name, item)
        if isinstance(item, complex):
            raise UnsupportedError("complex numbers are not supported")
        if not argument.kwarg_only:
            positional.append(item)
        elif argument.name not in _IN_EXAMPLE and argument.name != "non_blocking":
            keywords[argument.name] = item
    return positional, keywords


def _fitted(x: Value | None, wanted: Type | None) -> Value:
    """A result with the type that torch has for it. An unused one becomes a dummy scalar."""
    if x is None or wanted is None:
        return ops.constant(0)
    x = ops.reshape(x, ()) if x.size == 1 and not wanted.shape else x
    gaps = (a - b for a, b in zip(x.shape, wanted.shape, strict=False))
    if x.rank != len(wanted.shape) or any(isinstance(gap, int) and gap for gap in gaps):
        raise UnsupportedError(f"it gives {list(x.shape)}, where torch has {list(wanted.shape)}")
    return ops.cast(x, wanted.dtype)
