"""Attention with few queries and many keys, as when a decoder makes one token.

Packing the keys would cost more than so few queries repay, and a model may have fewer key heads
than there are threads. So one kernel attends to each chunk of the keys where they lie, and a second
joins the chunks. If the number of queries is open, the run's sizes leave either these or the usual
kernel without tiles.
"""

from dataclasses import fields, replace

from graphsink.ir import Dim, dims
from graphsink.ir.dtypes import FLOAT32
from graphsink.schedule.kernels import (
    CHUNK_KEYS,
    FEW_QUERIES,
    Attend,
    AttendChunks,
    JoinChunks,
    Kernel,
)
from graphsink.schedule.scalars import Buffer, Load, Result, Store, Variable, substitute

LINE = 16  # floats


def by_phase(kernel: Kernel) -> list[Kernel]:
    """The kernels that take the place of this one. The last stores its result."""
    if not isinstance(kernel, Attend) or not _may_decode(kernel):
        return [kernel]
    rows, columns = kernel.row.extent, kernel.column.extent
    heads = dims.product(variable.extent for variable in kernel.batch)
    chunk = Variable(dims.ceil_div(kernel.key.extent, CHUNK_KEYS))
    step = (dims.ceil_div(columns, LINE) + 1) * LINE
    held = dims.minimum(rows, FEW_QUERIES)
    parts = Buffer(FLOAT32, heads * held * chunk.extent * step)
    head = dims.flatten(kernel.batch, [variable.extent for variable in kernel.batch])
    offset = dims.flatten((head, kernel.row, chunk, 0), (heads, held, chunk.extent, step))
    part = Store(FLOAT32, parts, offset, Result(FLOAT32, ()))
    operands = {part.name: getattr(kernel, part.name) for part in fields(kernel)}
    del operands["after_chunks"]
    operands["store"] = part
    if kernel.span_is_hint:
        operands |= {"first": None, "end": None}
    chunks = _grouped(AttendChunks(**operands, chunk=chunk, member=Variable(1)))
    variables = kernel.batch, kernel.row, chunk, kernel.column
    join = JoinChunks(kernel.store, *variables, Load(FLOAT32, parts, offset), kernel.zero_nan)
    always = dims.at_most(rows, FEW_QUERIES)
    return [chunks, join] if always else [chunks, join, replace(kernel, after_chunks=True)]


def _may_decode(kernel: Attend) -> bool:
    rows = kernel.row.extent
    assert isinstance(kernel.k, Load) and isinstance(kernel.v, Load)
    steps = dims.slope(kernel.k.offset, kernel.depth), dims.slope(kernel.v.offset, kernel.column)
    few_keys = rows == kernel.key.extent or dims.at_most(kernel.key.extent, LINE)
    return steps == (1, 1) and dims.bounds(rows)[0] <= FEW_QUERIES and not few_keys


def _grouped(kernel: AttendChunks) -> AttendChunks:
    """Splits the heads into the largest groups that share their keys, values and spans."""
    heads: Dim = kernel.batch[-1].extent if kernel.batch else 1
    sizes = range(heads, 1, -1) if isinstance(heads, int) else ()
    for size in (size for size in sizes if heads % size == 0):
        group, member = Variable(heads // size), Variable(size)
        head = {kernel.batch[-1]: (group if size != heads else 0) * size + member}
        split = kernel.map(lambda part, head=head: substitute(part, head))  # type: ignore[misc]
        if not any(x and member in x.free for x in (split.k, split.v, split.first, split.end)):
            return replace(split, batch=(*kernel.batch[:-1], group), member=member)
    return kernel
