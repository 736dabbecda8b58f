"""Calls, branches, loops and assertions. The translator itself joins Switch and Merge."""

from collections.abc import Sequence
from typing import Any

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.dataflow.nodes import Function, Port
from graphsink.frontends.dataflow.registry import operator
from graphsink.frontends.dataflow.translator import Scope
from graphsink.ir import Value, dtypes
from graphsink.ops import control


@operator("NoOp")
def nothing() -> list[Value]:
    return []


@operator("Switch", outputs="output_false output_true")
def switch(x: Value, predicate: Value) -> list[Value]:
    return [x, x]


@operator("Merge", outputs="output value_index")
def merge(*inputs: Value) -> Value:
    raise ModelError("it needs an input")  # the translator itself builds any other Merge


@operator("Assert")
def assertion(condition: Value, *data: Any, scope: Scope, summarize: int = 3) -> list[Value]:
    """The error names the node. Unlike TensorFlow's, it does not print `data`."""
    holds = ops.reshape(ops.as_value(condition, dtypes.BOOL), ())
    scope.checks[0] = control.guard(scope.checks[0], holds, "assertion failed")
    return []


@operator("PartitionedCall", "StatefulPartitionedCall")
def call(*inputs: Value, f: Function, scope: Scope, Tout: Any = ()) -> list[Value]:
    return scope.call(f, inputs)


def _truth(x: Value) -> Value:
    """A scalar is true unless it is 0, and any other tensor unless it is empty."""
    truth = ops.cast(x, dtypes.BOOL) if x.rank == 0 else ops.constant(x.size) > 0
    truth.node.context = x.node.context  # it says whether to keep a dead branch
    return truth


@operator("If", "StatelessIf")
def if_(
    condition: Value,
    *inputs: Value,
    then_branch: Function,
    else_branch: Function,
    scope: Scope,
    Tout: Any = (),
) -> list[Value]:
    return scope.branch(
        _truth(condition),
        lambda inner: inner.call(then_branch, inputs, "/then/"),
        lambda inner: inner.call(else_branch, inputs, "/else/"),
    )


@operator("Case", "StatelessCase")
def case(
    index: Value, *inputs: Value, branches: Sequence[Function], scope: Scope, Tout: Any = ()
) -> list[Value]:
    """An index out of range takes the last branch."""

    def among(inner: Scope, low: int, high: int) -> list[Value]:
        if low == high:
            return inner.call(branches[low], inputs, f"/{low}/")
        middle = (low + high) // 2
        return inner.branch(
            (index >= 0) & (index <= middle),
            lambda arm: among(arm, low, middle),
            lambda arm: among(arm, middle + 1, high),
        )

    return among(scope, 0, max(len(branches) - 1, 0))


@operator("While", "StatelessWhile")
def while_(*inputs: Value, cond: Function, body: Function, scope: Scope) -> list[Value]:
    if not len(inputs) == len(body.inputs) == len(body.outputs):
        raise ModelError(f"its body must take and give {len(inputs)} tensors")
    # Weights pass through unchanged. Outside the loop's state, they stay constants.
    changing = [i for i, y in enumerate(body.outputs) if body.origin(y) != Port(body.inputs[i])]

    def complete(states: Sequence[Value]) -> list[Value]:
        changed = dict(zip(changing, states, strict=True))
        return [changed.get(position, x) for position, x in enumerate(inputs)]

    def go_on(inner: Scope, values: Sequence[Value]) -> Value:
        [result] = inner.call(cond, values, "/cond/")
        return _truth(result)

    def turn(_: Value, states: Sequence[Value]) -> tuple[Value, list[Value], list[Value]]:
        inner = scope.nested([])
        inner.checks += states[len(changing) :]
        results = inner.call(body, complete(states[: len(changing)]), "/body/")
        return go_on(inner, results), [*(results[i] for i in changing), *inner.checks], []

    start = go_on(scope, inputs)
    states = [*(inputs[i] for i in changing), *scope.checks]
    last, _ = ops.loop(None, start, states, turn, scope.loops.setdefault(scope.node, set()))
    return complete(scope.without_checks(last))
