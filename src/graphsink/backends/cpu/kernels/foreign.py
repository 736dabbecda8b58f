"""Wraps a user's own C statements into a kernel."""

import numpy as np

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.writer import c_literal, plain_c_type
from graphsink.schedule.whole_buffers import ForeignCall

CYCLES_PER_ELEMENT = 4  # a guess


def emit_foreign(fn: Function, kernel: ForeignCall) -> Tiling:
    op, result = kernel.op, kernel.store.buffer
    variables = [(f"{plain_c_type(result.dtype)} *", "out", fn.pointer(result))]
    for name, load in zip(op.tensors, kernel.loads, strict=True):
        variables.append((f"const {plain_c_type(load.dtype)} *", name, fn.pointer(load.buffer)))
    variables += [("const i64 ", name, fn.dim(dim)) for name, dim in op.integers]
    variables += [("const f64 ", name, c_literal(np.array(float(x)))) for name, x in op.reals]
    # In two steps, since the user's names may hide those of the function's parameters.
    for type_, name, value in variables:
        fn.line(f"{type_}gs_operand_{name} = ({type_.strip()}){value};")
    with fn.block():
        for type_, name, _ in variables:
            fn.line(f"{type_}{name} = gs_operand_{name};")
        fn.line(f'#line 1 "custom operator"\n{op.body}\n')
    return Tiling(
        "AiCpu", op.tiles, sum(buffer.size for buffer in kernel.buffers) * CYCLES_PER_ELEMENT
    )
