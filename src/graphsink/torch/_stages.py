"""Cuts a graph into compiled parts, and the Python that runs before, between and after them.

Stages alternate, starting with an eager one, and each node takes the earliest that it can. Views
and sizes belong to no stage: a part builds those that it reads, and Python makes those that eager
operators or the caller need, so that they alias and are strided as torch expects.
"""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from graphsink.frontends.torch.sizes import expression, symbols_in
from graphsink.frontends.torch.translator import attribute, example, is_check, is_number
from graphsink.frontends.torch.waiting import WAIT
from graphsink.torch._parts import Part, memory_order
from graphsink.torch._settings import Settings


def staged(
    module: GraphModule, refused: Collection[Node], weights: Collection[Node], settings: Settings
) -> Callable[[list[Any]], Any]:
    plan = _Plan(list(module.graph.nodes), refused)
    graph, parts = Graph(), list[Part]()
    listed, copies = graph.placeholder("parts"), dict[Node, Node]()

    def copy(node: Node) -> Node:
        if node not in copies:
            copies[node] = graph.node_copy(node, copy)
        return copies[node]

    for stage in range(max(plan.stages.values(), default=0) + 1):
        members = [n for n, s in plan.stages.items() if s == stage and n not in plan.floating]
        if stage % 2 == 0:
            for node in members:
                copy(node)
        elif outputs := [node for node in members if plan.leaves(node)]:
            inputs, steps = plan.closure(members)
            part = graph.call_function(operator.getitem, (listed, len(parts)))
            results = graph.call_method("run", (part, *map(copy, inputs)))
            parts.append(Part(inputs, steps, outputs, weights, settings))
            for position, node in enumerate(outputs):
                copies[node] = graph.call_function(operator.getitem, (results, position))
    copy(module.graph.output_node())
    forward = GraphModule(module, graph).forward

    def run(arguments: list[Any]) -> Any:
        given = arguments.copy()
        arguments.clear()  # AOTAutograd hands over its references
        return forward(parts, *given)

    run._boxed_call = True  # type: ignore[attr-defined]
    return run


class _Plan:
    def __init__(self, nodes: list[Node], refused: Collection[Node]) -> None:
        self.stages: dict[Node, int] = {}
        self.floating: set[Node] = set()
        self.setters: dict[Any, Node] = {}  # of each symbol
        eager = {*refused, *(n for n in nodes if n.op == "placeholder" or is_check(n))}
        if any("as_strided" in str(node.target) for node in refused):  # it reads raw storage
            eager |= {n for n in nodes if _has_gaps(n) and not _is_view(n)}
        eager |= {n for n in nodes if _is_uninitialised(n) and eager.issuperset(n.users)}
        last_eager = 0
        for node in nodes[:-1]:
            stage = max(map(self.stages.__getitem__, self._needs(node)), default=0)
            if node.target is operator.getitem and node not in eager:
                if node.args[0] in self.floating:
                    self.floating.add(node)
            elif node in eager or _is_foreign(node):  # in their own order, as they may draw numbers
                stage = last_eager = max(stage + stage % 2, last_eager)
            elif is_number(node) or _is_view(node) or node.op == "get_attr":
                self.floating.add(node)
            else:
                stage += 1 - stage % 2
            self.stages[node] = stage
            for symbol in _set_by(node):
                self.setters.setdefault(symbol, node)

    def leaves(self, node: Node) -> bool:
        """Whether a tensor is read outside its stage."""
        stage = self.stages[node]

        def read_outside(x: Node) -> bool:
            return any(
                read_outside(user) if user in self.floating else self.stages.get(user) != stage
                for user in x.users
            )

        return isinstance(example(node), torch.Tensor) and read_outside(node)

    def closure(self, members: Iterable[Node]) -> tuple[list[Node], list[Node]]:
        """The inputs of a part, and all the nodes that it builds."""
        inputs, steps = set[Node](), set(members)
        pending = list(steps)
        for node in pending:
            for source in node.all_input_nodes:
                if is_number(source) or source in steps:
                    continue
                (steps if source in self.floating else inputs).add(source)
                pending += [source] if source in self.floating else []
        while lacking := self._lacking(inputs, steps):
            inputs |= lacking
        return [n for n in self.stages if n in inputs], [n for n in self.stages if n in steps]

    def _lacking(self, inputs: set[Node], steps: set[Node]) -> set[Node]:
        """The nodes that set the symbols which the shapes of `inputs` do not give."""
        given = {symbol for node in inputs for symbol in _set_by(node)}
        read = [*inputs, *steps, *(source for node in steps for source in node.all_input_nodes)]
        return {self.setters[s] for s in set(symbols_in(list(map(example, read)))) - given}

    def _needs(self, node: Node) -> Iterator[Node]:
        yield from node.all_input_nodes
        yield from filter(None, map(self.setters.get, symbols_in(example(node))))


def _set_by(node: Node) -> list[Any]:
    sample = example(node)
    sizes = sample.shape if isinstance(sample, torch.Tensor) else [sample]
    forms = [expression(size) for size in sizes if isinstance(size, torch.SymInt)]
    return [form for form in forms if getattr(form, "is_Symbol", False)]


def _is_view(node: Node) -> bool:
    return node.target is not WAIT and bool(getattr(node.target, "is_view", False))


def _is_uninitialised(node: Node) -> bool:
    return str(node.target).startswith("aten.empty")


def _is_foreign(node: Node) -> bool:
    return node.op == "get_attr" and not isinstance(attribute(node), torch.Tensor)


def _has_gaps(node: Node) -> bool:
    return isinstance(example(node), torch.Tensor) and memory_order(example(node)) is None
