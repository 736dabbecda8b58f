"""Turns a graph, and those nested in it, into lists of steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from graphsink.ir import (
    Dim,
    Graph,
    Module,
    Node,
    Parameter,
    Requirement,
    Shape,
    Symbol,
    Value,
    dims,
    dtypes,
)
from graphsink.ir.graph import ancestors
from graphsink.ops.control import Control, If, Loop
from graphsink.ops.sources import Size
from graphsink.options import Options
from graphsink.schedule import memory
from graphsink.schedule.boundaries import Boundaries
from graphsink.schedule.fusion import Fusion, storage
from graphsink.schedule.kernels import Map
from graphsink.schedule.program import (
    Assign,
    Branch,
    Check,
    Keep,
    Launch,
    Output,
    Point,
    ReadSize,
    Repeat,
    Step,
)
from graphsink.schedule.scalars import Buffer, Load, Store, Variable
from graphsink.schedule.tasks import Tasking


@dataclass(frozen=True)
class Context:
    """What the blocks of one program share."""

    module: Module
    options: Options
    boundaries: Boundaries
    tasking: Tasking


class Block:
    """The steps of one graph. Use one `deliver` or `result` for each output, then `finish`."""

    def __init__(self, graph: Graph, inputs: Sequence[Buffer], context: Context) -> None:
        self.context = context
        self.fusion = Fusion(
            graph, dict(zip(graph.inputs, inputs, strict=True)), context.boundaries
        )
        self.definers = graph.definers
        self.steps: list[Step] = []
        self.early: list[tuple[frozenset[Symbol], Step]] = []  # run once their sizes are set
        self.temporaries: dict[Buffer, None] = {}
        self.checked: set[Dim] = set()
        self.limited: set[Shape] = {value.shape for value in graph.inputs}
        for node in graph.nodes:
            self._add(node)

    def deliver(self, position: int, value: Value) -> None:
        """Has `value` written into the caller's memory."""
        buffer = self.fusion.buffer(value)
        if buffer not in self.temporaries or self._is_shaped_late(value):
            buffer = self._copy(buffer)
        del self.temporaries[buffer]
        self.early.append((dims.symbols(*value.shape), Output(position, value.shape, buffer)))

    def result(self, value: Value) -> Buffer:
        """Memory that holds `value` until this block runs again."""
        buffer = self.fusion.buffer(value)
        return self._copy(buffer) if isinstance(storage(value).op, Parameter) else buffer

    def finish(self, *last: Step) -> list[Step]:
        """The steps, with checks and arenas each as early as the sizes in them are known."""
        steps = self.context.tasking.arrange([*self.steps, *last], self.temporaries)
        own = steps[: len(steps) - len(last)]
        set_at = {symbol: time for time, step in enumerate(own, 1) for symbol in step.sets}

        def ready(symbols: frozenset[Symbol]) -> int:
            return max((set_at.get(symbol, 0) for symbol in symbols), default=0)

        before: dict[int, list[Step]] = defaultdict(list)
        for symbols, step in self.early:
            before[ready(symbols)].append(step)
        timeline = memory.Timeline(steps)
        if reuses := not self.context.options.disable_reuse_memory:
            memory.reuse_in_place(timeline, self.temporaries)
        arenas: dict[int, memory.Lifetimes] = defaultdict(dict)
        for buffer, span in memory.lifetimes(timeline.steps, self.temporaries).items():
            arenas[ready(dims.symbols(buffer.size))][buffer] = span
        concurrent = timeline.concurrent(self.temporaries)
        for time, spans in arenas.items():
            before[time].append(memory.plan(spans, concurrent) if reuses else memory.stacked(spans))
        ordered = [each for time, step in enumerate(steps) for each in (*before[time], step)]
        return ordered + before[len(steps)]

    def _is_shaped_late(self, value: Value) -> bool:
        """Whether `value` reshapes its storage by sizes that are set only after that is written."""
        written = storage(value).node.serial
        views = ancestors([value], since=written + 1)
        definers = (self.definers.get(symbol) for view in views for symbol in view.symbols)
        return any(definer and definer.node.serial > written for definer in definers)

    def _add(self, node: Node) -> None:
        origin = node.origins[-1] if node.origins else ""
        shapes = [value.shape for value in node.outputs if value.shape not in self.limited]
        self.limited.update(shapes)
        for requirement in (*node.op.requirements(*node.inputs), *_size_limits(shapes)):
            margin = requirement.margin
            if margin not in self.checked and not dims.at_most(0, margin):
                self.checked.add(margin)
                symbols = dims.symbols(margin, *requirement.shown)
                self.early.append((symbols, Check(requirement, origin)))
        if group := self.fusion.groups.get(node):
            self.temporaries[self.fusion.buffer(group.root)] = None
            members = sorted(group.nodes, key=lambda member: member.serial)
            origins = tuple(dict.fromkeys(name for member in members for name in member.origins))
            marks = self.context.module.marks_of(origins)
            settled = group.traits.keys() & vars(marks).keys()
            marks = replace(marks, **{name: group.traits[name] for name in settled})
            if group.root.size != 0:
                self.steps += [
                    Launch(k, origins, group.root.shape, marks, None, group.root, group.unfused)
                    for k in group.kernels
                ]
        elif isinstance(node.op, Size):
            self.steps.append(ReadSize(node.op.symbol, self.fusion.buffer(node.output), origin))
        elif isinstance(node.op, Control):
            inputs = [self.fusion.buffer(value) for value in node.inputs]
            outputs = [self.fusion.buffer(value) for value in node.outputs]
            if isinstance(node.op, If):
                self.steps.append(_branch(node.op, inputs, outputs, self.context))
            elif isinstance(node.op, Loop):
                self.steps += _loop(node.op, node, inputs, outputs, origin, self.context)

    def _copy(self, source: Buffer) -> Buffer:
        copy, i = Buffer(source.dtype, source.size), Variable(source.size)
        self.temporaries[copy] = None
        if source.size != 0:
            store = Store(copy.dtype, copy, i, Load(copy.dtype, source, i))
            self.steps.append(Launch(Map(store, (i,)), (), (source.size,)))
        return copy


def _size_limits(shapes: Iterable[Shape]) -> Iterator[Requirement]:
    """Open dims must not multiply to a size that overflows. No test here can overflow itself."""
    for shape in shapes:
        if dims.bounds(dims.product(shape))[1] > dims.MOST_ELEMENTS:
            blanks = ", ".join(["{}"] * len(shape))
            message = f"a result of shape [{blanks}] has more than {dims.MOST_ELEMENTS} elements"
            size: Dim = dims.product(dim for dim in shape if isinstance(dim, int))
            for dim in (dim for dim in shape if not isinstance(dim, int)):
                yield Requirement(dims.MOST_ELEMENTS // dims.maximum(size, 1) - dim, message, shape)
                size *= dim


def _sizes(
    op: Control, values: Sequence[Value], first: int = 0, skip: int = 0
) -> dict[Symbol, Dim]:
    """The sizes of `op`, taken from the values that become its results from `first` on."""
    return {
        symbol: dim
        for type_, value in zip(op.types[first:], values, strict=False)
        for symbol, dim in zip(type_.shape[skip:], value.shape, strict=True)
        if isinstance(symbol, Symbol) and symbol in op.sizes
    }


def _branch(op: If, inputs: list[Buffer], outputs: list[Buffer], context: Context) -> Branch:
    def arm(graph: Graph) -> list[Step]:
        block = Block(graph, inputs[1:], context)
        results = map(Point, outputs, [block.result(value) for value in graph.outputs])
        return block.finish(*results, Assign(_sizes(op, graph.outputs)))

    return Branch(inputs[0], arm(op.then), arm(op.otherwise))


def _loop(
    op: Loop, node: Node, inputs: list[Buffer], outputs: list[Buffer], origin: str, context: Context
) -> list[Step]:
    limit, start, *rest = inputs
    states, stacks = outputs[: op.carried], outputs[op.carried :]
    turn = Symbol("turn", 0, 2**62)
    repeat = Repeat(turn, Buffer(dtypes.INT64, 1), limit, Buffer(dtypes.BOOL, 1))
    block = Block(op.body, [repeat.counter, *states, *rest[op.carried :]], context)
    go_on, *results = op.body.outputs
    after, items = results[: op.carried], results[op.carried :]
    last: list[Step] = []
    item_sizes = _sizes(op, items, op.carried, skip=1)
    for symbol, dim in item_sizes.items():
        same = Requirement.equal(symbol, dim, "an item's dim is {} in one turn and {} in another")
        last.append(Check(same._replace(margin=dims.maximum(same.margin, -turn)), origin))
    for stack, item in zip(stacks, items, strict=True):
        last.append(Keep(stack, block.result(item), turn * item.size))
    last.append(Keep(repeat.go_on, block.result(go_on)))
    for state, value in zip(states, after, strict=True):
        if block.fusion.buffer(value) is not state:
            last.append(Keep(state, block.result(value)))
    counts = {type_.shape[0] for type_ in op.types[op.carried :]}
    counted = {symbol: turn + 1 for symbol in op.sizes if symbol in counts}
    repeat.body = block.finish(*last, Assign(_sizes(op, after) | item_sizes | counted))
    first = dict.fromkeys(op.sizes, 0) | _sizes(op, node.inputs[2 : 2 + op.carried])
    return [*map(Keep, states, rest), Keep(repeat.go_on, start), Assign(first), repeat]
