"""The source's tensors as they are after some of the passes, or in the machine code's run."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from graphsink.errors import RunError
from graphsink.ir import Array, Graph, Parameter, Value
from graphsink.ops.interpreter import Sizes, run_node
from graphsink.passes.rewrite import Trail

Settle = Callable[[Value, Array], Array]  # gives the array to go on with, for the computed one


class Stage:
    """Interprets the graph that `trails` make of `source`."""

    def __init__(
        self,
        source: Graph,
        trails: Sequence[Trail],
        feeds: Sequence[Array],
        sizes: Sizes,
        settle: Settle = lambda value, array: array,
    ) -> None:
        self.graph = trails[-1].after if trails else source
        self._successors = {old: new for trail in trails for old, new in trail.successors.items()}
        self._sizes = dict(sizes)
        self._arrays: dict[Value, Array | None] = dict(zip(self.graph.inputs, feeds, strict=True))
        for node in self.graph.nodes:
            inputs = [x for x in map(self._arrays.get, node.inputs) if x is not None]
            for value, array in zip(node.outputs, run_node(node, inputs, self._sizes), strict=True):
                self._arrays[value] = settle(value, array)

    def latest(self, value: Value) -> Value:
        while value in self._successors:
            value = self._successors[value]
        return value

    def array(self, value: Value) -> Array | None:
        """For a value of any earlier graph. One that a pass dropped is computed from those kept."""
        pending = [value := self.latest(value)]
        while pending:
            node = pending[-1].node
            inputs = [self.latest(x) for x in node.inputs]
            if pending[-1] in self._arrays:
                pending.pop()
            elif missing := [x for x in inputs if x not in self._arrays]:
                pending += missing
            else:
                self._arrays |= dict.fromkeys(node.outputs)
                arrays = [x for x in map(self._arrays.get, inputs) if x is not None]
                sized = node.symbols.issubset([*self._sizes, *node.op.defines])
                if sized and len(arrays) == len(inputs) and not isinstance(node.op, Parameter):
                    with suppress(RunError):  # dead code need not be able to run
                        outputs = run_node(node, arrays, self._sizes)
                        self._arrays.update(zip(node.outputs, outputs, strict=True))
        return self._arrays[value]
