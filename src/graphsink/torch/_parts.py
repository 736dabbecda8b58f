"""One compiled part of a graph. It is built at its first run, when its weights are at hand."""

import logging
import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from graphsink import ops
from graphsink.compiler import compile_sharing_weights
from graphsink.frontends.common.source import DeclaredInput, Hook, Source
from graphsink.frontends.torch.sizes import expression
from graphsink.frontends.torch.tensors import array_of, borrowed
from graphsink.frontends.torch.translator import Translator, declare, example, is_number
from graphsink.ir import Value, dims
from graphsink.ops.views import inverse
from graphsink.options.shapes import Range
from graphsink.runtime.model import Model, loaded
from graphsink.torch._outputs import OutputAllocator
from graphsink.torch._settings import Settings
from graphsink.torch._weights import Frozen, freeze

MOST_REFREEZES = 2  # after these, a weight that changes again becomes an input

Order = tuple[int, ...]


def memory_order(tensor: Any) -> Order | None:
    """The axes from the slowest to the fastest, or None if the elements are not dense."""
    left = [axis for axis, size in enumerate(tensor.shape) if expression(size) != 1]
    order, stride = list[int](), 1
    while left:
        fitting = (a for a in reversed(left) if statically_known_true(tensor.stride(a) == stride))
        if (axis := next(fitting, None)) is None:
            return None
        order.insert(0, left.pop(left.index(axis)))
        stride *= tensor.shape[axis]
    moved = iter(order)
    return tuple(next(moved) if axis in order else axis for axis in range(tensor.ndim))


class _Port(NamedTuple):
    """A tensor is passed with its axes in memory order, so that it needs no copy."""

    node: Node
    name: str
    order: Order | None  # None if that is their own order

    @classmethod
    def of(cls, node: Node) -> "_Port":
        order = None if is_number(node) else memory_order(example(node))
        return cls(node, node.name, order if order and order != tuple(sorted(order)) else None)


class _Build(NamedTuple):
    model: Model
    frozen: Mapping[int, Frozen]  # by position among the inputs
    fed: Sequence[tuple[int, _Port]]


class Part:
    def __init__(
        self,
        inputs: Sequence[Node],
        steps: Sequence[Node],
        outputs: Sequence[Node],
        weights: Collection[Node],
        settings: Settings,
    ) -> None:
        self._inputs, self._outputs = list(map(_Port.of, inputs)), list(map(_Port.of, outputs))
        self._steps, self._settings = steps, settings
        self._allocate = OutputAllocator(inputs, outputs, [port.order for port in self._outputs])
        weights = set(weights) if settings.freeze != "none" else set()
        self._weights = {
            k for k, node in enumerate(inputs) if node in weights and _is_worth_freezing(node)
        }
        self._build: _Build | None = None
        self._rebuilds, self._lock = 0, threading.Lock()

    def run(self, *arguments: Any) -> list[Any]:
        build = self._build
        if not build or not all(weight.holds(arguments[k]) for k, weight in build.frozen.items()):
            build = self._rebuilt(arguments)
        feeds, held = dict[str, Any](), []
        for k, (_, name, order) in build.fed:
            if isinstance(x := arguments[k], int):
                feeds[name] = x
            else:
                held.append(x := (x.permute(order) if order else x).contiguous())
                feeds[name] = borrowed(x)
        results, into = self._allocate(arguments), dict[str, Any]()
        for (_, name, order), y in zip(self._outputs, results, strict=True):
            into[name] = borrowed(y.permute(order) if order else y)
        loaded(build.model).run(feeds, into=into)
        return results

    def _rebuilt(self, arguments: Sequence[Any]) -> _Build:
        with self._lock:
            if build := self._build:
                changed = {k for k, old in build.frozen.items() if not old.holds(arguments[k])}
                if not changed:  # another thread has built it
                    return build
                self._rebuilds += 1
                self._weights -= changed if self._rebuilds > MOST_REFREEZES else set()
            weights = {k: arguments[k] for k in sorted(self._weights)}
            frozen = freeze(weights, trusting=self._settings.freeze == "all")
            self._weights = set(frozen)
            _warn_of_shared([weight for k, weight in weights.items() if k not in frozen])
            fed = [(k, port) for k, port in enumerate(self._inputs) if k not in frozen]
            constants = {self._inputs[k].node: array_of(w.tensor) for k, w in frozen.items()}
            model = self._compile([port for _, port in fed], constants)
            self._build = _Build(model, frozen, fed)
            return self._build

    def _compile(self, fed: Sequence[_Port], constants: Mapping[Node, Any]) -> Model:
        def build(values: Sequence[Value], hook: Hook) -> dict[str, Value]:
            walk, pairs = Translator(hook), zip(fed, values, strict=True)
            given = {p.node: ops.transpose(x, inverse(p.order)) if p.order else x for p, x in pairs}
            walk.feed(given | {node: ops.constant(array) for node, array in constants.items()})
            walk.run(self._steps)
            results = ((name, walk.values[node], order) for node, name, order in self._outputs)
            return {name: ops.transpose(y, order) if order else y for name, y, order in results}

        inputs, settings = list(map(_declared, fed)), self._settings
        shapes = {x.name: _ranges(port) for x, port in zip(inputs, fed, strict=True) if x.shape}
        threads = settings.threads or torch.get_num_threads()
        source = Source(inputs, build, framework="torch")
        model = compile_sharing_weights(
            source, threads, {**settings.build, "input_shape": shapes or None}
        )
        if settings.on_build:
            settings.on_build(model)
        return model


def _declared(port: _Port) -> DeclaredInput:
    x = declare(port.name, example(port.node))
    if port.order and x.shape:
        return DeclaredInput(x.name, x.dtype, tuple(x.shape[axis] for axis in port.order))
    return x


def _ranges(port: _Port) -> list[int | Range]:
    """torch.compile traces sizes of 0 and 1 apart. Knowing that keeps index arithmetic simple."""
    shape = example(port.node).shape
    sizes = [shape[axis] for axis in port.order or range(len(shape))]
    return [
        form
        if isinstance(form := expression(size), int)
        else Range(2 if statically_known_true(size >= 2) else 0, dims.LARGEST_DIM)
        for size in sizes
    ]


def _is_worth_freezing(weight: Node) -> bool:
    """An embedding table is not packed, so freezing would only copy it."""
    fixed = not is_number(weight) and all(type(size) is int for size in example(weight).shape)
    return fixed and not all("embedding" in str(user.target) for user in weight.users)


def _warn_of_shared(weights: Sequence[Any]) -> None:
    if any(weight.ndim > 1 for weight in weights):
        logging.getLogger("graphsink").warning(
            "%d weights share their memory with a file, an array or another tensor, where a write "
            "could go unseen. They are read anew in each run, which is slower. Give them their own "
            "with copy.deepcopy(model), or pass options={'freeze': 'all'}",
            len(weights),
        )
