"""Shortens the arithmetic between one quantised layer and the next."""

import numpy as np

from graphsink import ops
from graphsink.ir import Array, Node, Value, dtypes
from graphsink.ir.dtypes import FLOAT32, INT32
from graphsink.ops.elementwise import Cast, elementwise
from graphsink.ops.quantized import Dequantize, Quantize
from graphsink.passes.matching import array_of, either_order, operands, scalar_of
from graphsink.passes.rewrite import rule

DEEPEST = 8  # operations between a quantised value and the next `Quantize`


def _constant_over(value: Value, divisor: Array) -> Value | None:
    """None unless it is a constant whose quotient keeps its precision."""
    if (array := array_of(value)) is None:
        return None
    with np.errstate(all="ignore"):
        sizes = np.abs(quotient := array / divisor)
    normal = (array == 0) | ((sizes > 1e-30) & (sizes < 1e30))
    return ops.constant(quotient) if normal.all() else None


def _fused(product: Value, term: Value) -> Value | None:
    """`product + term` in one instruction."""
    if isinstance(product.op, Dequantize):
        codes, scale, zero = product.inputs
        return elementwise("fma", Dequantize()(codes, ops.constant(1, FLOAT32), zero), scale, term)
    return elementwise("fma", *factors, term) if (factors := operands(product, "mul")) else None


def _divided(x: Value, divisor: Array, depth: int = DEEPEST) -> Value | None:
    """`x / divisor`, if the constants that make `x` from integers can take the division."""
    if isinstance(x.op, Dequantize):
        codes, scale, zero = x.inputs
        return (ratio := _constant_over(scale, divisor)) and Dequantize()(codes, ratio, zero)
    if x.uses > 1 or not depth or not x.inputs:
        return _constant_over(x, divisor)
    for sums, scale in either_order(x, "mul"):
        whole = isinstance(sums.op, Cast) and sums.inputs[0].dtype == INT32
        if whole and (ratio := _constant_over(scale, divisor)):
            return sums * ratio
    for name in "add", "sub", "max", "min":
        parts = [_divided(part, divisor, depth - 1) for part in operands(x, name)]
        if parts and all(parts):
            a, b = filter(None, parts)
            return (name == "add" and (_fused(a, b) or _fused(b, a))) or x.op(a, b)
    return None


def _quotient(steps: Value) -> tuple[Value, Array] | None:
    """`steps` as another value over a positive number."""
    for name in "div", "mul":
        match operands(steps, name):
            case (x, number) if 0 < (scalar_of(number) or 0) < np.inf and x.shape == steps.shape:
                divisor = np.array(scalar_of(number), FLOAT32)
                return x, divisor if name == "div" else 1 / divisor
    return None


@rule(Quantize)
def merge_scales(node: Node, steps: Value, zero: Value) -> Value | None:
    """(sums * a + b) / c is sums * (a / c) + b / c. Rounding changes, which can move a tie."""
    merged = _divided(*quotient) if (quotient := _quotient(steps)) else None
    return merged and Quantize()(merged, zero)


@rule(Quantize)
def keep_codes(node: Node, steps: Value, zero: Value) -> Value | None:
    """Codes come back as they were, and saturation does the work of a clamp beyond it. Exact."""
    if (point := scalar_of(zero)) is None or steps.shape != node.output.shape:
        return None
    if isinstance(steps.op, Dequantize):
        codes, scale, old = steps.inputs
        same = (scalar_of(scale), scalar_of(old), codes.type) == (1, point, node.output.type)
        return codes if same else None
    low, high = dtypes.finite_range(zero.dtype)
    for name, limit in ("max", low), ("min", high):
        for x, bound in either_order(steps, name):
            if scalar_of(bound) is not None and x.shape == steps.shape:
                code = np.rint(scalar_of(bound)) + point
                if code <= limit if name == "max" else code >= limit:
                    return Quantize()(x, zero)
    return None


RULES = [merge_scales, keep_codes]
