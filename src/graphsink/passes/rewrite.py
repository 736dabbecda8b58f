"""The rewrite driver. Rules only propose replacements; this file alone builds the new graph."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from graphsink.ir import Graph, Node, Op, Parameter, Value, dims
from graphsink.ir.context import BuildContext
from graphsink.ir.graph import ancestors, bodies, definers_of
from graphsink.ops.control import Control, Loop
from graphsink.ops.sources import Constant

Replace = Callable[..., Value | None]


@dataclass(frozen=True)
class Rule:
    """`replace(node, *node.inputs)` gives a value of the same type, or None to decline."""

    roots: tuple[type[Op] | str, ...]
    replace: Replace

    @property
    def name(self) -> str:
        return self.replace.__name__

    def matches(self, op: Op) -> bool:
        name = getattr(op, "name", None)
        return any(r == name if isinstance(r, str) else isinstance(op, r) for r in self.roots)


def rule(*roots: type[Op] | str) -> Callable[[Replace], Rule]:
    """A root is a class of ops, or the name of an elementwise function."""
    return lambda function: Rule(roots, function)


@dataclass
class Trail:
    """What one pass did to a graph."""

    before: Graph
    after: Graph
    successors: dict[Value, Value]  # for each value before, the one that should equal it
    rules: dict[Node, list[str]]  # those that replaced each node


History = list[tuple[str, Trail]]  # by the name of each pass


def rewrite(
    graph: Graph,
    rules: Sequence[Rule],
    *,
    share: bool = True,
    share_constants: bool = True,
    note: Callable[[Trail], None] | None = None,
) -> Graph:
    """Applies `rules` to every node, also to those they make. `share` merges equal nodes."""
    trail = _Rewriter(rules, share, share_constants, graph.context).graph(graph, {})
    if note:
        note(trail)
    return trail.after


def noting(history: History | None, name: str) -> Callable[[Trail], None] | None:
    return None if history is None else lambda trail: history.append((name, trail))


def _count_uses(nodes: Iterable[Node], outputs: Iterable[Value]) -> Counter[Value]:
    return Counter([*(value for node in nodes for value in set(node.inputs)), *outputs])


@dataclass
class _Rewriter:
    rules: Sequence[Rule]
    share: bool
    share_constants: bool
    context: BuildContext | None

    def __post_init__(self) -> None:
        self.rules_by_root: dict[object, list[Rule]] = {}
        self.made: dict[Hashable, tuple[Value, ...]] = {}
        self.defining: list[Node] = []
        self.applied: list[str] = []
        self.rules_by_node: dict[Node, list[str]] = {}

    def graph(self, graph: Graph, constants: dict[Value, Constant]) -> Trail:
        inputs = tuple(value.node.clone(()).output for value in graph.inputs)
        copies = dict(zip(graph.inputs, inputs, strict=True))
        copies |= {value: op() for value, op in constants.items()}
        outputs = self._copy(graph.nodes, graph.outputs, copies)
        after = Graph(inputs, outputs, definers_of(self.defining), self.context)
        return Trail(graph, after, copies, self.rules_by_node)

    def _copy(
        self, nodes: list[Node], outputs: Sequence[Value], copies: dict[Value, Value]
    ) -> tuple[Value, ...]:
        uses = _count_uses(nodes, outputs)
        for node in nodes:
            known = len(self.applied)
            results = self._add(node, [copies.get(value, value) for value in node.inputs], uses)
            if applied := self.applied[known:]:
                self.rules_by_node[node] = applied
            copies.update(zip(node.outputs, results, strict=True))
        return tuple(copies.get(value, value) for value in outputs)

    def _add(self, old: Node, inputs: list[Value], uses: Counter[Value]) -> tuple[Value, ...]:
        key = (old.op, *inputs)
        if results := self.made.get(key):
            for value, original in zip(results, old.outputs, strict=True):
                value.uses += uses[original]
                _add_origins(value.node, old.origins)
            return results
        node = old.clone(inputs, self._rewrite_bodies(old.op, inputs))
        node.context = self.context
        results = self._replace(node) or node.outputs
        for value, original in zip(results, old.outputs, strict=True):
            value.uses += uses[original] - 1
        if node.op.defines:
            self.defining.append(node)
        if self.share and (self.share_constants or not isinstance(old.op, Constant)):
            self.made[key] = results
        return results

    def _rewrite_bodies(self, op: Op, inputs: list[Value]) -> Op:
        if not isinstance(op, Control):
            return op
        own = 1 + op.carried if isinstance(op, Loop) else 0
        changed: dict[str, Any] = {}
        for name, body in bodies(op).items():
            outer = zip(reversed(body.inputs[own:]), reversed(inputs), strict=False)
            constants = {inner: x.op for inner, x in outer if isinstance(x.op, Constant)}
            rewriter = replace(self)  # the same settings, but it shares no nodes with this graph
            changed[name] = rewriter.graph(body, constants).after
            self.applied += rewriter.applied
        return replace(op, **changed)

    def _replace(self, node: Node) -> tuple[Value, ...] | None:
        root = type(node.op), getattr(node.op, "name", None)
        if root not in self.rules_by_root:
            self.rules_by_root[root] = [rule for rule in self.rules if rule.matches(node.op)]
        for rule in self.rules_by_root[root]:
            start = next(dims.serials)
            if (result := rule.replace(node, *node.inputs)) is not None:
                assert result.type == node.output.type, f"{rule.name} changed a type"
                self.applied.append(rule.name)
                fresh = ancestors([result], since=start)
                origins = _replaced_origins(node, {result, *(x for n in fresh for x in n.inputs)})
                for made in fresh:
                    made.origins = origins
                return self._copy(fresh, [result], {})
        return None


def _add_origins(node: Node, origins: tuple[str, ...]) -> None:
    if not isinstance(node.op, Constant | Parameter):
        node.origins += tuple(name for name in origins if name not in node.origins)


def _replaced_origins(root: Node, kept: set[Value]) -> tuple[str, ...]:
    """The source nodes of `root` and of the nodes that only it kept alive."""
    dead, released = [root], Counter[Value]()
    for node in dead:
        for value in dict.fromkeys(node.inputs):
            released[value] += 1
            if value not in kept and released[value] == value.uses and value.inputs:
                dead.append(value.node)
    dead.sort(key=lambda node: node.serial)
    return tuple(dict.fromkeys(name for node in dead for name in node.origins))
