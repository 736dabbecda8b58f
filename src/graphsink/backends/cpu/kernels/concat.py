"""A concatenation of many tensors. A table of them keeps its code short, however many they are."""

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.writer import c_type
from graphsink.schedule.scalars import Variable
from graphsink.schedule.whole_buffers import WideConcat


def emit_concat(fn: Function, kernel: WideConcat) -> Tiling:
    type_, result, length = c_type(kernel.store.dtype), kernel.store.buffer, sum(kernel.widths)
    pointers = ", ".join(fn.pointer(load.buffer) for load in kernel.loads)
    fn.line(f"const {type_} *parts[] = {{{pointers}}};")
    fn.line(f"const i64 widths[] = {{{', '.join(map(fn.dim, kernel.widths))}}};")
    with fn.loop(row := Variable(kernel.height, "row"), fn.begin, fn.end):
        fn.line(f"{type_} *out = {fn.address(result, row * length)};")
        with fn.block(f"for (i64 part = 0; part < {len(kernel.loads)}; out += widths[part++])"):
            fn.line(f"const {type_} *in = parts[part] + {fn.dim(row)} * widths[part];")
            fn.line("for (i64 i = 0; i < widths[part]; i++) out[i] = in[i];")
    return Tiling("AiCpu", kernel.height, kernel.height * (length // 4 + 4 * len(kernel.loads)))
