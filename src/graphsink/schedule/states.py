"""Finds the updates of a loop's or a model's state that can be made in the state's own memory.

Without this, a loop that scatters one row or appends one item in each turn would copy the whole
state in each. A branch or a loop within the body takes the memory over for as long as it runs.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

from graphsink.ir import Graph, Node, Value, dims
from graphsink.ir.graph import bodies
from graphsink.ops.control import Control, If, Loop
from graphsink.ops.indexing import Concat, Scatter
from graphsink.ops.sources import Require
from graphsink.ops.views import Reshape, Slice
from graphsink.schedule.fusion import storage


class InPlace:
    """`owned` maps the position of an output to the input whose memory it must end up in.

    If that memory is `lasting`, it outlives the run, so a failed run must be able to restore it.
    """

    def __init__(self, graph: Graph, owned: Mapping[int, Value], *, lasting: bool) -> None:
        self.lasting: dict[Node, int] = {}  # the updates of such memory, each with its output
        self.previous: dict[Value, Value] = {}  # the values that take over the memory of another
        self.stored: set[Value] = set()  # those that fusion must not leave to a later kernel
        self.arrived: set[int] = set()  # the outputs that need no copy
        self._outputs = set(map(storage, graph.outputs))
        self._readers: dict[Value, list[Node]] = defaultdict(list)
        for node in graph.nodes if owned else ():
            if not isinstance(node.op, Reshape | Require):
                for value in node.inputs:
                    self._readers[storage(value)].append(node)
        for position, state in owned.items():
            versions = _versions(graph.outputs[position])
            if lasting and not _can_be_undone(versions, graph.outputs[position], graph):
                continue
            if versions[-1] is state and (readers := self._earlier_readers(versions)) is not None:
                self.arrived.add(position)
                self.previous |= pairwise(versions)
                tails = (x for v in versions if isinstance(v.op, Concat) for x in v.inputs)
                results = (x for node in readers for x in node.outputs)
                self.stored.update(map(storage, (*versions, *tails, *results)))
                for new in versions[:-1] if lasting else ():
                    self.lasting[new.node] = position
                    self.stored.update(map(storage, new.inputs[1:2]))  # a scatter's rows

    def _earlier_readers(self, versions: list[Value]) -> list[Node] | None:
        """The nodes that must run before a version is overwritten. None if one cannot."""
        found: list[Node] = []
        writer: Node | None = None  # the first node that overwrites `old`
        for new, old in pairwise(versions):
            if not isinstance(new.op, Concat):  # appending leaves what was there
                writer = new.node
            if writer:
                readers = list(self._readers[old])
                readers.remove(new.node)
                if old in self._outputs or not all(_can_precede(x, writer, old) for x in readers):
                    return None
                found += readers
        return found


def _can_be_undone(versions: list[Value], output: Value, graph: Graph) -> bool:
    """Appends and scatters can. Their memory must not move, so its size must be known ahead."""
    known = dims.symbols(*output.shape).isdisjoint(graph.definers)
    return known and all(isinstance(new.op, Concat | Scatter) for new in versions[:-1])


def _can_precede(reader: Node, writer: Node, old: Value) -> bool:
    """Storing a result as large as the state would cost as much as the copy that it saves."""
    cheap = isinstance(reader.op, Control) or not dims.at_most(old.size, reader.output.size)
    return cheap and reader.serial < writer.serial


def _versions(value: Value) -> list[Value]:
    """`value`, then each value of which the one before is an update."""
    versions = [storage(value)]
    while old := _updated(versions[-1]):
        versions.append(storage(old))
    return versions


def _updated(value: Value) -> Value | None:
    """The operand whose memory could become that of `value`."""
    position = value.node.outputs.index(value)
    match op := value.op:
        case Scatter():
            return value.inputs[0]
        case Concat() | Slice(start=0, step=1) if dims.product(value.shape[: op.axis]) == 1:
            return value.inputs[0]
        case Loop() if position < op.carried:
            return value.inputs[2 + position]
        case If():
            arms = [(_versions(arm.outputs[position]), arm.inputs) for arm in bodies(op).values()]
            for versions, inputs in sorted(arms, key=lambda arm: -len(arm[0])):
                if versions[-1] in inputs:
                    return value.inputs[1 + inputs.index(versions[-1])]
    return None
