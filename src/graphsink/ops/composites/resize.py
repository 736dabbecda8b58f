"""Resizing, one axis at a time. Coordinates and weights are vectors, computed in float64."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from graphsink import ops
from graphsink.ir import Dim, DType, Value, dims, dtypes
from graphsink.ir.dtypes import FLOAT32, FLOAT64, INT64
from graphsink.ops.composites.gathering import along, gather
from graphsink.ops.composites.sizes import to_integer
from graphsink.ops.composites.slicing import repeat

ROUNDINGS: dict[str, Callable[[Value], Value]] = {
    "round_prefer_floor": lambda x: ops.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: ops.floor(x + 0.5),
    "floor": ops.floor,
    "ceil": ops.ceil,
}
HALF_PIXEL = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel")
TRANSFORMS = (*HALF_PIXEL, "align_corners", "asymmetric", "tf_half_pixel_for_nn")


def real(x: Dim | Value) -> Value:
    return ops.cast(x if isinstance(x, Value) else ops.constant(x), FLOAT64)


def interpolation_type(dtype: DType) -> DType:
    return FLOAT64 if dtype == FLOAT64 or (dtype.kind in "iu" and dtype.itemsize > 2) else FLOAT32


def narrow(x: Value, dtype: DType) -> Value:
    """An interpolated value in the type of its samples. Integers round and saturate."""
    if dtypes.is_integer(dtype):
        x = ops.clamp(ops.round_even(x), *dtypes.finite_range(dtype))
    return ops.cast(x, dtype)


def cubic_weight(distance: Value, a: float) -> Value:
    """The cubic convolution kernel, which has slope `a` at a distance of 1."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = a * (distance - 1) * (distance - 2) * (distance - 2)
    return ops.where(distance <= 1, near, ops.where(distance >= 2, 0, far))


@dataclass(frozen=True)
class Target:
    """What becomes of one axis."""

    axis: int
    length: Dim
    scale: Value | None = None  # a float scalar; by default, the ratio of the lengths
    region: tuple[Value, Value] | None = None  # the first and last sample, from 0 to 1


@dataclass(frozen=True)
class Resizer:
    mode: str  # "nearest", "linear" or "cubic"
    transform: str  # one of TRANSFORMS
    rounding: str | None = None  # one of ROUNDINGS; by default up when shrinking, else down
    cubic_slope: float = -0.75
    antialias: bool = False
    exclude_outside: bool = False
    fill: float = 0.0  # for what a region takes from outside the tensor

    def __call__(self, x: Value, targets: list[Target]) -> Value:
        dtype, shape = x.dtype, x.shape
        targets = [t for t in targets if t.region or _whole_factor(shape[t.axis], t) != 1]
        if self.mode != "nearest" and targets:
            x = ops.cast(x, interpolation_type(dtype))
        sources = [self._source(shape[target.axis], target) for target in targets]
        # Inner axes go first: picking within rows is slow, and enlarging would add more rows.
        for target, source in reversed(list(zip(targets, sources, strict=True))):
            step = self._pick if self.mode == "nearest" else self._blend
            x = step(x, target, source)
        x = x if x.dtype == dtype else narrow(x, dtype)
        for target, source in zip(targets, sources, strict=True):
            if target.region:
                outside = (source < 0) | (source > shape[target.axis] - 1)
                x = ops.where(along(outside, target.axis, x.rank), self.fill, x)
        return x

    def _source(self, length: Dim, target: Target) -> Value:
        """The input coordinate of each output position. Dividing last keeps ties exact."""
        position, last = real(ops.iota(target.length)), real(length - 1)
        gaps, single = dims.maximum(target.length - 1, 1), ops.constant(target.length) <= 1
        if target.region:
            start, end = map(real, target.region)
            position = ops.where(single, 0.5, position)
            source = start * last + position * (end - start) * last / gaps
            return real(ops.cast(source, FLOAT32))  # a region is no more precise than this
        if self.transform == "align_corners":
            return position * last / gaps
        position = position if self.transform == "asymmetric" else position + 0.5
        if target.scale is None:
            source = position * length / target.length
        elif self.transform == "half_pixel_symmetric":
            source = (position - real(target.length) / 2) / real(target.scale) + real(length) / 2
        else:
            source = position / real(target.scale)
            if self.mode == "nearest" and target.scale.dtype == FLOAT32:
                source = real(ops.cast(source, FLOAT32))  # 1 / float32(1 / 3) is meant to be 3
        source = source - 0.5 if self.transform in HALF_PIXEL else source
        return ops.where(single, 0, source) if self.transform == "pytorch_half_pixel" else source

    def _pick(self, x: Value, target: Target, source: Value) -> Value:
        length = x.shape[target.axis]
        if (factor := _whole_factor(length, target)) and self._repeats(factor):
            return repeat(x, target.axis, factor, each=True)
        if self.rounding:
            index = ROUNDINGS[self.rounding](source)
        else:
            index = ops.where(real(target.length) < length, ops.ceil(source), ops.floor(source))
        return gather(x, ops.clamp(ops.cast(index, INT64), 0, length - 1), axis=target.axis)

    def _repeats(self, factor: int) -> bool:
        """Whether enlarging by `factor` gives that many copies of each element."""
        rounding = self.rounding or "floor"
        if self.transform in HALF_PIXEL:
            return rounding.startswith("round")
        if (self.transform, rounding, factor) == ("asymmetric", "round_prefer_floor", 2):
            return True
        return self.transform in ("asymmetric", "tf_half_pixel_for_nn") and rounding == "floor"

    def _blend(self, x: Value, target: Target, source: Value) -> Value:
        axis, length = target.axis, x.shape[target.axis]
        radius = 1 if self.mode == "linear" else 2
        stretch = ops.constant(1.0)
        if self.antialias:
            scale = real(target.scale or real(target.length) / dims.maximum(length, 1))
            stretch = ops.where(scale > 0, ops.maximum(1 / scale, 1), 1)
        reach = ops.to_dim(to_integer(ops.ceil(stretch * radius)), radius)
        taps = ops.floor(source) + ops.unsqueeze(real(ops.iota(2 * reach) - (reach - 1)), 1)
        distance = ops.absolute(taps - source) / stretch
        if self.mode == "linear":
            weights = ops.maximum(1 - distance, 0)
        else:
            weights = cubic_weight(distance, self.cubic_slope)
        if self.exclude_outside:
            weights = ops.where((taps >= 0) & (taps < length), weights, 0)
        if self.exclude_outside or self.antialias:
            total = ops.reduce(weights, "add", [0])
            weights = weights / ops.where(ops.equal(total, 0), 1, total)
        index, weights = ops.clamp(ops.cast(taps, INT64), 0, length - 1), ops.cast(weights, x.dtype)
        if reach != radius:
            weights = ops.reshape(weights, weights.shape + (1,) * (x.rank - axis - 1))
            return ops.reduce(ops.take(x, index, axis) * weights, "add", [axis], keep=False)
        terms = (
            gather(x, ops.select(index, 0, k), axis=axis)
            * along(ops.select(weights, 0, k), axis, x.rank)
            for k in range(2 * radius)
        )
        return reduce(Value.__add__, terms)


def _whole_factor(length: Dim, target: Target) -> int | None:
    """The scale, if it is known to be an integer."""
    factor, rest = (1, 0) if target.length == length else dims.divide(target.length, length)
    if not isinstance(factor, int) or rest != 0:
        return None
    return factor if target.scale is None or ops.known_or_none(target.scale) == factor else None
