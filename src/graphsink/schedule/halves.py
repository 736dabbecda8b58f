"""Float16 as a way of storing: tensors take 16 bits in memory, and are float32 in registers.

The graph keeps its float32 types. A kernel's loads and stores convert, so sums are always float32.
"""

from dataclasses import replace

import numpy as np

from graphsink.ir import Array, Graph, Module, Value
from graphsink.ir.dtypes import BYTES, FLOAT16, FLOAT32
from graphsink.ops.elementwise import Cast, Elementwise
from graphsink.ops.sources import Require
from graphsink.ops.views import View
from graphsink.schedule.anchors import is_anchor
from graphsink.schedule.kernels import Kernel, Product, Weights
from graphsink.schedule.scalars import Apply, Buffer, Literal, Load, Scalar, Store, transform

LARGEST = 65504
SURELY_A_MASK = 1e9


def narrowable(graph: Graph, module: Module) -> set[Value]:
    """The float32 values that pass between source nodes. Steps within a node are never rounded."""
    if not any(marks.half for marks in module.marks.values()):
        return set()
    values = set(graph.outputs)
    for node in reversed(graph.nodes):
        passes_on = isinstance(node.op, View | Require) and node.output in values
        whole = passes_on or is_anchor(node)
        values.update(x for x in node.inputs if whole or x.node.origins != node.origins)
    wide = (value for value in values if value.dtype == FLOAT32)
    return {value for value in wide if not module.marks_of(value.node.origins).rounds_itself}


def fits(array: Array, *, exactly: bool) -> bool:
    """Whether float16 holds the array. A mask's one large negative number may saturate."""
    if exactly:
        return np.array_equal(narrowed(array), array)
    if array.min(initial=0) >= -LARGEST and array.max(initial=0) <= LARGEST:
        return True
    beyond = np.unique(array[np.isfinite(array) & (np.abs(array) > LARGEST)])
    return len(beyond) <= 1 and bool((beyond < 0).all())


def narrowed(array: Array) -> Array:
    with np.errstate(over="ignore"):
        result = array.astype(FLOAT16)
    if (overflowed := np.isinf(result)).any():
        overflowed &= np.isfinite(array)
        result[overflowed] = np.copysign(LARGEST, array[overflowed])
    return result


def saturated(value: Scalar) -> Scalar:
    """Keeps `value` within float16's range if it is computed from a mask's constant."""
    numbers = (p.number for p in value.walk() if isinstance(p, Literal) and p.dtype == FLOAT32)
    if any(np.isfinite(n) and not -LARGEST <= n < SURELY_A_MASK for n in numbers):
        for name, bound in ("max", -LARGEST), ("min", LARGEST):
            literal = Literal(FLOAT32, np.array(bound, FLOAT32))
            value = Apply(FLOAT32, Elementwise(name), (value, literal), "")
    return value


def rounded(value: Scalar) -> Scalar:
    """`value` as it would come back from a float16 buffer."""
    half = Apply(FLOAT16, Cast(FLOAT16), (saturated(value),), "")
    return Apply(FLOAT32, Cast(FLOAT32), (half,), "")


def _is_quantized(kernel: Kernel) -> bool:
    weights = kernel.b if isinstance(kernel, Product) else None
    if isinstance(weights, Weights) and weights.dtype != FLOAT32:
        return True
    return any(buffer.dtype in BYTES for buffer in kernel.buffers)


def with_half_constants(kernel: Kernel, copies: dict[Buffer, Buffer], *, exactly: bool) -> Kernel:
    """`copies` remembers the float16 copy of each constant, which float32 kernels may read too."""

    def redirect(part: Scalar) -> Scalar:
        if not isinstance(part, Load) or part.buffer.array is None or part.dtype != FLOAT32:
            return part
        if not fits(part.buffer.array, exactly=exactly):
            return part
        copy = copies.setdefault(part.buffer, replace(part.buffer, dtype=FLOAT16))
        return replace(part, buffer=copy)

    if _is_quantized(kernel):  # a scale is often far below float16's normal range
        return kernel
    if isinstance(kernel, Product) and isinstance(b := kernel.b, Weights):
        dtype = FLOAT16 if fits(b.array, exactly=exactly) else FLOAT32
        kernel = replace(kernel, b=replace(b, dtype=dtype))
    return kernel.map(lambda scalar: transform(scalar, redirect))


def with_half_result(kernel: Kernel) -> Kernel:
    """A result that must be float32 in memory, such as an output, is still rounded."""
    store = kernel.store
    finish = saturated if store.buffer.dtype == FLOAT16 else rounded
    return replace(kernel, store=replace(store, value=finish(store.value)))


def with_converting_access(kernel: Kernel) -> Kernel:
    """Merges a model's own casts from and to float16 into the loads and stores beside them."""

    def merge(part: Scalar) -> Scalar:
        match part:
            case Apply(op=Cast(), operands=(Load() as load,)) if load.dtype == FLOAT16:
                return replace(load, dtype=FLOAT32)
            case Store(value=Apply(op=Cast(), operands=(wide,))) if part.dtype == FLOAT16:
                return replace(part, dtype=FLOAT32, value=wide)
        return part

    if all(buffer.dtype != FLOAT16 for buffer in kernel.buffers):
        return kernel
    return kernel.map(lambda scalar: transform(scalar, merge))
