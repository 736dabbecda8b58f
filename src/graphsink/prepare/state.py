"""Carries out `state`: finds its pairs of ports, and settles how each tensor is stored.

A cache is stored with its growing axis first, so that appending to it moves nothing. The nodes that
lead from its input to its output, its *updates*, are rebuilt to work on that stored form.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from graphsink import ops
from graphsink.errors import OptionError, UnsupportedError
from graphsink.frontends.common.source import DeclaredState
from graphsink.ir import Dim, Graph, Module, Node, Parameter, Symbol, Type, Value, dims, dtypes
from graphsink.ir.graph import ancestors, definers_of
from graphsink.ir.module import StateTensor
from graphsink.ops.indexing import Concat, Scatter
from graphsink.ops.sources import Require
from graphsink.ops.views import Reshape, Slice, Transpose, inverse
from graphsink.options import Options
from graphsink.options.state import AUTO

Perm = tuple[int, ...]
Declared = Mapping[str, DeclaredState]
# The encoder's keys and values are made once: a merged decoder gives empty ones on later steps.
USUAL_NAME = re.compile(r"past(_key_values)?(?!.*\.encoder\.)(?P<rest>[._].*)?")


def check_required(own: Declared, options: Options) -> None:
    tied = own if options.state == AUTO else options.state or ()
    if lost := [name for name, x in own.items() if x.required and name not in tied]:
        message = f"a compiled model cannot keep the variable '{lost[0]}' without a state"
        raise UnsupportedError(message, hint="set the option state to 'auto'")


def candidates(
    inputs: Iterable[str], own: Declared, options: Options
) -> dict[str, tuple[str, ...]]:
    """The inputs that may be state, each with the names that its output may have."""
    names = list(inputs)
    if not isinstance(options.state, Mapping):
        found = filter(None, map(USUAL_NAME.fullmatch, names if options.state else ()))
        usual = {m[0]: (f"present{m['rest'] or ''}", "present" + m[0][4:]) for m in found}
        return usual | {name: (x.output,) for name, x in own.items() if options.state}
    for name in options.state:
        if name not in names:
            message = f"state names '{name}', which is not an input"
            raise OptionError(message, hint=f"the inputs are {_listed(names)}", code="E10016")
    return {name: (output,) for name, output in options.state.items()}


def pairs(
    inputs: Iterable[str], outputs: Iterable[str], own: Declared, options: Options
) -> dict[str, str]:
    """The output of each input that is state."""
    names, found = list(outputs), {}
    for name, choices in candidates(inputs, own, options).items():
        if output := next((choice for choice in choices if choice in names), None):
            found[name] = output
        elif isinstance(options.state, Mapping) or name in own:
            message = f"state names '{choices[0]}', which is not an output"
            raise OptionError(message, hint=f"the outputs are {_listed(names)}", code="E10016")
    if options.state and not found:
        message = (
            "state is 'auto', but no input past_key_values.* or past.* has an output present.*"
        )
        raise OptionError(message, hint="name the pairs, as in state={'h': 'next_h'}")
    return found


def with_state(module: Module, own: Declared, options: Options) -> Module:
    """Moves the paired ports behind all others, in their stored form."""
    if not (paired := pairs(module.inputs, module.output_names, own, options)):
        return module
    for side, names in ("inputs", paired), ("outputs", paired.values()):
        for container, parts in module.containers[side].items():
            if clash := {container, *map(str, parts.values())}.intersection(names):
                raise OptionError(f"state names '{min(clash)}', which is not a plain tensor")
    first = module.variants[0].graph  # it knows the most dims to be equal
    inputs = dict(zip(module.inputs, first.inputs, strict=True))
    outputs = dict(zip(module.output_names, first.outputs, strict=True))
    fed = {name: type_ for name, type_ in module.inputs.items() if name not in paired}
    shapes = [inputs[name].shape for name in fed]
    tensors = tuple(
        _describe(name, output, module.inputs[name], inputs[name], outputs[output], shapes, options)
        for name, output in paired.items()
    )
    tensors = tuple(_starting_at(own.get(tensor.name), tensor) for tensor in tensors)
    if options.state_type and all(tensor.dtype == tensor.type.dtype for tensor in tensors):
        options.logger.warning("state_type has no effect: the state holds no float32 tensor")
    given = tuple(name for name in module.output_names if name not in paired.values())

    def stored(graph: Graph) -> Graph:
        inputs = dict(zip(module.inputs, graph.inputs, strict=True))
        outputs = dict(zip(module.output_names, graph.outputs, strict=True))
        held = [_Held(tensor, inputs[tensor.name], outputs[tensor.output]) for tensor in tensors]
        return _rebuilt(graph, [inputs[x] for x in fed], [outputs[y] for y in given], held)

    return replace(module.transformed(stored), inputs=fed, output_names=given, state=tensors)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12) or "none"


def _describe(
    name: str,
    output: str,
    declared: Type,
    old: Value,
    new: Value,
    fed: Sequence[Sequence[Dim]],
    options: Options,
) -> StateTensor:
    pairs = list(zip(old.shape, new.shape, strict=False))
    clash = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs)
    outgrows = any(isinstance(a, int) and dims.at_most(a + 1, b) for a, b in pairs)
    if (old.dtype, old.rank) != (new.dtype, new.rank) or clash or outgrows:
        message = f"state ties input '{name}', {old.type}, to output '{output}', {new.type}"
        hint = "a dim that grows must stay open, and only state_type changes a state's dtype"
        raise OptionError(message, hint=hint)
    sources = {dim: (i, axis) for i, shape in enumerate(fed) for axis, dim in enumerate(shape)}
    growing = [
        axis
        for axis, (a, b) in enumerate(pairs)
        if isinstance(a, Symbol) and not dims.at_most(b, a)
        if a not in sources or dims.at_most(a, b)
    ]
    if len(growing) > 1:
        message = f"state '{name}' could grow along dims {growing[0]} and {growing[1]}"
        raise OptionError(message, hint="fix one of them with input_shape")
    axis = next(iter(growing), None)
    start = [dim if isinstance(dim, int) else sources.get(dim) for dim in old.shape]
    start = [0 if position == axis else dim for position, dim in enumerate(start)]
    halved = options.state_type and old.dtype == dtypes.FLOAT32
    dtype = dtypes.FLOAT16 if halved else old.dtype
    tensor = StateTensor(name, output, declared, dtype, axis, bool(axis), tuple(start))
    return replace(tensor, moved=tensor.moved and _works_on(tensor.order, old, new))


def _starting_at(declared: DeclaredState | None, tensor: StateTensor) -> StateTensor:
    if declared is None or (start := declared.start) is None:
        return tensor
    if tensor.start != start.shape:
        message = f"state '{tensor.name}' starts at a value of shape {list(start.shape)}"
        raise OptionError(message, hint="leave it out of the shape options")
    with np.errstate(over="ignore"):
        value = start.astype(tensor.dtype, copy=False)
    is_zeros = not value.view(f"u{value.itemsize}").any()  # those take no room in the file
    return tensor if is_zeros else replace(tensor, value=value)


def _updates(old: Value, new: Value) -> list[Node]:
    """The nodes that make `new` from `old` and other parts, in order; none if it is made anew."""
    nodes = []
    while isinstance(new.op, Concat | Reshape | Require | Slice | Transpose) or (
        new.op == Scatter(None)
    ):
        nodes.append(new.node)
        new = new.inputs[0]
    return nodes[::-1] if new is old else []


def _works_on(order: Perm, old: Value, new: Value) -> bool:
    """Whether the updates can all be made with the axes in this order."""
    perm, updates = inverse(order), _updates(old, new)
    for node in updates:
        if isinstance(node.op, Transpose):
            perm = tuple(perm[axis] for axis in node.op.perm)
        elif isinstance(node.op, Reshape | Scatter):
            if perm != tuple(sorted(perm)):
                return False
            perm = tuple(range(node.output.rank))
    return bool(updates) and perm == inverse(order)


class _Held:
    """Follows one tensor through its updates. The model's value is `stored`, under `perm`."""

    def __init__(self, tensor: StateTensor, old: Value, new: Value) -> None:
        self.tensor, self.old, self.new, self.updates = tensor, old, new, _updates(old, new)
        shape = tuple(old.shape[axis] for axis in tensor.order)
        self.parameter = self.stored = Parameter(tensor.name, Type(tensor.dtype, shape))()
        self.perm = inverse(tensor.order)

    def value(self) -> Value:
        return ops.cast(ops.transpose(self.stored, self.perm), self.old.dtype)

    def update(self, node: Node, parts: Sequence[Value]) -> None:
        op, perm = node.op, self.perm
        if isinstance(op, Transpose):
            self.perm = tuple(perm[axis] for axis in op.perm)
        elif isinstance(op, Concat | Slice):
            parts = [self._stored(part, inverse(perm)) for part in parts]
            self.stored = replace(op, axis=perm[op.axis])(self.stored, *parts)
        elif isinstance(op, Require):
            self.stored = op(self.stored)
        else:
            parts = [*parts[:1], *(ops.cast(part, self.tensor.dtype) for part in parts[1:])]
            self.stored = op(ops.transpose(self.stored, perm), *parts)
            self.perm = tuple(range(self.stored.rank))

    def result(self, new: Value) -> Value:
        if not self.updates:
            return self._stored(new, self.tensor.order)
        return ops.transpose(self.stored, [self.perm[axis] for axis in self.tensor.order])

    def _stored(self, x: Value, order: Perm) -> Value:
        return ops.cast(ops.transpose(x, order), self.tensor.dtype)


def _rebuilt(graph: Graph, fed: list[Value], given: list[Value], state: list[_Held]) -> Graph:
    copies = {x: x for x in fed} | {held.old: held.value() for held in state}
    updated = {node: held for held in state for node in held.updates}
    nodes = []
    for node in graph.nodes:
        inputs = [copies[x] for x in node.inputs]
        if held := updated.get(node):
            start = next(dims.serials)
            held.update(node, inputs[1:])
            copies[node.output] = held.value()
            for made in ancestors([copies[node.output]], since=start):
                made.origins = node.origins
        else:
            nodes.append(clone := node.clone(inputs))
            copies.update(zip(node.outputs, clone.outputs, strict=True))
    outputs = *(copies[y] for y in given), *(held.result(copies[held.new]) for held in state)
    return Graph((*fed, *(held.parameter for held in state)), outputs, definers_of(nodes))
