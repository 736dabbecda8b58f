from unittest import mock

import numpy as np
import pytest
from support import assert_close, random

import graphsink
from graphsink import ops, prepare
from graphsink.options import Options

X = random(3)


def run(model, **scalars):
    feeds = {k: np.array(v, bool if type(v) is bool else np.int32) for k, v in scalars.items()}
    return model.run({"x": X, **feeds})


def nodes_of(model):
    return {name for kernel in model.summary()["kernels"] for name in kernel["nodes"]}


def test_only_the_chosen_side_of_a_switch_runs(g):
    x, p, q, i = g.input("x", X), g.input("p", True), g.input("q", True), g.input("i", np.int32(0))
    outer = g.Switch(x, p)
    pivot = g.Identity(g.Switch(p, g.Identity(p)) + ":1")
    inner = g.Switch(outer + ":1", q)
    lookup = g.GatherV2(inner + ":1", g.Pack(i, i), 0)
    chosen = g.Merge(g.Neg(inner), lookup)
    g.Merge(g.Exp(outer), chosen, name="first")
    g.Identity("first:1", name="side")
    again = g.Switch("first", p)
    g.Merge(again, g.Add(again + ":1", g.Const("^" + pivot, value=np.float32([2]))), name="y")
    model = g.compile()
    for scalars, y in [
        ({"p": False, "q": True, "i": 9}, np.exp(X)),
        ({"p": True, "q": False, "i": 9}, 2 - X),
        ({"p": True, "q": True, "i": 1}, X[[1, 1]] + 2),
    ]:
        assert_close(run(model, **scalars), {"side": np.int32(scalars["p"]), "y": y})
    with pytest.raises(graphsink.RunError, match="out of range"):
        run(model, p=True, q=True, i=9)


@pytest.mark.parametrize("eliminates", [True, False])
def test_a_constant_predicate_removes_the_dead_branch(g, eliminates):
    sides = g.Switch(g.input("x", X), g.PlaceholderWithDefault(False, dtype=bool, shape=()))
    g.Merge(g.Tanh(sides, name="live"), g.Exp(sides + ":1", name="dead"), name="y")
    model = g.compile(oo_dead_code_elimination=eliminates)
    assert_close(run(model), {"y": np.tanh(X)})
    assert "live" in nodes_of(model)
    assert ("dead" not in nodes_of(model)) == eliminates


def test_a_dead_branch_may_hold_an_unsupported_node(g):
    sides = g.Switch(g.input("x", X), True)
    g.Merge(g.RandomShuffle(sides), g.Neg(sides + ":1"), name="y")
    assert_close(run(g.compile()), {"y": -X})


def test_a_merge_must_cover_every_case(g):
    x, p, q = g.input("x", X), g.input("p", True), g.input("q", True)
    g.Merge(g.Switch(x, p), g.Switch(x, q), name="y")
    with pytest.raises(graphsink.UnsupportedError, match="Merge 'y': for some predicates"):
        g.compile()


def test_if_case_and_calls(g):
    best, other = g.function("best", "a"), g.function("other", "a")
    best.TopKV2("a", 2, name="top")
    best.returning("top:indices:0", "top:values:0")
    other.returning(other.Shape("a"), other.Neg("a"))
    x, n = g.input("x", X), g.input("n", np.int32(0))
    g.StatelessIf(n, x, then_branch=best, else_branch=other, name="if")
    g.Identity(g.Case(n, x, branches=[other, other, best]) + ":1", name="case")
    g.Identity(g.best(x) + ":1", name="call")
    model, top = g.compile(), np.argsort(-X)[:2].astype(np.int32)
    for number in (-1, 0, 1, 2, 3):
        first, second = (top, X[top]) if number else (np.int32([3]), -X)
        expected = {"if": first, "if:1": second, "case": -X if number in (0, 1) else X[top]}
        assert_close(run(model, n=number), expected | {"call": X[top]})


def functional_loop(g, w):
    cond, body = g.function("cond", "i y n w"), g.function("body", "i y n w")
    cond.returning(cond.Less("i", "n"))
    turned = body.Tanh(body.Einsum("w", "y", equation="ij,j->i"))
    body.returning(body.Add("i", 1), turned, body.Identity("n"), "w")
    g.Identity(g.While(0, "x", "n", w, cond=cond, body=body) + ":1", name="y")


def cyclic_loop(g, w):
    n, w = (g.Enter(item, frame_name="loop", is_constant=True) for item in ("n", w))
    i = g.Merge(g.Enter(0, frame_name="loop"), "next_i")
    y = g.Merge(g.Enter("x", frame_name="loop"), "next_y")
    go_on = g.LoopCond(g.Less(i, n))
    i, y = g.Identity(g.Switch(i, go_on) + ":1"), g.Switch(y, go_on)
    g.NextIteration(g.Add(i, g.Const("^" + i, value=np.array(1, np.int32))), name="next_i")
    g.NextIteration(g.Tanh(g.Einsum(w, y + ":1", equation="ij,j->i")), name="next_y")
    g.Exit(y, name="y")


@pytest.mark.parametrize("add_loop", [functional_loop, cyclic_loop])
def test_loops(g, add_loop):
    g.input("x", X), g.input("n", np.int32(0))
    add_loop(g, w := random(3, 3))
    model, y = g.compile(), X
    for turns in range(4):
        assert_close(run(model, n=turns), {"y": y})
        y = np.tanh(w @ y)


def test_an_assertion_in_a_branch_counts_through_control_edges(g):
    checked, unchecked = g.function("checked", "n"), g.function("unchecked", "n")
    checked.Assert(checked.Less("n", 3), name="small")
    checked.returning(checked.Identity("n", "^small"))
    x, n = g.input("x", X), g.input("n", np.int32(0))
    g.If(g.Less(n, 5), n, then_branch=checked, else_branch=unchecked.returning("n"), name="if")
    g.Neg(x, "^" + g.NoOp("^if"), name="y")
    model = g.compile()
    for number in (2, 5):
        assert_close(run(model, n=number), {"y": -X})
    with pytest.raises(graphsink.RunError, match="'if/then/small': assertion failed"):
        run(model, n=4)


def test_control_edges_and_hints_reach_the_marks(g):
    g.Exp(g.input("x", X), name="early", _user_stream_label="side")
    g.Add(
        g.Tanh("x", "^" + g.NoOp("^early"), name="late"), "early", _super_kernel_scope="s", name="y"
    )
    marks = prepare.read(g.save(), Options.parse({})).marks
    assert "early" in marks["late"].after
    assert (marks["early"].stream, marks["y"].scopes) == ("side", {"s"})


def test_nested_loops_are_not_traced_exponentially_often(g):
    cond, inner, depth = g.function("cond", "i y n"), None, 10
    cond.returning(cond.Less("i", "n"))
    for level in range(depth):
        body = g.function(f"body{level}", "i y n")
        if inner:
            body.While(0, "y", "n", cond=cond, body=inner, name="loop")
        longer = body.ConcatV2("loop:output:1" if inner else "y", [float(level)], 0)
        inner = body.returning(body.Add("i", 1), longer, "n")
    x, n = g.input("x", X), g.input("n", np.int32(0))
    g.Identity(g.While(0, x, n, cond=cond, body=inner) + ":1", name="y")
    with mock.patch.object(ops, "concat", wraps=ops.concat) as concat:
        prepare.read(g.save(), Options())
    assert depth <= concat.call_count <= depth * (depth + 1)
    assert_close(run(g.compile(), n=1), {"y": np.concatenate([X, range(depth)], dtype="f")})
