"""The training domain's optimisers. Each makes one step on any number of tensors."""

from collections.abc import Callable, Sequence

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value
from graphsink.ops.composites.attributes import check_choice

TRAINING = "ai.onnx.preview.training"


def _stepped(
    step: Callable[..., Sequence[Value]],
    rate: Value,
    turn: Value,
    tensors: Sequence[Value],
    states: int,
    norm_coefficient: float,
) -> list[Value]:
    """Applies `step(rate, turn, x, gradient, *states)`. Inputs and results are listed by role."""
    count, spare = divmod(len(tensors), 2 + states)
    if spare:
        raise ModelError(f"it takes {2 + states} inputs for each tensor, but gets {len(tensors)}")
    results = []
    for position in range(count):
        x, gradient, *rest = tensors[position::count]
        scalars = (ops.cast(ops.reshape(scalar, ()), x.dtype) for scalar in (rate, turn))
        results.append(step(*scalars, x, norm_coefficient * x + gradient, *rest))
    return [value for role in zip(*results, strict=True) for value in role]


@operator("Adagrad", domain=TRAINING)
def adagrad(
    rate: Value,
    turn: Value,
    *tensors: Value,
    norm_coefficient: float,
    decay_factor: float,
    epsilon: float,
) -> list[Value]:
    def step(rate: Value, turn: Value, x: Value, gradient: Value, squares: Value) -> list[Value]:
        squares += gradient * gradient
        rate /= 1 + turn * decay_factor
        return [x - rate * gradient / (ops.sqrt(squares) + epsilon), squares]

    return _stepped(step, rate, turn, tensors, 1, norm_coefficient)


@operator("Adam", domain=TRAINING)
def adam(
    rate: Value,
    turn: Value,
    *tensors: Value,
    alpha: float,
    beta: float,
    epsilon: float,
    norm_coefficient: float,
    norm_coefficient_post: float,
) -> list[Value]:
    def step(
        rate: Value, turn: Value, x: Value, gradient: Value, mean: Value, squares: Value
    ) -> list[Value]:
        mean = alpha * mean + (1 - alpha) * gradient
        squares = beta * squares + (1 - beta) * gradient * gradient
        correction = ops.sqrt(1 - ops.power(beta, turn)) / (1 - ops.power(alpha, turn))
        x -= ops.where(turn > 0, rate * correction, rate) * mean / (ops.sqrt(squares) + epsilon)
        return [(1 - norm_coefficient_post) * x, mean, squares]

    return _stepped(step, rate, turn, tensors, 2, norm_coefficient)


@operator("Momentum", domain=TRAINING)
def momentum(
    rate: Value,
    turn: Value,
    *tensors: Value,
    alpha: float,
    beta: float,
    mode: str,
    norm_coefficient: float,
) -> list[Value]:
    check_choice("mode", mode, ("standard", "nesterov"))

    def step(rate: Value, turn: Value, x: Value, gradient: Value, velocity: Value) -> list[Value]:
        velocity = alpha * velocity + ops.where(turn > 0, beta * gradient, gradient)
        direction = gradient + alpha * velocity if mode == "nesterov" else velocity
        return [x - rate * direction, velocity]

    return _stepped(step, rate, turn, tensors, 1, norm_coefficient)
