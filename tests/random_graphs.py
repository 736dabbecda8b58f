"""Seeded random graphs: odd and empty shapes, open dims, views, shared values, mixed dtypes."""

import math
from random import Random

import numpy as np

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Graph, Module, Parameter, Symbol, Type, dims, dtypes
from graphsink.ir.dtypes import BOOL, FLOAT32, INT64
from graphsink.ir.module import Variant

LENGTHS = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 65]
DTYPES = [FLOAT32] * 6 + [BOOL, INT64, dtypes.FLOAT64, dtypes.FLOAT16, dtypes.BFLOAT16]
DTYPES += [dtypes.INT8, dtypes.UINT8, dtypes.INT32]
LARGEST = 60_000


class RandomGraph:
    """Each `make_*` method adds a value to an operand `x`, or declines with None.

    A value is *rounded* once it may differ from the reference in its last bits. Such a value never
    feeds a step function, which would turn that difference into a large one.
    """

    def __init__(self, seed):
        self.random, self.numbers = Random(seed), np.random.default_rng(seed)
        self.symbols = [Symbol(name, 0, 19) for name in "mn"[: self.random.choice([0, 0, 1, 2])]]
        self.inputs, self.values, self.rounded = [], [], set()
        for symbol in self.symbols:
            self.values.append(self.input((symbol, *self.shape(2)), FLOAT32))
        self.values.append(self.input(self.shape(4), FLOAT32))
        self.grow(self.random.randint(4, 24))
        chosen = [self.values[-1], *self.random.choices(self.values, k=3)]
        read = {x for value in self.values for x in value.inputs}
        outputs = chosen + [value for value in self.values if value not in read]
        self.graph = Graph.trace(self.inputs, outputs)
        self.exact = [value not in self.rounded for value in outputs]
        types = {value.op.name: value.type for value in self.inputs}
        names = tuple(f"y{i}" for i in range(len(outputs)))
        containers = {"inputs": {}, "outputs": {}}
        self.module = Module(types, names, (Variant({}, self.graph),), {}, containers)

    def feeds(self):
        sizes = {symbol: self.random.choice([0, 1, 2, 3, 7, 16, 19]) for symbol in self.symbols}
        return {
            x.op.name: self.array([dims.evaluate(dim, sizes) for dim in x.shape], x.dtype)
            for x in self.inputs
        }

    def grow(self, count):
        makers = [name for name in dir(self) if name.startswith("make_")]
        makers += ["make_binary", "make_unary", "make_reshape", "make_transpose", "make_conv"] * 2
        goal = len(self.values) + count
        while len(self.values) < goal:
            x = self.random.choice([self.values[-1], self.values[-1], *self.values[-4:]])
            self.tainted = x in self.rounded
            try:
                y = getattr(self, self.random.choice(makers))(x)
            except ModelError:
                continue
            if y is not None and y.rank <= 6 and dims.bounds(y.size)[1] <= LARGEST:
                self.values.append(y)
                if self.tainted:
                    self.rounded.add(y)

    def shape(self, most):
        lengths = [*LENGTHS, *self.symbols * 4, *[0] * (self.random.random() < 0.3)]
        while True:
            shape = tuple(self.random.choices(lengths, k=self.random.randint(most // 4, most)))
            if dims.bounds(dims.product(shape))[1] < LARGEST // 20:
                return shape

    def array(self, shape, dtype):
        if dtypes.is_float(dtype):
            return np.asarray(self.numbers.standard_normal(shape)).astype(dtype)
        return np.asarray(
            self.numbers.integers(-9 * (dtype != BOOL), 2 if dtype == BOOL else 9, shape)
        ).astype(dtype)

    def input(self, shape, dtype):
        self.inputs.append(Parameter(f"x{len(self.inputs)}", Type(dtype, tuple(shape)))())
        return self.inputs[-1]

    def operand(self, shape, dtype):
        """An earlier value, a constant or a new input."""
        earlier = [value for value in self.values if value.type == (dtype, tuple(shape))]
        if earlier and self.random.random() < 0.6:
            value = self.random.choice(earlier)
            self.tainted |= value in self.rounded
            return value
        if dims.bounds(dims.product(shape))[1] > 4 * LARGEST:
            raise ModelError("too large")
        if not dims.symbols(*shape) and self.random.random() < 0.6:
            return ops.constant(self.array(shape, dtype))
        if not all(isinstance(dim, int) or dim in self.symbols for dim in shape):
            return ops.broadcast(
                self.operand([d if type(d) is int else 1 for d in shape], dtype), shape
            )
        if len(shape) > 1 and self.random.random() < 0.3:
            return ops.move_axis(self.input([*shape[:-2], shape[-1], shape[-2]], dtype), -1, -2)
        return self.input(shape, dtype)

    def broadcasting(self, x, dtype=None):
        shape = x.shape
        if self.random.random() < 0.6:
            shape = shape[self.random.randint(0, x.rank) :]
            shape = [dim if self.random.random() < 0.6 else 1 for dim in shape]
        return self.operand(shape, x.dtype if dtype is None else dtype)

    def axis(self, x):
        if not x.rank:
            raise ModelError("no axes")
        return self.random.randrange(x.rank)

    def rounds(self, x):
        """Whether `x` may go into arithmetic whose rounding is free."""
        self.tainted |= x.dtype in dtypes.FLOATS
        return x.dtype in dtypes.FLOATS

    def make_input(self, x):
        self.tainted = False
        return self.input(self.shape(4), self.random.choice(DTYPES))

    def make_unary(self, x):
        if self.random.random() < 0.5 and self.rounds(x):
            return self.random.choice([ops.tanh, ops.sigmoid, ops.erf, ops.gelu, ops.atan])(x)
        steps = [] if self.tainted else [ops.floor, ops.round_even, lambda x: ops.sqrt(x * x)]
        return self.random.choice(
            [ops.absolute, lambda x: -x, lambda x: ops.maximum(x, 0), *steps]
        )(x)

    def make_binary(self, x):
        a, b = self.random.sample([x, self.broadcasting(x)], 2)
        if self.random.random() < 0.3:
            return a * (ops.clamp(b, -1, 1) if dtypes.is_float(x.dtype) else b)
        return self.random.choice([ops.maximum, ops.minimum, type(x).__add__, type(x).__sub__])(
            a, b
        )

    def make_divide(self, x):
        divisor = self.broadcasting(x)
        if dtypes.is_integer(x.dtype):
            return self.random.choice([ops.remainder, type(x).__truediv__])(x, divisor | 1)
        return x / (ops.absolute(divisor) + 1)

    def make_compare(self, x):
        other = self.broadcasting(x)
        return (
            None
            if self.tainted
            else self.random.choice([x < other, x >= other, ops.equal(x, other)])
        )

    def make_where(self, x):
        if x.dtype == BOOL:
            return ops.where(x, self.broadcasting(x, FLOAT32), self.broadcasting(x, FLOAT32))
        return ops.where(self.broadcasting(x, BOOL), x, self.broadcasting(x))

    def make_cast(self, x):
        y = ops.cast(x, self.random.choice(DTYPES))
        return None if self.tainted else ops.clamp(y, -9, 9) if dtypes.is_float(y.dtype) else y

    def make_iota(self, x):
        return x + ops.cast(ops.iota(x.shape[-1]) & 3, x.dtype) if x.rank else None

    def make_reshape(self, x):
        factors = []
        for dim in x.shape:
            parts = [p for p in (2, 3, 4, 16) if isinstance(dim, int) and dim and dim % p == 0]
            part = self.random.choice([1, *parts])
            factors += [dim // part, part] if self.random.random() < 0.5 else [dim]
        if self.random.random() < 0.2:
            self.random.shuffle(factors)
        shape = [1] * (self.random.random() < 0.2)
        for factor in factors:
            shape.append(factor * shape.pop() if shape and self.random.random() < 0.4 else factor)
        return ops.reshape(x, shape)

    def make_transpose(self, x):
        return ops.transpose(x, self.random.sample(range(x.rank), x.rank))

    def make_broadcast(self, x):
        x = ops.unsqueeze(x, self.random.randint(0, x.rank))
        return ops.broadcast(
            x, [self.random.choice([1, 3, *self.symbols]) if d == 1 else d for d in x.shape]
        )

    def make_slice(self, x):
        axis, step = self.axis(x), self.random.choice([1, 1, 2, 3])
        start = dims.minimum(self.random.randint(0, 3), x.shape[axis])
        count = dims.maximum(
            dims.ceil_div(x.shape[axis] - start, step) - self.random.randint(0, 1), 0
        )
        x = ops.flip(x, axis) if self.random.random() < 0.3 else x
        return ops.slice_axis(x, axis, start, count, step)

    def make_pad(self, x):
        widths = [self.random.choice([(0, 0), (0, 0), (1, 1), (0, 3), (17, 0)]) for _ in x.shape]
        return ops.pad(x, widths, self.random.choice([0, 0, 1]))

    def make_concat(self, x):
        axis = self.axis(x)
        lengths = self.random.choices([x.shape[axis], 0, 1, 5, 16], k=self.random.randint(1, 3))
        parts = [self.operand((*x.shape[:axis], n, *x.shape[axis + 1 :]), x.dtype) for n in lengths]
        return ops.concat(self.random.sample([x, *parts], len(parts) + 1), axis)

    def positions(self, length):
        if not dims.at_most(1, length):
            raise ModelError("may be empty")
        return ops.remainder(self.operand(self.shape(2), INT64), length)

    def make_take(self, x):
        axis = self.axis(x)
        return ops.take(x, self.positions(x.shape[axis]), axis)

    def make_scatter(self, x):
        index = self.positions(x.shape[self.axis(x) * 0])
        updates = self.operand((*index.shape, *x.shape[1:]), x.dtype)
        combine = self.random.choice([None, "max", "add"]) if x.dtype != BOOL else None
        return ops.scatter(x, index, updates, combine)

    def make_reduce(self, x):
        axes = {self.axis(x) for _ in range(self.random.randint(1, 3))}
        keep, count = self.random.random() < 0.7, dims.product(x.shape[a] for a in axes)
        if self.random.random() < 0.4 and dims.at_most(1, count):
            y = ops.reduce(x, self.random.choice(["max", "min"]), sorted(axes), keep=keep)
        elif dtypes.is_integer(x.dtype) or self.rounds(x):
            y = ops.reduce(x, "add", sorted(axes), keep=keep) / (
                1 + math.isqrt(dims.typical(count)) % 99
            )
        else:
            return None
        return x - y if keep and self.random.random() < 0.5 else y

    def make_pool(self, x):
        axis, length = self.axis(x), self.random.randint(2, 3)
        x = ops.pad_axis(x, axis, length - 1, 1)
        x = ops.windows(x, axis, length, self.random.randint(1, 2))
        return ops.reduce(x, "max", [-1], keep=False)

    def make_sweep(self, x):
        if self.random.random() < 0.5:
            return ops.cumulative(x, "max", self.axis(x))
        order = ops.argsort(x, self.axis(x), descending=self.random.random() < 0.5)
        return None if self.tainted else order

    def make_row_statistics(self, x):
        if not self.rounds(x):
            return None
        if self.random.random() < 0.5:
            return ops.softmax(x, self.random.choice([-1, self.axis(x)]))
        return ops.normalize(x, {self.axis(x), x.rank - 1}, 0.5)

    def make_matmul(self, x):
        if not x.rank or not (dtypes.is_integer(x.dtype) or self.rounds(x)):
            return None
        batch = [self.random.choice([d, 1]) for d in x.shape[:-2]]
        batch = batch if self.random.random() < 0.5 else []
        columns = self.random.choice([*LENGTHS, 70, 130, *self.symbols * 4])
        y = ops.matmul(x, self.operand((*batch, x.shape[-1], columns), x.dtype))
        return y / (1 + math.isqrt(dims.typical(x.shape[-1])) % 99)

    def make_conv(self, x):
        if x.rank < 3 or x.rank > 5 or not isinstance(x.shape[1], int) or not self.rounds(x):
            return None
        channels, choose, space = x.shape[1], self.random.choice, range(x.rank - 2)
        groups = choose([1, 1, 1, channels, *(g for g in (2, 3) if channels % g == 0)]) or 1
        window = choose(
            [[1 for _ in space], [3 for _ in space], [choose([1, 2, 3, 5]) for _ in space]]
        )
        dilations = [choose([1, 1, 1, 2]) for _ in space]
        spans = [(length - 1) * step + 1 for length, step in zip(window, dilations, strict=True)]
        pads = [choose([(0, 0), (s // 2, s // 2), (s // 2, s // 2), (s - 1, 1)]) for s in spans]
        if not all(
            dims.at_most(s, d + sum(p)) for s, d, p in zip(spans, x.shape[2:], pads, strict=True)
        ):
            return None
        shape = (
            groups * choose([1, 1, 2, 5] if groups > 3 else LENGTHS),
            channels // groups,
            *window,
        )
        strides = [choose([1, 1, 1, 2]) for _ in space]
        y = ops.conv(
            x,
            self.operand(shape, x.dtype),
            strides=strides,
            dilations=dilations,
            pads=pads,
            groups=groups,
        )
        return y * (1 / math.sqrt(math.prod(shape[1:])))

    def make_attention(self, x):
        if x.rank < 2 or not self.rounds(x):
            return None
        keys, columns = self.random.choices([*LENGTHS, *self.symbols * 4], k=2)
        scores = ops.matmul(ops.tanh(x), self.operand((*x.shape[:-2], x.shape[-1], keys), x.dtype))
        scores = scores * 0.25 + self.broadcasting(scores)
        if guarded := self.random.random() < 0.5:
            scores = ops.where(self.broadcasting(scores, BOOL), scores, -math.inf)
        weights = ops.softmax(scores, -1)
        weights = ops.where(ops.is_nan(weights), 0, weights) if guarded else weights
        return ops.matmul(weights, self.operand((*x.shape[:-2], keys, columns), x.dtype))

    def make_shorten(self, x):
        """A data-dependent size."""
        axis = self.axis(x)
        wanted = ops.clamp(ops.absolute(self.input((), INT64)), 0, x.shape[axis])
        return ops.slice_axis(x, axis, 0, ops.to_dim(wanted, 0, x.shape[axis]))

    def make_branch(self, x):
        other, axis = self.broadcasting(x), self.axis(x)
        arms = [lambda: [x], lambda: [ops.maximum(x, other)], lambda: [ops.concat([x, x], axis)]]
        [y] = ops.branch(self.input((), BOOL), *self.random.choices(arms, k=2))
        count = dims.minimum(y.shape[axis], 2 * x.shape[axis])  # gives the new size a bound
        return ops.slice_axis(y, axis, 0, count)

    def make_loop(self, x):
        other = self.operand(x.shape, x.dtype)

        def body(turn, states):
            a, b = states
            return turn < 2, [b, ops.minimum(a, other)], [a]

        states, [items] = ops.loop(self.input((), INT64), True, [x, other], body)
        return self.random.choice(
            [*states, ops.slice_axis(items, 0, 0, dims.minimum(items.shape[0], 3))]
        )
