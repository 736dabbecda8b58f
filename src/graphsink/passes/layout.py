"""Layout choice. Every rule is exact.

A convolution works channels-last, so it is born between two transposes. These rules move transposes
towards the outputs until they meet and cancel, which leaves a whole network in that layout.
"""

from dataclasses import replace
from itertools import pairwise

from graphsink import ops
from graphsink.ir import Node, Op, Shape, Value, dims
from graphsink.ops.compound import Normalize, Softmax
from graphsink.ops.elementwise import Pointwise
from graphsink.ops.indexing import Concat, Pad, Take
from graphsink.ops.products import SHALLOW, Conv
from graphsink.ops.quantized import Range
from graphsink.ops.reductions import Reduce
from graphsink.ops.sources import Constant, Require
from graphsink.ops.views import Broadcast, Reshape, Slice, Transpose, Windows, inverse
from graphsink.passes.integer_products import fill_words
from graphsink.passes.matching import scalar_of
from graphsink.passes.rewrite import rule

Perm = tuple[int, ...]


def _follows_conv(value: Value) -> bool:
    pending = [value]
    for x in pending:
        if isinstance(x.op, Pointwise | Concat) and len(pending) < 32:
            pending += x.inputs
    return any(isinstance(x.op, Conv) for x in pending)


def _agreed_perm(inputs: list[Value]) -> Perm | None:
    """The transpose that all of `inputs` share, or else the one that a convolution brings."""
    perms = [x.op.perm if isinstance(x.op, Transpose) else None for x in inputs]
    if len(set(perms)) == 1:
        return perms[0]
    sources = [x.inputs[0] if perm else x for x, perm in zip(inputs, perms, strict=True)]
    wanted = {perm for x, perm in zip(sources, perms, strict=True) if _follows_conv(x)}
    return wanted.pop() if len(wanted) == 1 else None


def _undone(x: Value, perm: Perm) -> Value:
    if x.op == Transpose(perm):
        return x.inputs[0]
    return x if x.rank == 0 else ops.transpose(ops.with_rank(x, len(perm)), inverse(perm))


@rule(Pointwise, Concat)
def sink_through_many(node: Node, *inputs: Value) -> Value | None:
    """Operands that are small or constant take the inverse transpose."""
    op = node.op
    large = [x for x in inputs if isinstance(op, Concat) or x.shape == node.output.shape]
    if perm := _agreed_perm([x for x in large if not isinstance(x.op, Constant)]):
        op = Concat(perm[op.axis]) if isinstance(op, Concat) else op
        return ops.transpose(op(*(_undone(x, perm) for x in inputs)), perm)
    return None


@rule(Pad, Slice, Windows, Broadcast, Take, Reduce, Normalize, Softmax, Require, Range)
def sink_through_one(node: Node, x: Value, *rest: Value) -> Value | None:
    """The op works on the untransposed value, with its axes renumbered."""
    if not isinstance(x.op, Transpose) or (isinstance(node.op, Take) and rest[0].rank != 1):
        return None
    op: Op = node.op
    perm = x.op.perm
    if isinstance(op, Range):  # the order of the elements does not matter to it
        return op(x.inputs[0])
    if isinstance(op, Slice | Windows | Take | Softmax):
        op = replace(op, axis=perm[op.axis])
    elif isinstance(op, Reduce | Normalize):
        op = replace(op, axes=tuple(sorted(perm[axis] for axis in op.axes)))
    elif isinstance(op, Pad):
        op = Pad(tuple(op.widths[axis] for axis in inverse(perm)))
    elif isinstance(op, Broadcast):
        op = Broadcast(tuple(op.shape[axis] for axis in inverse(perm)))
    result = op(x.inputs[0], *rest)
    return ops.transpose(result, (*perm, *range(x.rank, result.rank)))


def _matching_runs(source: Shape, target: Shape) -> list[tuple[list[int], list[int]]] | None:
    """Splits the axes into the shortest runs of equal size. Source axes of length 1 drop out."""
    axes = [axis for axis, dim in enumerate(source) if dim != 1]
    runs, done = [], 0
    while axes:
        ends = (
            (count, end)
            for count in range(1, len(axes) + 1)
            for end in range(len(target), done, -1)
            if dims.product(source[a] for a in axes[:count]) == dims.product(target[done:end])
        )
        if (found := next(ends, None)) is None:
            return None
        runs.append((axes[: found[0]], list(range(done, found[1]))))
        axes, done = axes[found[0] :], found[1]
    return runs if done == len(target) else None


@rule(Reshape)
def sink_through_reshape(node: Node, x: Value) -> Value | None:
    """Possible when the axes that merge are neighbours in memory too."""
    shape = node.output.shape
    if not isinstance(x.op, Transpose) or not (runs := _matching_runs(x.shape, shape)):
        return None
    in_memory = [axis for axis in inverse(x.op.perm) if x.shape[axis] != 1]
    if any(in_memory.index(a) + 1 != in_memory.index(b) for r, _ in runs for a, b in pairwise(r)):
        return None
    leading = [axis for axis in runs[0][1] if dims.product(shape[: axis + 1]) == 1]
    runs.sort(key=lambda run: in_memory.index(run[0][0]))
    order = leading + [axis for _, targets in runs for axis in targets if axis not in leading]
    return ops.transpose(ops.reshape(x.inputs[0], [shape[a] for a in order]), inverse(order))


@rule(Conv)
def place_padding(node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
    """A convolution pads for free, except on few channels, where it is faster on a padded copy."""
    op = node.op
    assert isinstance(op, Conv)
    if dims.at_most(x.shape[-1], SHALLOW) and op.groups == 1:
        bare = replace(op, pads=((0, 0),) * len(op.pads))
        padded = ops.pad(x, [(0, 0), *op.pads, (0, 0)], *zero)
        if op != bare:
            return bare(padded, weights, *zero)
        return fill_words.replace(node, x, weights, *zero)  # here its padding still sinks too
    if isinstance(x.op, Pad) and (x.inputs[1] is zero[0] if zero else scalar_of(x.inputs[1]) == 0):
        batch, *space, channels = x.op.widths
        if batch == channels == (0, 0):
            pads = tuple((a + c, b + d) for (a, b), (c, d) in zip(space, op.pads, strict=True))
            return replace(op, pads=pads)(x.inputs[0], weights, *zero)
    return None


RULES = [sink_through_many, sink_through_one, sink_through_reshape, place_padding]
