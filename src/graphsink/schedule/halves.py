"""Float16 and bfloat16 as ways of storing: 16 bits in memory, and float32 in registers.

The graph keeps its float32 types. A kernel's loads and stores convert, so sums are always float32.
"""

from dataclasses import fields, replace

import numpy as np

from graphsink.ir import Array, DType, Graph, Module, Value
from graphsink.ir.dtypes import BFLOAT16, BYTES, FLOAT16, FLOAT32, HALVES, INT32
from graphsink.ops.elementwise import Cast, Elementwise
from graphsink.ops.sources import Require
from graphsink.ops.views import View
from graphsink.schedule.anchors import is_anchor
from graphsink.schedule.kernels import Kernel, Product, Stencil, Weights
from graphsink.schedule.scalars import Apply, Buffer, Literal, Load, Scalar, Store, transform

LARGEST = {FLOAT16: 65504, BFLOAT16: float.fromhex("0x1.fep127")}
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
    wide = (value for value in values - _scaled_sums(graph) if value.dtype == FLOAT32)
    return {value for value in wide if not module.marks_of(value.node.origins).rounds_itself}


def _scaled_sums(graph: Graph) -> set[Value]:
    """Int32 sums as floats lie far above float16's range, and their scales far below it."""
    casts = (node for node in graph.nodes if isinstance(node.op, Cast))
    sums = {node.output for node in casts if node.inputs[0].dtype == INT32}
    products = (node.inputs for node in graph.nodes if node.op == Elementwise("mul"))
    return sums.union(*(factors for factors in products if not sums.isdisjoint(factors)))


def fits(array: Array, half: DType, *, exactly: bool) -> bool:
    """Whether `half` holds the array. A mask's one large negative number may saturate."""
    if exactly:
        return np.array_equal(narrowed(array, half), array)
    if array.min(initial=0) >= -LARGEST[half] and array.max(initial=0) <= LARGEST[half]:
        return True
    beyond = np.unique(array[np.isfinite(array) & (np.abs(array) > LARGEST[half])])
    return len(beyond) <= 1 and bool((beyond < 0).all())


def narrowed(array: Array, half: DType) -> Array:
    with np.errstate(over="ignore"):
        result = array.astype(half)
    if (overflowed := np.isinf(result)).any():
        overflowed &= np.isfinite(array)
        result[overflowed] = np.copysign(LARGEST[half], array[overflowed])
    return result


def saturated(value: Scalar, half: DType) -> Scalar:
    """Keeps `value` within the range of `half` if it is computed from a mask's constant."""
    numbers = (p.number for p in value.walk() if isinstance(p, Literal) and p.dtype == FLOAT32)
    largest = LARGEST[half]
    if any(np.isfinite(n) and not -largest <= n < max(largest, SURELY_A_MASK) for n in numbers):
        for name, bound in ("max", -largest), ("min", largest):
            literal = Literal(FLOAT32, np.array(bound, FLOAT32))
            value = Apply(FLOAT32, Elementwise(name), (value, literal), "")
    return value


def rounded(value: Scalar, half: DType) -> Scalar:
    """`value` as it would come back from a buffer of `half`."""
    narrow = Apply(half, Cast(half), (saturated(value, half),), "")
    return Apply(FLOAT32, Cast(FLOAT32), (narrow,), "")


def _is_quantized(kernel: Kernel) -> bool:
    weights = kernel.b if isinstance(kernel, Product) else None
    if isinstance(weights, Weights) and weights.dtype != FLOAT32:
        return True
    return any(buffer.dtype in BYTES for buffer in kernel.buffers)


def with_half_constants(
    kernel: Kernel, half: DType, copies: dict[tuple[Buffer, DType], Buffer], *, exactly: bool
) -> Kernel:
    """`copies` remembers the narrow copy of each constant, which float32 kernels may read too."""

    def redirect(part: Scalar) -> Scalar:
        if not isinstance(part, Load) or part.buffer.array is None or part.dtype != FLOAT32:
            return part
        if not fits(part.buffer.array, half, exactly=exactly):
            return part
        copy = copies.setdefault((part.buffer, half), replace(part.buffer, dtype=half))
        return replace(part, buffer=copy)

    if _is_quantized(kernel):  # a scale is often far below float16's normal range
        return kernel
    if isinstance(kernel, Product) and isinstance(b := kernel.b, Weights):
        dtype = half if fits(b.array, half, exactly=exactly) else FLOAT32
        if isinstance(kernel, Stencil) and dtype == BFLOAT16:  # too coarse for Winograd's algorithm
            kernel = Product(**{part.name: getattr(kernel, part.name) for part in fields(Product)})
        kernel = replace(kernel, b=replace(b, dtype=dtype))
    return kernel.map(lambda scalar: transform(scalar, redirect))


def with_half_result(kernel: Kernel, half: DType) -> Kernel:
    """A result that must be float32 in memory, such as an output, is still rounded."""
    store = kernel.store
    finish = saturated if store.buffer.dtype == half else rounded
    return replace(kernel, store=replace(store, value=finish(store.value, half)))


def with_converting_access(kernel: Kernel) -> Kernel:
    """Merges a model's own casts from and to 16 bits into the loads and stores beside them."""

    def merge(part: Scalar) -> Scalar:
        match part:
            case Apply(op=Cast(), operands=(Load() as load,)) if load.dtype in HALVES:
                return replace(load, dtype=FLOAT32)
            case Store(value=Apply(op=Cast(), operands=(wide,))) if part.dtype in HALVES:
                return replace(part, dtype=FLOAT32, value=wide)
        return part

    if all(buffer.dtype not in HALVES for buffer in kernel.buffers):
        return kernel
    return kernel.map(lambda scalar: transform(scalar, merge))
