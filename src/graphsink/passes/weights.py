"""Folds per-channel scales and shifts, such as batch normalisation, into weights and biases."""

import math

import numpy as np

from graphsink import ops
from graphsink.ir import Node, Value, dtypes
from graphsink.ops.products import Conv, MatMul
from graphsink.ops.sources import Constant
from graphsink.passes.matching import array_of, either_order
from graphsink.passes.rewrite import rule


def _is_per_channel(value: Value, x: Value) -> bool:
    """A finite constant that varies only along the last axis of `x`."""
    array = array_of(value)
    if array is None or array.ndim > x.rank or x.dtype not in dtypes.FLOATS:
        return False
    fits = array.size == 1 or array.size == array.shape[-1] == x.shape[-1]
    return fits and bool(np.isfinite(array).all())


def _is_layer(x: Value) -> bool:
    """A product whose weights are constant, and not quantised."""
    return isinstance(x.op, Conv | MatMul) and x.uses == 1 and type(x.inputs[1].op) is Constant


def _biased_layer(x: Value) -> tuple[Value, Value] | None:
    for layer, bias in either_order(x, "add"):
        if x.uses == 1 and _is_layer(layer) and _is_per_channel(bias, layer):
            return layer, bias
    return None


def _stays_normal(weights: Value, scale: Value) -> bool:
    """Scaled weights must not overflow, nor become the tiny numbers that slow some CPUs down."""
    sizes, largest = np.abs(ops.known(scale)), float(np.abs(ops.known(weights)).max(initial=0))
    return largest * float(sizes.max()) < 1e30 and not ((sizes > 0) & (sizes < 1e-20)).any()


@rule("mul")
def scale_weights(node: Node, *inputs: Value) -> Value | None:
    """(x @ w + b) * s is x @ (w * s) + b * s. Rounding changes."""
    for x, scale in either_order(node.output, "mul"):
        # A lone number is cheaper in the epilogue than a scaled copy of the weights.
        if scale.size == 1 or not _is_per_channel(scale, x):
            continue
        if (biased := _biased_layer(x)) and _stays_normal(biased[0].inputs[1], scale):
            return biased[0] * scale + biased[1] * scale
        if _is_layer(x) and _stays_normal(x.inputs[1], scale):
            return x.op(x.inputs[0], x.inputs[1] * ops.reshape(scale, [-1]))
    return None


@rule("add")
def merge_biases(node: Node, *inputs: Value) -> Value | None:
    """(x @ w + b) + c is x @ w + (b + c). Rounding changes."""
    for x, shift in either_order(node.output, "add"):
        if _is_per_channel(shift, x) and (biased := _biased_layer(x)):
            return biased[0] + (biased[1] + shift)
    return None


@rule(MatMul)
def unstack_weights(node: Node, x: Value, weights: Value, *zero: Value) -> Value | None:
    """One matrix serves for a stack of copies, which torch makes to suit `bmm`. Exact."""
    if type(weights.op) is not Constant or x.shape[:-2] != node.output.shape[:-2] or zero:
        return None
    stack = weights.op.array
    if (count := math.prod(stack.shape[:-2])) < 2:
        return None
    first, *others = stack.reshape(count, *stack.shape[-2:])
    if any(other.tobytes() != first.tobytes() for other in others):
        return None
    return node.op(x, ops.with_rank(ops.constant(first), x.rank))


RULES = [unstack_weights, scale_weights, merge_biases]
