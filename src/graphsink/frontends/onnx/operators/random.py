"""Operators that draw random numbers.

A compiled model has no state, so a node gives the same draws on every run, and in every turn of a
loop. They follow from its seed or, if it has none, from the name of its output. Nodes without a
seed thus differ from each other, while builds stay reproducible.
"""

from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.registry import operator
from graphsink.frontends.onnx.tensors import dtype_of
from graphsink.ir import DType, Shape, Value, dtypes
from graphsink.ops.composites import draws
from graphsink.ops.views import checked_shape


def _key(seed: float | None, output_name: str) -> str:
    return f"output {output_name}" if seed is None else f"seed {seed}"


def _float_type(code: int | None, like: Value | None) -> DType:
    dtype = like.dtype if code is None and like else dtype_of(code or 0)
    if not dtypes.is_float(dtype):
        raise ModelError(f"the result must be floating-point, not {dtype}")
    return dtype


def _result_and_key(
    like: Value | None,
    *,
    output_name: str,
    shape: tuple[int, ...] = (),
    dtype: int | None = None,
    seed: float | None = None,
) -> tuple[DType, Shape, str]:
    wanted = _float_type(dtype, like)
    return wanted, like.shape if like else checked_shape(shape), _key(seed, output_name)


@operator("RandomUniform", "RandomUniformLike")
@forwarding_to(_result_and_key)
def random_uniform(like: Value | None = None, *, low: float, high: float, **rest: Any) -> Value:
    dtype, shape, key = _result_and_key(like, **rest)
    return ops.cast(ops.widen(draws.uniform(shape, dtype, key)) * (high - low) + low, dtype)


@operator("RandomNormal", "RandomNormalLike")
@forwarding_to(_result_and_key)
def random_normal(like: Value | None = None, *, mean: float, scale: float, **rest: Any) -> Value:
    dtype, shape, key = _result_and_key(like, **rest)
    return ops.cast(draws.normal(shape, dtypes.arithmetic_type(dtype), key) * scale + mean, dtype)


@operator("Bernoulli")
def bernoulli(
    chance: Value, *, output_name: str, dtype: int | None = None, seed: float | None = None
) -> Value:
    wide = ops.widen(chance)
    hit = draws.uniform(wide.shape, _float_type(None, wide), _key(seed, output_name)) < wide
    return ops.cast(hit, chance.dtype if dtype is None else dtype_of(dtype))


@operator("Multinomial")
def multinomial(
    logits: Value, *, dtype: int, sample_size: int, output_name: str, seed: float | None = None
) -> Value:
    if sample_size < 0:
        raise ModelError(f"sample_size must not be negative, but is {sample_size}")
    classes = draws.categorical(logits, sample_size, _key(seed, output_name))
    return ops.cast(classes, dtype_of(dtype))


@operator("Dropout")
def inference_dropout(x: Value, *, ratio: float, opset: int) -> tuple[Value, Value]:
    """These versions cannot ask for training, so the ratio has no effect."""
    return x, ops.full(x.shape, 1, dtypes.BOOL if opset >= 10 else x.dtype)


@operator("Dropout", since=12)
def dropout(
    x: Value,
    ratio: Value | None = None,
    training: Value | None = None,
    *,
    output_name: str,
    seed: int | None = None,
) -> tuple[Value, Value]:
    settled = ops.known_or_none(training) if training else None
    if training is None or (settled is not None and not settled.any()):
        return x, ops.full(x.shape, True, dtypes.BOOL)
    wide = ops.widen(x)
    rate = ops.cast(ops.reshape(ratio or ops.constant(0.5), ()), wide.dtype)
    rate = ops.where(ops.reshape(training, ()), rate, 0)
    kept = draws.uniform(x.shape, _float_type(None, wide), _key(seed, output_name)) >= rate
    return ops.cast(wide * ops.cast(kept, wide.dtype) * (1 / (1 - rate)), x.dtype), kept
