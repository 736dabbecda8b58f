"""Runs graphs on the NumPy references: slow, and independent of the generated code.

Tests and `compare` use it. A compiled model never does.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from graphsink.errors import RunError
from graphsink.ir import Array, Graph, Node, Shape, Symbol, dims
from graphsink.ops.control import If, Loop
from graphsink.ops.sources import Size
from graphsink.ops.static import run_reference

Sizes = dict[Symbol, int]


def interpret(graph: Graph, arrays: Sequence[Array], outer: Sizes | None = None) -> list[Array]:
    sizes = (outer or {}) | sizes_of((value.shape for value in graph.inputs), arrays)
    results = dict(zip(graph.inputs, arrays, strict=True))
    for node in graph.nodes:
        outputs = run_node(node, [results[value] for value in node.inputs], sizes)
        results.update(zip(node.outputs, outputs, strict=True))
    return [results[value] for value in graph.outputs]


def sizes_of(shapes: Iterable[Shape], arrays: Iterable[Array]) -> Sizes:
    pairs = (zip(shape, x.shape, strict=True) for shape, x in zip(shapes, arrays, strict=True))
    return {dim: size for pair in pairs for dim, size in pair if type(dim) is Symbol}


def run_node(node: Node, inputs: list[Array], sizes: Sizes) -> list[Array]:
    """Adds the sizes that the node sets to `sizes`."""
    op = node.op
    if isinstance(op, Size):
        outputs, sizes[op.symbol] = inputs, int(inputs[0])
        if not op.symbol.low <= sizes[op.symbol] <= dims.evaluate(op.symbol.high, sizes):
            raise RunError(f"the size {sizes[op.symbol]} is out of range")
    elif isinstance(op, If):
        outputs = interpret(op.then if inputs[0] else op.otherwise, inputs[1:], sizes)
    elif isinstance(op, Loop):
        outputs = _run_loop(op, inputs, sizes)
    else:
        for margin, message, shown in op.requirements(*node.inputs):
            if dims.evaluate(margin, sizes) < 0:
                raise RunError(message.format(*_evaluate(shown, sizes)))
        outputs = [run_reference(op, node.inputs, inputs, sizes)]
    for value, array in zip(node.outputs, outputs, strict=True):
        pairs = zip(value.shape, array.shape, strict=True)
        sizes |= {dim: n for dim, n in pairs if isinstance(dim, Symbol) and dim in op.defines}
        assert (array.dtype, array.shape) == (value.dtype, _evaluate(value.shape, sizes)), op
    return outputs


def _evaluate(shape: Shape, sizes: Sizes) -> tuple[int, ...]:
    return tuple(dims.evaluate(dim, sizes) for dim in shape)


def _run_loop(op: Loop, inputs: list[Array], sizes: Sizes) -> list[Array]:
    limit, go_on, *rest = inputs
    states, outer = rest[: op.carried], rest[op.carried :]
    turns: list[list[Array]] = []
    while go_on and len(turns) < limit:
        go_on, *rest = interpret(op.body, [np.array(len(turns)), *states, *outer], sizes)
        states = rest[: op.carried]
        turns.append(rest[op.carried :])
    if not turns:
        nothing = sizes | dict.fromkeys(op.sizes, 0)
        return states + [np.empty(_evaluate(s, nothing), t) for t, s in op.types[op.carried :]]
    if any(len({item.shape for item in items}) > 1 for items in zip(*turns, strict=True)):
        raise RunError("the items of a loop must have the same shape in every turn")
    return states + [np.stack(items) for items in zip(*turns, strict=True)]
