"""One element of each primitive that fuses, in terms of elements of its inputs."""

from collections.abc import Sequence

import numpy as np

from graphsink.ir import Dim, Node, Shape, Value, dims, dtypes
from graphsink.ops.elementwise import Cast, Elementwise, Pointwise
from graphsink.ops.indexing import Concat, Pad, Take
from graphsink.ops.quantized import Dequantize, Range
from graphsink.ops.reductions import Reduce
from graphsink.ops.sources import Constant, Dims, Iota, Require, Size
from graphsink.ops.views import View, replaced
from graphsink.schedule.scalars import (
    Apply,
    Fold,
    Index,
    Literal,
    Lookup,
    Read,
    Scalar,
    Variable,
    guard,
    loops_over,
)

ZERO = Literal(dtypes.FLOAT32, np.zeros((), np.float32))


def read(value: Value, index: Shape) -> Read:
    """An element of `value`, broadcast to the rank of `index`."""
    own = index[len(index) - value.rank :]
    return Read(value.dtype, value, tuple(0 if d == 1 else i for i, d in zip(own, value.shape)))  # noqa: B905


def element(node: Node, index: Shape) -> Scalar:
    op, inputs, dtype = node.op, node.inputs, node.output.dtype
    match op:
        case Constant():
            return Literal(dtype, op.array.reshape(()))
        case Iota():
            return Index(dtype, index[0])
        case Dims():
            items = [(Index(dtype, item), 1) for item in op.items]
            return _pick(dims.flatten(index, op.shape), items)
        case Require() | Size():
            return read(inputs[0], index)
        case View():
            return read(inputs[0], op.source_index(index, inputs[0].shape))
        case Dequantize():
            return _dequantized(inputs, index)
        case Pointwise():
            operands = tuple(read(value, index) for value in inputs)
            return Apply(dtype, op, operands, node.origins[-1] if node.origins else "")
        case Pad():
            x, fill = inputs
            inner = tuple(i - before for i, (before, _) in zip(index, op.widths, strict=True))
            padded = [axis for axis, pair in enumerate(op.widths) if pair != (0, 0)]
            margins = [m for a in padded for m in (inner[a], x.shape[a] - 1 - inner[a])]
            return guard(margins, read(x, inner), read(fill, ()))
        case Concat():
            parts, start = [], index[op.axis]
            for part in inputs:
                parts.append((read(part, replaced(index, op.axis, start)), part.shape[op.axis]))
                start -= part.shape[op.axis]
            return _pick(index[op.axis], parts)
        case Take():
            x, positions = inputs
            variable, end = Variable(x.shape[op.axis]), op.axis + positions.rank
            taken = read(x, (*index[: op.axis], variable, *index[end:]))
            return Lookup(dtype, variable, read(positions, index[op.axis : end]), taken)
        case Reduce():
            variables = {axis: Variable(inputs[0].shape[axis]) for axis in op.axes}
            body = read(inputs[0], tuple(variables.get(a, i) for a, i in enumerate(index)))
            return Fold(dtype, op.combine, tuple(variables.values()), body)
        case Range():
            return _pick(index[0], [(_end(inputs[0], name), 1) for name in ("min", "max")])
    raise AssertionError(f"{op} has no element rule")


def _end(x: Value, combine: str) -> Scalar:
    variables, index = loops_over(x.shape)
    farthest = Fold(x.dtype, combine, variables, read(x, index)) if variables else read(x, index)
    return Apply(x.dtype, Elementwise(combine), (farthest, ZERO), "")


def _dequantized(inputs: Sequence[Value], index: Shape) -> Scalar:
    """Leaves out a zero point of 0 and a scale of 1."""
    dtype = inputs[1].dtype

    def operand(value: Value) -> Scalar:
        item = read(value, index)
        return item if item.dtype == dtype else Apply(dtype, Cast(dtype), (item,), "")

    result = operand(inputs[0])
    for name, value, idle in ("sub", inputs[2], 0), ("mul", inputs[1], 1):
        if not (isinstance(value.op, Constant) and (value.op.array == idle).all()):
            result = Apply(dtype, Elementwise(name), (result, operand(value)), "")
    return result


def _pick(position: Dim, parts: Sequence[tuple[Scalar, Dim]]) -> Scalar:
    """The part in which `position` lies, found by bisection. Each part comes with its length."""
    if len(parts) == 1:
        return parts[0][0]
    first, second = parts[: len(parts) // 2], parts[len(parts) // 2 :]
    boundary = sum(length for _, length in first)
    inside, outside = _pick(position, first), _pick(position - boundary, second)
    return guard([boundary - 1 - position], inside, outside)
