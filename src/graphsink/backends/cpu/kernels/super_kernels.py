"""A SuperKernel's function. A tile is one slice; each band of them goes through every member.

Members are ordinary kernels. A buffer in scratch is passed by the address that its slice 0 would
have, so they index it like any other.
"""

from collections.abc import Mapping

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.host.emitted import Emitted, Tiling
from graphsink.ir import Dim, dims
from graphsink.schedule.program import Launch, Member, SuperKernel
from graphsink.schedule.scalars import Buffer, Variable
from graphsink.schedule.slices import slice_length


def emit_super_kernel(
    fn: Function, task: SuperKernel, kernels: Mapping[Launch, tuple[str, Emitted]]
) -> Tiling:
    starts: dict[Buffer, Dim] = {}  # the first slice that each scratch buffer holds
    fn.line(f"gs_kernel {', '.join(dict.fromkeys(kernels[x][0] for x in task.launches))};")
    length = fn.index("slices", fn.end - fn.begin)
    bands = fn.index("bands", dims.ceil_div(length, task.band))
    with fn.loop(band := Variable(bands, "band"), pragma="ROLLED"):
        low = fn.index("low", fn.begin + length * band // bands)
        high = fn.index("high", fn.begin + length * (band + 1) // bands)
        for member in task.members:
            fn.declare(member.first, dims.maximum(low - member.halo.before, 0))
            end = dims.minimum(high + member.halo.after, task.units)
            fn.declare(member.count, end - member.first)
            starts[member.launch.kernel.store.buffer] = member.first
            _call(fn, task, *kernels[member.launch], starts)

    tilings = [(member, kernels[member.launch][1].tiling) for member in task.members]
    scratch: Dim = 0
    for member, tiling in tilings:
        scratch = dims.maximum(scratch, _at_largest(member, tiling.scratch_bytes))
    work = sum(_at_largest(m, t.work) * task.units // m.count.high for m, t in tilings)
    return Tiling("", task.units, work, task.band, task.scratch_bytes + scratch)


def _at_largest(member: Member, dim: Dim) -> Dim:
    return dims.substitute(dim, {member.first: 0, member.count: member.count.high})


def _call(
    fn: Function, task: SuperKernel, name: str, kernel: Emitted, starts: Mapping[Buffer, Dim]
) -> None:
    def pointer(buffer: Buffer) -> str:
        if buffer not in task.offsets:
            return fn.pointer(buffer)
        slice_bytes = (slice_length(buffer, task.units) or 0) * buffer.dtype.itemsize
        offset = fn.dim(task.offsets[buffer] - starts[buffer] * slice_bytes)
        return f"(void *)((u64)scratch + ({offset}))"

    with fn.block():
        fn.line(f"void *buffers[] = {{{', '.join(map(pointer, kernel.buffers))}}};")
        fn.line(f"i64 sizes[] = {{{', '.join(map(fn.dim, kernel.sizes)) or 0}}};")
        fn.line("gs_call part = {buffers, sizes};")
        own_scratch = f"(char *)scratch + {task.scratch_bytes}"
        tiles = fn.let("i64", fn.dim(kernel.tiling.tiles), "tiles")
        fn.line(f"if ({tiles} > 0) {name}(&part, 0, {tiles}, {own_scratch});")
        if kernel.messages:
            first, *_ = [fn.message_number(text) for text in kernel.messages]
            fault = f"{first} + part.fault - 1, part.shown[0], part.shown[1]"
            fn.line(f"if (part.fault) return report_fault(call, {fault});")
