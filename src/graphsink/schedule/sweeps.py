"""The kernels of the primitives that must visit their elements in order."""

from graphsink.ir import Node, dims
from graphsink.ir.dtypes import INT64
from graphsink.ops.elementwise import Elementwise
from graphsink.ops.indexing import Scatter
from graphsink.ops.reductions import Argsort, Cumulative
from graphsink.ops.suppression import Suppression
from graphsink.schedule.elements import read
from graphsink.schedule.kernels import Accumulate, Kernel, Map, Sort, Suppress, Update
from graphsink.schedule.scalars import Apply, Buffer, Index, Load, Store, Variable, loops_over


def is_sweep(node: Node) -> bool:
    return isinstance(node.op, Cumulative | Argsort | Suppression | Scatter)


def kernels(node: Node, out: Buffer, *, in_place: bool) -> list[Kernel]:
    """They write the result of `node` to `out`. If `in_place`, that holds the first operand."""
    match node.op:
        case Cumulative():
            return [_accumulate(node.op, node, out)]
        case Argsort():
            return [_sort(node.op, node, out)]
        case Suppression():
            return [_suppress(node, out)]
    assert isinstance(node.op, Scatter)
    variables, index = loops_over((x := node.inputs[0]).shape)
    copy = Map(Store(x.dtype, out, dims.flatten(index, x.shape), read(x, index)), variables)
    update = _update(node.op, node, out)
    return [update] if in_place else [copy, update]


def _accumulate(op: Cumulative, node: Node, out: Buffer) -> Accumulate:
    [x] = node.inputs
    before, after = x.shape[: op.axis], x.shape[op.axis + 1 :]
    shape = dims.product(before), x.shape[op.axis], dims.product(after)
    row, position = map(Variable, shape[:2])
    column = Variable(shape[2]) if after else None
    along = position.high - position if op.reverse else position
    value = read(x, (*dims.unflatten(row, before), along, *dims.unflatten(column or 0, after)))
    store = Store(x.dtype, out, dims.flatten((row, along, column or 0), shape), value)
    return Accumulate(store, row, position, op.combine, column)


def _sort(op: Argsort, node: Node, out: Buffer) -> Sort:
    [x] = node.inputs
    row, position, place = map(Variable, (dims.product(x.shape[:-1]), x.shape[-1], op.count))
    key = read(x, (*dims.unflatten(row, x.shape[:-1]), position))
    store = Store(INT64, out, row * op.count + place, Index(INT64, position))
    return Sort(store, row, position, place, key, op.descending)


def _suppress(node: Node, out: Buffer) -> Suppress:
    corners, scores, eligible, overlap = node.inputs
    image, label, box = index = tuple(map(Variable, scores.shape))
    place = Variable(node.output.shape[-1])
    offset = dims.flatten((image, label, place), node.output.shape)
    store = Store(INT64, out, offset, Index(INT64, box))
    operands = read(scores, index), read(eligible, index), read(overlap, ())
    sides = (read(corners, (image, box, side)) for side in range(4))
    return Suppress(store, image, box, label, place, *operands, *sides)


def _update(op: Scatter, node: Node, out: Buffer) -> Update:
    x, rows, updates = node.inputs
    column, position, target = map(Variable, (x.shape[1], rows.size, x.shape[0]))
    offset, new = target * column.extent + column, read(updates, (position, column))
    operands = Load(x.dtype, out, offset), new
    value = Apply(x.dtype, Elementwise(op.combine), operands, "") if op.combine else new
    store = Store(x.dtype, out, offset, value)
    return Update(store, column, position, target, read(rows, (position,)))
