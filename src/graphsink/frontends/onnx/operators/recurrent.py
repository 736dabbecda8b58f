"""RNN, GRU and LSTM. Each direction is one product for all inputs, then a loop over the steps."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from graphsink import ops
from graphsink.errors import ModelError, UnsupportedError
from graphsink.frontends.common.elementwise import elu, softsign
from graphsink.frontends.common.operators import forwarding_to
from graphsink.frontends.onnx.operators.activations import hard_sigmoid, leaky_relu
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Dim, Value, dtypes
from graphsink.ops import control
from graphsink.ops.composites.functions import softplus

Activation = Callable[[Value], Value]
Product = Callable[[Value, Value], Value]  # of rows and weights

# Each function, with the defaults of the parameters that it takes. None: there is no default.
ACTIVATIONS: dict[str, tuple[Callable[..., Value], dict[str, float | None]]] = {
    "relu": (lambda x: ops.maximum(x, 0), {}),
    "tanh": (ops.tanh, {}),
    "sigmoid": (ops.sigmoid, {}),
    "affine": (lambda x, alpha, beta: x * alpha + beta, {"alpha": 1, "beta": 0}),
    "leakyrelu": (leaky_relu, {"alpha": 0.01}),
    "thresholdedrelu": (lambda x, alpha: ops.where(x < alpha, 0, x), {"alpha": 1}),
    "scaledtanh": (
        lambda x, alpha, beta: ops.tanh(x * beta) * alpha,
        {"alpha": None, "beta": None},
    ),
    "hardsigmoid": (hard_sigmoid, {"alpha": 0.2, "beta": 0.5}),
    "elu": (elu, {"alpha": 1}),
    "softsign": (softsign, {}),
    "softplus": (softplus, {}),
}
BACKWARD = {"forward": [False], "reverse": [True], "bidirectional": [False, True]}


def _activations(names: Sequence[str], **given: Sequence[float]) -> list[Activation]:
    if unknown := [name for name in names if name.lower() not in ACTIVATIONS]:
        raise ModelError(f"the activation '{unknown[0]}' is not known")
    entries = [ACTIVATIONS[name.lower()] for name in names]
    settings = [dict(defaults) for _, defaults in entries]
    for key, values in given.items():
        takers = [i for i, setting in enumerate(settings) if key in setting]
        if len(values) > len(takers) and takers != list(range(len(takers))):
            raise UnsupportedError(f"activation_{key} has more values than the activations take")
        for i, value in zip(takers, values, strict=False):
            settings[i][key] = value
    if any(None in setting.values() for setting in settings):
        raise ModelError("ScaledTanh needs both activation_alpha and activation_beta")
    return [partial(entry[0], **setting) for entry, setting in zip(entries, settings, strict=True)]


class Direction(NamedTuple):
    """What a cell needs to know of the direction that it runs in."""

    number: int
    weights: Value  # [hidden, gates * hidden]
    input_bias: Value
    hidden_bias: Value
    activations: Sequence[Activation]
    clip: float | None

    def activate(self, which: int, x: Value) -> Value:
        clipped = x if self.clip is None else ops.clamp(x, -self.clip, self.clip)
        return self.activations[which](clipped)

    def gates(self, x: Value, first: int, count: int = 1) -> Value:
        size = self.weights.shape[0]
        return ops.slice_axis(x, -1, first * size, count * size)


# From a direction, the projected input of one step and the states, to the new states.
Cell = Callable[[Direction, Value, Sequence[Value]], Sequence[Value]]


def _both_biases(way: Direction) -> Value:
    return way.input_bias + way.hidden_bias


def _layer(
    cell: Cell,
    gates: int,
    defaults: list[str],
    operands: tuple[Value, Value, Value, Value | None, Value | None],
    initial: Sequence[Value | None],
    bias_of: Callable[[Direction], Value] = _both_biases,
    product: Product = ops.matmul,
    /,
    *,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
    clip: float | None = None,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
) -> list[Value]:
    x, w, r, bias, lengths = operands
    if direction not in BACKWARD or layout not in (0, 1):
        raise ModelError(f"direction '{direction}' with layout {layout} is not valid")
    if clip is not None and not clip > 0:
        raise ModelError(f"clip must be positive, not {clip}")
    if x.rank != 3 or r.rank != 3 or not dtypes.is_float(x.dtype):
        raise ModelError(f"X and R must be floating-point and of rank 3, not {x.type} and {r.type}")
    count, size = len(BACKWARD[direction]), r.shape[2] if hidden_size is None else hidden_size
    names = activations or defaults * count
    # The schema's default for RNN lists two activations, whatever the direction.
    if len(names) != len(defaults) * count and (gates, len(names)) != (1, 2):
        raise ModelError(f"it needs {len(defaults) * count} activations, but gets {len(names)}")
    functions = _activations(names, alpha=activation_alpha, beta=activation_beta)

    def operand(value: Value | None, name: str, *shape: Dim) -> Value:
        value = ops.full(shape, 0, x.dtype) if value is None else ops.as_value(value, x.dtype)
        return ops.widen(ops.expect_shape(value, shape, name))

    width, batch = gates * size, x.shape[1 - layout]
    depth = w.shape[-1]
    rows = ops.reshape(operand(x, "X", *x.shape[:2], depth), (x.shape[0] * x.shape[1], depth))
    w, r = operand(w, "W", count, width, depth), operand(r, "R", count, width, size)
    biases = ops.reshape(operand(bias, "B", count, 2 * width), (count, 2, width))
    state_shape = (batch, count, size) if layout else (count, batch, size)
    starts = [operand(state, "an initial state", *state_shape) for state in initial]
    live = None if lengths is None else _live_steps(lengths, x.shape[layout], batch)
    results = []
    for number, backward in enumerate(BACKWARD[direction]):
        w_t, r_t = (ops.transpose(ops.select(m, 0, number), (1, 0)) for m in (w, r))
        input_bias, hidden_bias = (ops.select(ops.select(biases, 0, number), 0, i) for i in (0, 1))
        way = Direction(
            number, r_t, input_bias, hidden_bias, functions[number * len(defaults) :], clip
        )
        projected = ops.reshape(product(rows, w_t) + bias_of(way), (*x.shape[:2], width))
        states = [ops.select(state, layout, number) for state in starts]
        steps = ops.move_axis(projected, layout, 0)
        results.append(_run(partial(cell, way), steps, states, live, backward=backward))
    y, *last = (
        ops.cast(ops.concat([ops.unsqueeze(part, -3) for part in parts], -3), x.dtype)
        for parts in zip(*results, strict=True)
    )
    return [ops.move_axis(result, -2, 0) if layout else result for result in (y, *last)]


def _live_steps(lengths: Value, steps: Dim, batch: Dim) -> Value:
    """[steps, batch, 1]: whether a step lies within its sample's length."""
    lengths = ops.cast(ops.expect_shape(lengths, (batch,), "sequence_lens"), dtypes.INT64)
    valid = ops.reduce((lengths >= 0) & (lengths <= steps), "min", [0], keep=False)
    lengths = control.guard(lengths, valid, "sequence_lens must lie between 0 and the length of X")
    return ops.unsqueeze(ops.iota(steps), 1, 2) < ops.unsqueeze(lengths, 1)


def _run(
    cell: Callable[[Value, Sequence[Value]], Sequence[Value]],
    steps: Value,
    states: Sequence[Value],
    live: Value | None,
    *,
    backward: bool,
) -> list[Value]:
    """The first state after every step, then the last states."""

    def step(old: Sequence[Value], rows: Sequence[Value]) -> tuple[Sequence[Value], list[Value]]:
        new = cell(rows[0], old)
        if live is not None:  # padding leaves the states alone, at either end of the run
            new = [ops.where(rows[1], a, b) for a, b in zip(new, old, strict=True)]
        return new, [new[0]]

    series = [steps] if live is None else [steps, live]
    last, [y] = control.scan(states, [ops.flip(x, 0) if backward else x for x in series], step)
    y = ops.flip(y, 0) if backward else y
    if live is None:
        return [y, *last]
    # ONNX leaves the states of a sample of no steps open. ONNX Runtime gives zeros.
    ran = ops.reduce(live, "max", [0], keep=False)
    return [ops.where(live, y, 0), *(ops.where(ran, state, 0) for state in last)]


@operator("RNN", since=7)
@forwarding_to(_layer)
def rnn(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial_h: Value | None = None,
    **common: Any,
) -> list[Value]:
    def cell(way: Direction, projected: Value, states: Sequence[Value]) -> list[Value]:
        return [way.activate(0, ops.matmul(states[0], way.weights) + projected)]

    return _layer(cell, 1, ["Tanh"], (x, w, r, bias, lengths), [initial_h], **common)


@operator("GRU", since=7)
@forwarding_to(_layer)
def gru(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial_h: Value | None = None,
    *,
    linear_before_reset: int,
    **common: Any,
) -> list[Value]:
    def bias_of(way: Direction) -> Value:
        return way.input_bias if linear_before_reset else _both_biases(way)

    def cell(way: Direction, projected: Value, states: Sequence[Value]) -> list[Value]:
        [h] = states
        if linear_before_reset:
            recurrent = ops.matmul(h, way.weights) + way.hidden_bias
        else:
            recurrent = ops.matmul(h, way.gates(way.weights, 0, 2))
        update, reset = (
            way.activate(0, way.gates(recurrent, i) + way.gates(projected, i)) for i in (0, 1)
        )
        if linear_before_reset:
            candidate = reset * way.gates(recurrent, 2)
        else:
            candidate = ops.matmul(reset * h, way.gates(way.weights, 2))
        return [(1 - update) * way.activate(1, candidate + way.gates(projected, 2)) + update * h]

    operands = x, w, r, bias, lengths
    return _layer(cell, 3, ["Sigmoid", "Tanh"], operands, [initial_h], bias_of, **common)


@forwarding_to(_layer)
def lstm(
    product: Product,
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    lengths: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    peepholes: Value | None = None,
    *,
    input_forget: int = 0,
    **common: Any,
) -> list[Value]:
    if peepholes is not None:
        peepholes = ops.expect_shape(peepholes, (r.shape[0], 3 * r.shape[-1]), "P")

    def cell(way: Direction, projected: Value, states: Sequence[Value]) -> list[Value]:
        h, c = states
        total = product(h, way.weights) + projected

        def gate(which: int, seen: Value) -> Value:
            level = way.gates(total, which)
            if peepholes is not None:
                level += way.gates(ops.widen(ops.select(peepholes, 0, way.number)), which) * seen
            return way.activate(0, level)

        input_gate = gate(0, c)
        forget_gate = 1 - input_gate if input_forget else gate(2, c)
        c = forget_gate * c + input_gate * way.activate(1, way.gates(total, 3))
        return [gate(1, c) * way.activations[2](c), c]  # `clip` bounds only the gates

    defaults, operands = ["Sigmoid", "Tanh", "Tanh"], (x, w, r, bias, lengths)
    states = [initial_h, initial_c]
    return _layer(cell, 4, defaults, operands, states, _both_biases, product, **common)


operator("LSTM", since=7)(partial(lstm, ops.matmul))
