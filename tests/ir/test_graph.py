"""Graphs, their printed form, and the verifier."""

import numpy as np
import pytest

from graphsink import ops
from graphsink.ir import Graph, Parameter, Symbol, Type
from graphsink.ir.printer import show
from graphsink.ir.verifier import verify


def parameter(*shape, dtype="float32"):
    return Parameter("x", Type(np.dtype(dtype), shape))()


def branching():
    flag, x = parameter(dtype="bool"), parameter(Symbol("n"))
    return Graph.trace([flag, x], ops.branch(flag, lambda: [ops.exp(x)], lambda: [-x]))


def test_a_graph_holds_only_what_its_outputs_need_in_running_order():
    x = parameter(3)
    first, _dead = ops.exp(x), ops.sin(x)
    second = first + x
    assert Graph.trace([x], [second]).nodes == [first.node, second.node]


def test_show_gives_types_operands_and_source_nodes():
    x = parameter(Symbol("n"), 3)
    y = ops.transpose(x, [1, 0])
    y.node.origins = ("a", "b")
    assert show(Graph.trace([x], [y, x])).splitlines() == [
        "graph(%0: float32[n, 3]):",
        "  %1: float32[3, n] = Transpose(perm=(1, 0)) %0  # a, b",
        "  return %1, %0",
    ]


def test_show_indents_nested_graphs():
    lines = show(branching()).splitlines()
    assert [line[:13] for line in lines if "= graph(" in line] == ["    then = gr", "    otherwise"]
    assert any(line.startswith(" " * 6) and "exp" in line for line in lines)


def test_verify_finds_a_value_from_outside():
    x, stranger = parameter(3), parameter(3)
    with pytest.raises(AssertionError, match="reads a value from outside"):
        verify(Graph.trace([x], [x + stranger]))
    with pytest.raises(AssertionError, match="an output comes from outside"):
        verify(Graph.trace([x], [stranger]))


def test_verify_finds_a_size_that_nothing_sets():
    with pytest.raises(AssertionError, match="before it is set"):
        verify(Graph.trace([], [ops.iota(Symbol("n"))]))


def test_verify_finds_a_stale_type_in_a_nested_graph():
    verify(graph := branching())
    graph.outputs[0].op.then.outputs[0].shape = (7,)
    with pytest.raises(AssertionError, match="should give"):
        verify(graph)
