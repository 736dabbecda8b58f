"""Carries out `last_logits`: keeps one position of an output, and computes no more than it needs.

A walk from the output finds the nodes of which all readers want just the last position. Those are
rebuilt on the last position of their operands. Any other reader, such as a cache or the range of a
dynamic quantisation, wants every position, and so ends the walk.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from graphsink import ops
from graphsink.errors import OptionError
from graphsink.ir import Dim, Graph, Module, Node, Requirement, Shape, Value, dims
from graphsink.ir.graph import ancestors, definers_of
from graphsink.ops.compound import Normalize, Softmax
from graphsink.ops.elementwise import Pointwise
from graphsink.ops.indexing import Concat
from graphsink.ops.products import MatMul
from graphsink.ops.reductions import Reduce
from graphsink.ops.sources import Require
from graphsink.ops.views import Broadcast, Reshape, Slice, Transpose, replaced

NAME = "logits"


class _Place(NamedTuple):
    """Where the positions lie. A reshape may have merged them with other axes on either side."""

    axis: int
    step: Dim = 1  # along that axis, from one position to the next


def with_last_logits(module: Module) -> Module:
    names = module.output_names
    if NAME not in names and len(names) != 1:
        message = f"last_logits needs an output '{NAME}', or just one outside the state"
        raise OptionError(message, hint=f"the outputs are {list(names[:12])}")
    name = NAME if NAME in names else names[0]
    type_ = module.outputs[name]
    if len(type_.shape) < 3 or type_.shape[-2] == 0:
        message = f"last_logits finds no positions in output '{name}', which is {type_}"
        raise OptionError(message, hint="it needs the dims [batch, positions, vocabulary]")
    return module.transformed(lambda graph: _Cutter(graph, names.index(name)).rebuilt())


class _Cutter:
    def __init__(self, graph: Graph, index: int) -> None:
        self.graph, self.index = graph, index
        self.logits = graph.outputs[index]
        self.place, self.length = _Place(self.logits.rank - 2), self.logits.shape[-2]
        self.whole = {x: x for x in graph.inputs}
        self.last: dict[tuple[Value, _Place], Value] = {}

    def rebuilt(self) -> Graph:
        if self.length == 1:
            return self.graph
        cuts, nodes = self._cuts(), []
        for node in self.graph.nodes:
            if node in cuts:
                self._cut(node, *cuts[node])
            else:
                nodes.append(clone := node.clone([self.whole[x] for x in node.inputs]))
                self.whole.update(zip(node.outputs, clone.outputs, strict=True))
        outputs = tuple(
            self._last_of(y, self.place) if index == self.index else self.whole[y]
            for index, y in enumerate(self.graph.outputs)
        )
        return Graph(self.graph.inputs, outputs, definers_of(nodes))

    def _cuts(self) -> dict[Node, tuple[_Place, Sequence[_Place | None]]]:
        """The nodes that can shrink, with the positions in their results and their operands."""
        wanted: dict[Value, set[_Place | None]] = {}  # None asks for everything
        for index, y in enumerate(self.graph.outputs):
            wanted.setdefault(y, set()).add(self.place if index == self.index else None)
        cuts = {}
        for node in reversed(self.graph.nodes):
            place, *others = wanted.get(node.outputs[0], {None})
            places = self._in_operands(node, place) if place and not others else None
            if place and places:
                cuts[node] = place, places
            for x, each in zip(node.inputs, places or [None] * len(node.inputs), strict=True):
                wanted.setdefault(x, set()).add(each)
        return cuts

    def _in_operands(self, node: Node, place: _Place) -> Sequence[_Place | None] | None:
        """None if a position of the result may depend on other positions."""
        op, axis = node.op, place.axis
        match op:
            case Reshape():
                before = self._reshaped(place, node.output.shape, node.inputs[0].shape)
                return [before] if before else None
            case Transpose():
                return [place._replace(axis=op.perm[axis])]
            case MatMul() if axis == node.output.rank - 2:
                return [place, *[None] * (len(node.inputs) - 1)]
            case Reduce() | Normalize() if axis not in op.axes:
                return [place]
            case Softmax() | Slice() | Concat() if axis != op.axis:
                return [place] * len(node.inputs)
            case Pointwise() | Broadcast() | Require():
                back = node.output.rank - axis  # operands are aligned at their last axes
                sizes = [x.shape[-back] if x.rank >= back else 1 for x in node.inputs]
                if set(sizes) <= {1, node.output.shape[axis]}:
                    return [
                        None if size == 1 else place._replace(axis=x.rank - back)
                        for x, size in zip(node.inputs, sizes, strict=True)
                    ]
        return None

    def _reshaped(self, place: _Place, shape: Shape, source: Shape) -> _Place | None:
        """The same positions in the shape `source`, if one axis holds them all."""
        stride = place.step * dims.product(shape[place.axis + 1 :])
        for axis, dim in enumerate(source):
            step, rest = dims.divide(stride, dims.product(source[axis + 1 :]))
            if step != 0 and rest == 0 and dims.divide(dim, self.length * step)[1] == 0:
                return _Place(axis, step)
        return None

    def _shortened(self, shape: Shape, place: _Place) -> Shape:
        return replaced(shape, place.axis, shape[place.axis] // self.length)

    def _cut(self, node: Node, place: _Place, places: Sequence[_Place | None]) -> None:
        start, op = next(dims.serials), node.op
        pairs = zip(node.inputs, places, strict=True)
        operands = [self._last_of(x, each) if each else self.whole[x] for x, each in pairs]
        if isinstance(op, Reshape | Broadcast):
            op = replace(op, shape=self._shortened(op.shape, place))
        self.last[node.output, place] = result = op(*operands)
        for made in ancestors([result], since=start):
            made.origins = node.origins

    def _last_of(self, x: Value, place: _Place) -> Value:
        if (x, place) not in self.last:
            axis, length = place.axis, self.length
            some = Requirement(length - 1, "last_logits needs at least one token")
            outer = x.shape[axis] // (length * place.step)
            apart = *x.shape[:axis], outer, length, place.step, *x.shape[axis + 1 :]
            whole = ops.require(self.whole[x], some)
            if x.shape[axis] == length:
                last = ops.slice_axis(whole, axis, length - 1, 1)
            else:
                last = ops.slice_axis(ops.reshape(whole, apart), axis + 1, length - 1, 1)
            self.last[x, place] = ops.reshape(last, self._shortened(x.shape, place))
        return self.last[x, place]
