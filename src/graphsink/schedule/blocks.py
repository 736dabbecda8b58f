"""Turns a graph, and those nested in it, into lists of steps."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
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
from graphsink.ir.module import Marks
from graphsink.ops.control import Control, If, Loop
from graphsink.ops.indexing import Concat, Scatter
from graphsink.ops.sources import Size
from graphsink.options import Options
from graphsink.schedule import decoding, memory
from graphsink.schedule.boundaries import Boundaries
from graphsink.schedule.elements import ZERO
from graphsink.schedule.fusion import Fusion, Group, storage
from graphsink.schedule.kernels import Map
from graphsink.schedule.machine import Machine
from graphsink.schedule.program import (
    Assign,
    Branch,
    Check,
    Extend,
    Journal,
    Keep,
    Launch,
    Output,
    Point,
    ReadSize,
    Repeat,
    Share,
    Step,
)
from graphsink.schedule.scalars import Buffer, Literal, Load, Store, Variable, guard
from graphsink.schedule.states import InPlace
from graphsink.schedule.tasks import Tasking


@dataclass(frozen=True)
class Context:
    """What the blocks of one program share."""

    module: Module
    options: Options
    machine: Machine
    boundaries: Boundaries
    tasking: Tasking


class Block:
    """The steps of one graph. Say where each output goes, then `finish`.

    The outputs at the positions `given` go into memory from outside, by `deliver` or `fill`. Those
    in `owned` are `kept` in the memory of the input at the position that they map to, which the
    block may change. Any other is a `result`. If that memory is `lasting`, it is a state's, and
    `deliver` serves for these too.
    """

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Buffer],
        context: Context,
        given: Iterable[int] = (),
        owned: Mapping[int, int] = {},
        lasting: bool = False,
    ) -> None:
        self.context, self.outputs = context, graph.outputs
        self.given = {storage(graph.outputs[position]) for position in given}
        owners = {y: graph.inputs[x] for y, x in owned.items()}
        self.in_place = plan = InPlace(graph, owners, lasting=lasting)
        buffers = dict(zip(graph.inputs, inputs, strict=True))
        lanes = context.machine.lanes
        self.fusion = Fusion(graph, buffers, context.boundaries, lanes, plan.stored, plan.previous)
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
        output: Step = Extend(position, value.shape)
        if position not in self.in_place.arrived:
            output = Output(position, value.shape, self._released(value))
        self.early.append((dims.symbols(*value.shape), output))

    def fill(self, buffer: Buffer, value: Value) -> None:
        """Has `value` written into a buffer of the enclosing block."""
        self.early.append((frozenset(), Share(self._released(value), buffer)))

    def result(self, value: Value) -> Buffer:
        """Memory that holds `value` until this block runs again."""
        buffer, value = self.fusion.buffer(value), storage(value)
        borrowed = isinstance(value.op, Parameter) or value in self.in_place.previous
        return self._copy(buffer) if borrowed or value in self.given else buffer

    def kept(self, position: int, state: Buffer) -> list[Step]:
        """The last steps that leave an `owned` output in the memory of its input, `state`."""
        arrived = position in self.in_place.arrived
        return [] if arrived else [Keep(state, self.result(self.outputs[position]))]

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

    def _released(self, value: Value) -> Buffer:
        """A buffer that gets `value`, and that is left out of this block's arenas."""
        buffer = self.fusion.buffer(value)
        if buffer not in self.temporaries or self._is_shaped_late(value):
            buffer = self._copy(buffer)
        del self.temporaries[buffer]
        return buffer

    def _can_fill(self, value: Value) -> bool:
        """Whether a branch or a loop can write this result straight to its final place."""
        sized_ahead = dims.symbols(*value.shape).isdisjoint(value.op.defines)
        return sized_ahead and value in self.given and value not in self.in_place.previous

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
        shared, state = self._share(node), self.in_place.lasting.get(node)
        if state is not None and isinstance(node.op, Scatter):
            row_bytes = node.output.shape[1] * node.output.dtype.itemsize
            self.steps.append(Journal(state, self.fusion.buffer(node.inputs[1]), row_bytes))
        if group := self.fusion.groups.get(node):
            if not shared:
                self.temporaries[self.fusion.buffer(group.root)] = None
            members = sorted(group.nodes, key=lambda member: member.serial)
            origins = tuple(dict.fromkeys(name for member in members for name in member.origins))
            marks = self.context.module.marks_of(origins)
            settled = group.traits.keys() & vars(marks).keys()
            marks = replace(marks, **{name: group.traits[name] for name in settled})
            if group.ends:
                self.temporaries[group.ends] = None
                self.steps.append(Launch(_empty_range(group.ends), origins, (2,), marks))
            if group.root.size != 0:
                self._launch(group, origins, marks)
        elif isinstance(node.op, Size):
            self.steps.append(ReadSize(node.op.symbol, self.fusion.buffer(node.output), origin))
        elif isinstance(node.op, Control):
            inputs = [self.fusion.buffer(value) for value in node.inputs]
            outputs = [self.fusion.buffer(value) for value in node.outputs]
            filled = [i for i, value in enumerate(node.outputs) if self._can_fill(value)]
            if isinstance(node.op, If):
                self.steps.append(_branch(node.op, inputs, outputs, filled, shared, self.context))
            elif isinstance(node.op, Loop):
                filled = [position for position in filled if position >= node.op.carried]
                carried = enumerate(inputs[2 : 2 + node.op.carried])
                self.steps += [Keep(outputs[i], first) for i, first in carried if i not in shared]
                self.steps += _loop(node.op, node, inputs, outputs, filled, origin, self.context)
            self.temporaries |= dict.fromkeys(outputs[position] for position in filled)
        elif shared and isinstance(node.op, Concat):
            whole, end = self.fusion.buffer(node.output), node.inputs[0].size
            for part in node.inputs[1:]:
                self.steps.append(Keep(whole, self.fusion.buffer(part), end, grows=state is None))
                end += part.size

    def _launch(self, group: Group, origins: tuple[str, ...], marks: Marks) -> None:
        root, kernels = group.root, group.kernels
        if not self.context.options.batch_invariant:  # chunks round differently
            kernels = [each for kernel in kernels for each in decoding.by_phase(kernel)]
        for kernel in kernels:
            if (buffer := kernel.store.buffer) is self.fusion.buffer(root):
                self.steps.append(
                    Launch(kernel, origins, root.shape, marks, None, root, group.unfused)
                )
            else:
                self.temporaries[buffer] = None
                self.steps.append(Launch(kernel, origins, (buffer.size,), marks))

    def _share(self, node: Node) -> dict[int, int]:
        """Gives results the memory of the operands that they update, and pairs their positions."""
        shared = {}
        for position, value in enumerate(node.outputs):
            if old := self.in_place.previous.get(value):
                self.steps.append(Share(self.fusion.buffer(value), self.fusion.buffer(old)))
                shared[position] = [*map(storage, node.inputs)].index(old)
        return shared

    def _copy(self, source: Buffer) -> Buffer:
        copy, i = Buffer(source.dtype, source.size), Variable(source.size)
        self.temporaries[copy] = None
        if source.size != 0:
            store = Store(copy.dtype, copy, i, Load(copy.dtype, source, i))
            self.steps.append(Launch(Map(store, (i,)), (), (source.size,)))
        return copy


def _empty_range(ends: Buffer) -> Map:
    i, lowest = Variable(2), Literal(ends.dtype, -ZERO.number)
    return Map(Store(ends.dtype, ends, i, guard([-i], lowest, ZERO)), (i,))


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


def _branch(
    op: If,
    inputs: list[Buffer],
    outputs: list[Buffer],
    filled: Collection[int],
    shared: Mapping[int, int],
    context: Context,
) -> Branch:
    def arm(graph: Graph) -> list[Step]:
        block = Block(graph, inputs[1:], context, filled, {y: x - 1 for y, x in shared.items()})
        last: list[Step] = []
        for position, (buffer, value) in enumerate(zip(outputs, graph.outputs, strict=True)):
            if position in filled:
                block.fill(buffer, value)
            elif position in shared:
                last += block.kept(position, buffer)
            else:
                last.append(Point(buffer, block.result(value)))
        return block.finish(*last, Assign(_sizes(op, graph.outputs)))

    return Branch(inputs[0], arm(op.then), arm(op.otherwise))


def _loop(
    op: Loop,
    node: Node,
    inputs: list[Buffer],
    outputs: list[Buffer],
    filled: Collection[int],
    origin: str,
    context: Context,
) -> list[Step]:
    limit, start, *rest = inputs
    states, stacks = outputs[: op.carried], outputs[op.carried :]
    turn = Symbol("turn", 0, 2**62)
    repeat = Repeat(turn, Buffer(dtypes.INT64, 1), limit, Buffer(dtypes.BOOL, 1))
    owned = {i: i for i in range(1, 1 + op.carried)}  # the turn and the condition come first
    block = Block(op.body, [repeat.counter, *states, *rest[op.carried :]], context, (), owned)
    go_on, *results = op.body.outputs
    after, items = results[: op.carried], results[op.carried :]
    last: list[Step] = []
    item_sizes = _sizes(op, items, op.carried, skip=1)
    for symbol, dim in item_sizes.items():
        same = Requirement.equal(symbol, dim, "an item's dim is {} in one turn and {} in another")
        last.append(Check(same._replace(margin=dims.maximum(same.margin, -turn)), origin))
    for position, (stack, item) in enumerate(zip(stacks, items, strict=True), op.carried):
        last.append(Keep(stack, block.result(item), turn * item.size, grows=position not in filled))
    last.append(Keep(repeat.go_on, block.result(go_on)))
    for position, state in enumerate(states, 1):
        last += block.kept(position, state)
    counts = {type_.shape[0] for type_ in op.types[op.carried :]}
    counted = {symbol: turn + 1 for symbol in op.sizes if symbol in counts}
    repeat.body = block.finish(*last, Assign(_sizes(op, after) | item_sizes | counted))
    first = dict.fromkeys(op.sizes, 0) | _sizes(op, node.inputs[2 : 2 + op.carried])
    return [Keep(repeat.go_on, start), Assign(first), repeat]
