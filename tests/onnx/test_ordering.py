"""Nodes may come in any order, even where only a subgraph reads a value."""

import numpy as np
import onnx.parser
import pytest
from support import assert_close, random, run_interpreter, run_onnxruntime

from graphsink.errors import ModelError

HEADER = '<ir_version: 10, opset_import: ["": 21, "own": 1]> '
SIGNATURE = "g (bool c, float[3] x) => (float[3] y) "
BODY = """{
    a = Exp(x)
    b = Neg(x)
    n = Constant<value_int = 2>()
    y = If(c) <
        then_branch = t () => (p) {
            m = Abs(x)
            p = Loop(n, c, x) <body = l (int64 i, bool go, float[3] s) => (bool on, float[3] r) {
                on = Identity(go)
                u = Add(s, a)
                r = Mul(u, m)
            }>
        },
        else_branch = e () => (q) { q = Identity(b) }>
}"""
CALL = '{ y = own.F(c, x) } <domain: "own", opset_import: ["": 21]> F '
FEEDS = [{"c": np.array(c), "x": random(3)} for c in (True, False)]


def parse(text):
    return onnx.parser.parse_model(HEADER + SIGNATURE + text)


def reverse(nodes):
    nodes.reverse()
    for graph in (a.g for node in nodes for a in node.attribute if a.HasField("g")):
        reverse(graph.node)


@pytest.mark.parametrize("text", [BODY, f"{CALL} (c, x) => (y) {BODY}"], ids=["graph", "function"])
def test_values_that_nested_subgraphs_read_come_first(text):
    backwards = parse(text)
    for holder in backwards.graph, *backwards.functions:
        reverse(holder.node)
    for feeds in FEEDS:
        assert_close(run_interpreter(backwards, feeds), run_onnxruntime(parse(BODY), feeds))


def test_a_subgraph_may_give_a_later_outer_value_as_it_is():
    proto = parse("""{
        y = If(c) <then_branch = t () => (a) {}, else_branch = e () => (x) {}>
        a = Neg(x)
    }""")
    assert_close(run_interpreter(proto, FEEDS[0]), {"y": -FEEDS[0]["x"]})


def test_a_subgraphs_own_names_make_no_cycle():
    proto = parse("""{
        n = Constant<value_int = 1>()
        z = Loop(n, c, x) <body = l (int64 i, bool go, float[3] s) => (bool go, float[3] r)
            <float w = {2}> { u = Mul(s, w) r = Neg(u) }>
        s = Neg(z)
        w = Neg(s)
        u = Neg(w)
        y = Identity(u)
    }""")
    assert_close(run_interpreter(proto, FEEDS[0]), {"y": 2 * FEEDS[0]["x"]})


def test_a_cycle_through_a_subgraph_is_refused():
    proto = parse("""{
        a = If(c) <then_branch = t () => (p) { p = Neg(y) }, else_branch = e () => (x) {}>
        y = Neg(a)
    }""")
    with pytest.raises(ModelError, match="cycle through 'a'"):
        run_interpreter(proto, FEEDS[0])
