"""Variables in a state: that of a compiled model, or of a Session's graph."""

import numpy as np
import pytest

import graphsink
from graphsink import ge
from graphsink.ge.es import all as op
from graphsink.runtime.state import State

AUTO = {"state": "auto"}


def test_a_compiled_model_holds_variables_that_it_reads_assigns_or_both(b, tmp_path):
    total, rate, last = (b.create_variable(0, x, shape=[2]) for x in ("total", "rate", "last"))
    x = b.create_input(0, name="x", shape=[2])
    op.Assign(last, x)
    graph = b.build_and_reset([op.AssignAdd(total, x), rate])
    with pytest.raises(graphsink.UnsupportedError, match="cannot keep the variable 'total'"):
        graphsink.compile(graph)
    ge.build_initialize()  # GE's default is float16, which has no 4097
    ge.save_model(tmp_path / "m", ge.build_model(graph, AUTO))
    loaded = graphsink.load(tmp_path / "m.om")
    state = loaded.new_state()
    state["rate"] = [4097, 1]
    for x in [4097, 1], [2, 3]:
        results = loaded.run({"x": x}, state=state)
    assert [y.tolist() for y in results.values()] == [[4099, 4], [4097, 1]]
    held = {name: state[name].tolist() for name in state}
    assert held == {"total": [4099, 4], "rate": [4097, 1], "last": [2, 3]}


def add_cache(session, b, options):
    """Graph 0 sets the variable, 1 and 2 write a row of it, and 3 reads it."""

    def cache():
        return b.create_variable(0, "cache", shape=[4, 2])

    op.Assign(cache(), b.create_input(0, shape=[4, 2]))
    session.add_graph(0, b.build_and_reset())
    for graph_id in 1, 2:
        v, at = cache(), b.create_input(0, data_type=ge.DataType.DT_INT64, shape=[1, 1])
        new = op.Assign(v, op.TensorScatterUpdate(v, at, b.create_input(1, shape=[1, 2])))
        total = op.ReduceSum(new, [0, 1])
        op.Assert(op.Less(total, 1000), name="limit")
        session.add_graph(graph_id, b.build_and_reset([total]), options)
    session.add_graph(3, b.build_and_reset([cache()]))


def test_graphs_share_a_variable_that_lies_in_the_state_of_one(session, b):
    add_cache(session, b, AUTO)
    with pytest.raises(graphsink.RunError, match="'cache' has no value"):
        session.run_graph(1, [[[0]], [[1, 1]]])
    assert [x["name"] for x in session.compile_graph(1)["state"]] == ["cache"]
    rng, expected = np.random.default_rng(0), np.zeros((4, 2), np.float32)
    session.run_graph(0, [expected])
    for choice in rng.integers(0, 6, 200):
        at, row = rng.integers(4, size=(1, 1)), np.float32(rng.integers(9, size=(1, 2)))
        if choice == 0:
            session.run_graph(0, [expected := np.repeat(row, 4, 0)])
        elif choice < 3:
            expected[at[0]] = row
            assert session.run_graph(choice, [at, row])[0].data == expected.sum()
        elif choice == 3:
            assert session.run_graph(3, [])[0].data == expected.tolist()
        elif choice == 4:
            assert session.get_variables(["cache"])[0].data == expected.tolist()
        else:
            with pytest.raises(graphsink.RunError, match="'limit'"):
                session.run_graph(1, [at, row + 1000])


def test_a_graph_that_runs_again_copies_nothing_and_its_variables_outlive_it(
    session, b, monkeypatch
):
    add_cache(session, b, AUTO)
    session.run_graph(0, [np.zeros((4, 2), np.float32)])
    session.run_graph(1, [[[0]], [[1, 2]]])
    with monkeypatch.context() as patch:
        patch.delattr(State, "__getitem__")
        patch.delattr(State, "__setitem__")
        session.run_graph(1, [[[2]], [[3, 4]]])
    session.remove_graph(1)
    assert session.get_variables(["cache"])[0].data == [[1, 2], [0, 0], [3, 4], [0, 0]]


def test_a_variable_grows(session, b):
    op.Assign(b.create_variable(0, "seen", shape=[2, -1]), np.ones((2, 1), np.float32))
    session.add_graph(0, b.build_and_reset())
    seen = b.create_variable(0, "seen", shape=[2, -1])
    op.Assign(seen, op.ConcatV2([seen, b.create_input(0, shape=[2, 1])], 1))
    session.add_graph(1, b.build_and_reset(), AUTO)
    session.run_graph(0, []), session.run_graph(1, [[[2], [3]]]), session.run_graph(1, [[[4], [5]]])
    assert session.get_variables(["seen"])[0].data == [[1, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(("value", "words"), [("auto", "updates no variable"), ("x=y", "only be")])
def test_a_session_refuses_a_state_that_it_cannot_hold(session, b, value, words):
    graph = b.build_and_reset([b.create_variable(0, "v", shape=[]) + 1])
    with pytest.raises(graphsink.OptionError, match=words):
        session.add_graph(0, graph, {"state": value})
