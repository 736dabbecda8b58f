"""Small models in ONNX's text syntax, taken through the passes without compiling any C."""

from collections import Counter

import numpy as np
import onnx.parser
from support import model

from graphsink import passes, prepare
from graphsink.backends.selection import backend_for
from graphsink.ir.verifier import verify
from graphsink.ops.interpreter import interpret
from graphsink.options import Options
from graphsink.passes.rewrite import rewrite
from graphsink.schedule import schedule


def parse(text, feeds, weights=None, outputs="y", **keywords):
    """Each node is named after its first result. A Python float is a float32 weight."""
    nodes = onnx.parser.parse_graph(f"g () => () {{ {text} }}").node
    for node in nodes:
        node.name = node.output[0]
    weights = {n: np.float32(w) if type(w) is float else w for n, w in (weights or {}).items()}
    return model(nodes, feeds, weights, outputs, **keywords)


def read(proto):
    return prepare.read(proto, Options.parse({}))


def scheduled(proto, *, super_kernels=False, **keywords):
    options = Options.parse(keywords)
    module = prepare.read(proto, options).transformed(lambda g: passes.optimize(g, options))
    machine = backend_for("x86-64-v4").machine
    return schedule(module, options, machine, super_kernels=super_kernels)


def optimized(text, feeds, weights=None, outputs="y", *, exact=False, **keywords):
    """Counts the ops that the passes leave. Each pass must verify, and keep the results."""
    graph = read(parse(text, feeds, weights, outputs, **keywords)).variants[-1].graph
    expected = interpret(graph, list(feeds.values()))

    def checked(graph):
        verify(graph)
        for got, want in zip(interpret(graph, list(feeds.values())), expected, strict=True):
            if exact:
                np.testing.assert_array_equal(got, want, strict=True)
                np.testing.assert_array_equal(*(np.signbit(x) & (x == x) for x in (got, want)))
            else:
                np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5, strict=True)
        return graph

    checked(passes.optimize(graph, Options()))
    for rules in passes.PASSES.values():
        graph = checked(rewrite(graph, [passes.folding.fold_constants, *rules]))
    names = (getattr(node.op, "name", type(node.op).__name__) for node in graph.walk())
    return Counter(name for name in names if name != "Constant")
