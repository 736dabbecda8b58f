"""Models that keep a state. The same model without one, fed by hand, gives the right answers."""

import copy
import gc
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import assert_close, model, node, random, run_onnxruntime

import graphsink
from graphsink import InputError, OptionError, RunError, prepare
from graphsink.backends.selection import backend_for
from graphsink.options import Options
from graphsink.passes import optimize
from graphsink.schedule import schedule
from graphsink.schedule.program import Extend

HEADS, WIDTH = 2, 8
KEY, VALUE = "past_key_values.0.key", "past_key_values.0.value"
EMPTY = np.zeros((2, HEADS, 0, WIDTH), np.float32)
TABLE = random(11, HEADS * WIDTH)


def decoder():
    """Its last node fails on a bad `pick`, once both caches have been written."""
    nodes = [
        node("Gather", "table ids", "rows"),
        node("Reshape", "rows split", "heads"),
        node("Transpose", "heads", "q", perm=[0, 2, 1, 3]),
        node("Tanh", "q", "v"),
        node("Attention", f"q q v _ {KEY} {VALUE}", "a present.0.key present.0.value", is_causal=1),
        node("Gather", "a pick", "y", axis=1, name="last"),
    ]
    feeds = tokens(1) | {KEY: EMPTY, VALUE: EMPTY}
    shapes = {"ids": ["batch", "new"]} | dict.fromkeys((KEY, VALUE), ("batch", HEADS, "past", "w"))
    weights = {"table": TABLE, "split": np.array([0, 0, HEADS, WIDTH])}
    return model(nodes, feeds, weights, "present.0.key y present.0.value", opset=23, shapes=shapes)


def tokens(count, seed=0, batch=2, pick=1):
    ids = np.random.default_rng([count, seed]).integers(0, len(TABLE), (batch, count))
    return {"ids": ids, "pick": np.array(pick)}


def by_hand(*steps):
    """The last step's output, and the caches after it."""
    caches = {KEY: EMPTY, VALUE: EMPTY}
    for feeds in steps:
        results = run_onnxruntime(decoder(), feeds | caches)
        caches = {KEY: results["present.0.key"], VALUE: results["present.0.value"]}
    return {"y": results["y"]}, caches


def contents(state):
    return {name: state[name] for name in state}


def updated_in_place(proto, **keywords):
    options = Options.parse(keywords)
    module = prepare.read(proto, options).transformed(lambda graph: optimize(graph, options))
    program = schedule(module, options, backend_for("native").machine)
    return sum(isinstance(step, Extend) for step in program.routines[0].steps)


@pytest.fixture(scope="module")
def compiled():
    return graphsink.compile(decoder(), state="auto")


@pytest.fixture
def state(compiled):
    compiled.run(tokens(5), state=(state := compiled.new_state()))
    return state


def static_cache():
    nodes = [
        node("Gather", "cache at", "picked", axis=1),
        node("Neg", "picked", "old"),
        node("TensorScatter", "cache x at", "written", axis=1),
        node("TensorScatter", "written old zero", "next", axis=1),
        node("Gather", "next pick", "y", axis=1),
    ]
    feeds = {"cache": random(1, 6, 20), "x": random(1, 2, 20), "at": np.array([0])}
    return model(nodes, feeds | {"pick": np.arange(6)}, {"zero": np.array([0])}, "y next", opset=24)


def recurrent(batch="n", h_batch="n"):
    nodes = [node("GRU", "x w r _ _ h", "y next_h", hidden_size=4)]
    feeds, weights = {"x": random(3, 2, 5), "h": random(1, 2, 4)}, {"w": random(1, 12, 5)}
    shapes = {"x": ["t", batch, 5], "h": [1, h_batch, 4]}
    return model(nodes, feeds, weights | {"r": random(1, 12, 4)}, "y next_h", shapes=shapes)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"jit_compile": 0},
        {"deterministic": 1, "deterministic_level": 2},
        {"optimization_switch": "ALL:off"},
    ],
    ids=str,
)
def test_a_cache_grows_from_run_to_run(options, tmp_path):
    graphsink.compile(decoder(), state="auto", **options).save(tmp_path / "m.om")
    loaded, steps = graphsink.load(tmp_path / "m.om"), []
    state = loaded.new_state()
    for count in (70, 1, 1, 3, 200, 1):
        steps.append(tokens(count, len(steps)))
        want, caches = by_hand(*steps)
        assert_close(loaded.run(steps[-1], state=state), want)
        assert_close(contents(state), caches)
    assert state.length == 276


def test_appends_and_scatters_are_made_in_place():
    assert updated_in_place(decoder(), state="auto") == 2
    assert updated_in_place(decoder(), state="auto", state_type="float16") == 2
    assert updated_in_place(static_cache(), state="cache=next") == 1


def test_the_summary_lists_the_state_apart(compiled):
    summary = compiled.summary()
    assert [port["name"] for port in summary["inputs"] + summary["outputs"]] == ["ids", "pick", "y"]
    assert summary["state"][1] == {
        "name": VALUE,
        "output": "present.0.value",
        "dtype": "float32",
        "stored_dtype": "float32",
        "shape": ["batch", HEADS, "past", "w"],
        "axis": 2,
    }
    plain = graphsink.compile(decoder()).summary()
    assert (len(plain["inputs"]), len(plain["outputs"]), plain["state"]) == (4, 3, [])


@pytest.mark.parametrize("duplicate", [graphsink.State.copy, copy.copy, copy.deepcopy])
def test_a_copy_goes_its_own_way(compiled, state, duplicate):
    branch = duplicate(state)
    for each, feeds in (state, tokens(2)), (branch, tokens(3)):
        assert_close(compiled.run(feeds, state=each), by_hand(tokens(5), feeds)[0])


def test_truncating_forgets_the_latest_positions(compiled, state):
    compiled.run(tokens(4), state=state)
    state.truncate(100)
    assert state.length == 9
    state.truncate(np.int64(5))
    assert_close(compiled.run(tokens(1), state=state), by_hand(tokens(5), tokens(1))[0])


def test_resetting_frees_the_batch_size(compiled, state):
    with pytest.raises(InputError, match=f"dim 0 of state '{KEY}' is 2, but must be 3, like dim 0"):
        compiled.run(tokens(1, batch=3), state=state)
    state.reset()
    assert state[KEY].shape == (0, HEADS, 0, WIDTH)
    compiled.run(tokens(1, batch=3), state=state)
    assert state[KEY].shape == (3, HEADS, 1, WIDTH)


def test_assigning_sets_a_start_value(compiled):
    state = compiled.new_state()
    for name, cache in by_hand(tokens(7))[1].items():
        state[name] = cache
        assert np.array_equal(state[name], cache)
    assert_close(compiled.run(tokens(2), state=state), by_hand(tokens(7), tokens(2))[0])


def test_float16_halves_what_is_stored():
    compiled = graphsink.compile(decoder(), state="auto", state_type="float16")
    compiled.run(tokens(9), state=(state := compiled.new_state()))
    want, caches = by_hand(tokens(9), tokens(1))
    assert_close(compiled.run(tokens(1), state=state), want, atol=3e-3)
    assert np.array_equal(state[KEY], caches[KEY].astype(np.float16).astype(np.float32))
    assert compiled.summary()["state"][0]["stored_dtype"] == "float16"


def test_a_failed_append_leaves_the_state_as_it_was(compiled, state):
    before, new = contents(state), compiled.new_state()
    for each in state, new:
        with pytest.raises(RunError, match="'last'"):
            compiled.run(tokens(300, pick=9), state=each)
    assert_close(contents(state), before, rtol=0, atol=0)
    compiled.run(tokens(1, batch=3), state=new)


@pytest.mark.parametrize("options", [{}, {"jit_compile": 0}, {"state_type": "float16"}], ids=str)
def test_failed_scatters_are_undone(options):
    compiled = graphsink.compile(static_cache(), state={"cache": "next"}, **options)
    state, cache = compiled.new_state(), np.zeros((1, 6, 20), np.float32)
    for at in 3, 0, 4, 3:
        x = random(1, 2, 20, seed=at).astype(np.float16).astype(np.float32)
        feeds = {"x": x, "at": np.array([at])}
        with pytest.raises(RunError):
            compiled.run(feeds | {"pick": np.arange(6) + 1}, state=state)
        assert np.array_equal(state["cache"], cache)
        old, cache[0, at : at + 2] = cache[0, at].copy(), x[0]
        cache[0, 0] = -old
        assert np.array_equal(compiled.run(feeds | {"pick": np.arange(6)}, state=state)["y"], cache)


def test_an_interrupted_run_leaves_the_state_as_it_was(compiled, state):
    def interrupt(*_):
        raise KeyboardInterrupt

    before, feeds, usual = contents(state), tokens(30_000), signal.signal(signal.SIGALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            compiled.run(feeds, state=state)
    finally:
        signal.signal(signal.SIGALRM, usual)
    assert_close(contents(state), before, rtol=0, atol=0)


def test_a_recurrent_network_streams():
    compiled, x = graphsink.compile(recurrent(h_batch="m"), state={"h": "next_h"}), random(9, 2, 5)
    want = run_onnxruntime(recurrent(), {"x": x, "h": np.zeros((1, 2, 4), np.float32)})
    state = compiled.new_state()
    parts = [compiled.run({"x": part}, state=state)["y"] for part in np.split(x, [1, 5])]
    assert_close({"y": np.concatenate(parts), "next_h": state["h"]}, want)


def test_tensors_may_trade_places_or_stay_as_they_are():
    nodes = [node("Identity", "b", "next_a"), node("Add", "a x", "next_b")]
    nodes += [node("Identity", "c", "next_c"), node("Mul", "next_b c")]
    proto = model(nodes, dict.fromkeys("abcx", np.ones(2)), outputs="next_a next_b next_c y")
    compiled = graphsink.compile(proto, state="a=next_a; b=next_b; c=next_c")
    (state := compiled.new_state())["c"] = [1, 10]
    sums = [compiled.run({"x": [x, x]}, state=state)["y"].tolist() for x in (1, 2, 4, 8)]
    assert sums == [[1, 10], [2, 20], [5, 50], [10, 100]]


def test_a_cache_that_is_made_anew_can_be_truncated_on_its_own_axis():
    nodes = [node("Concat", "x past", "both", axis=1), node("Neg", "both", "present")]
    feeds, shapes = dict.fromkeys(("x", "past"), random(3, 2)), {"past": [3, "t"]}
    compiled = graphsink.compile(
        model(nodes, feeds, outputs="present", shapes=shapes), state="auto"
    )
    state, x = compiled.new_state(), feeds["x"]
    assert [compiled.run({"x": x}, state=state) for _ in range(2)] == [{}, {}]
    state.truncate(3)
    assert np.array_equal(state["past"], np.hstack([-x, x])[:, :3])


def test_a_dim_that_nothing_gives_needs_a_start_value():
    nodes = [node("Neg", "h", "next"), node("ReduceSum", "h")]
    proto = model(nodes, {"h": random(3)}, outputs="y next", shapes={"h": ["n"]})
    compiled = graphsink.compile(proto, state={"h": "next"})
    with pytest.raises(InputError, match="no input gives the size of dim 0 of state 'h'"):
        compiled.run({}, state=(state := compiled.new_state()))
    state["h"] = [1, 2]
    assert [compiled.run({}, state=state)["y"].item() for _ in range(2)] == [3, -3]


def test_many_states_share_a_model_on_many_threads(compiled, state):
    def go_on(seed):
        own = state.copy()
        return [compiled.run(tokens(1, seed), state=own) for _ in range(30)][-1]

    with ThreadPoolExecutor(4) as pool:
        for seed, got in enumerate(pool.map(go_on, range(8))):
            assert_close(got, go_on(seed), rtol=0, atol=0)


def test_a_state_serves_one_run_at_a_time(compiled, state):
    def run():
        while not done.is_set():
            try:
                compiled.run(tokens(3000), state=state)
                state.truncate(0)
            except InputError:  # the other thread was reading
                pass

    done = threading.Event()
    (thread := threading.Thread(target=run)).start()
    try:
        with pytest.raises(InputError, match="in use by another thread"):
            while thread.is_alive():
                state.copy()
    finally:
        done.set()
        thread.join()


def test_queued_runs_take_their_turns(compiled, state):
    futures = [compiled.run_async(tokens(n), state=state) for n in (2, 3)]
    assert_close(futures[1].result(), by_hand(tokens(5), tokens(2), tokens(3))[0])


def test_a_state_outlives_its_closed_model():
    with graphsink.compile(recurrent(), state={"h": "next_h"}) as compiled:
        compiled.run({"x": random(1, 3, 5)}, state=(state := compiled.new_state()))
    del compiled
    gc.collect()
    assert state.copy()["h"].shape == (1, 3, 4)


def test_misuse_is_explained(compiled, state):
    other, plain = graphsink.compile(decoder(), state="auto"), graphsink.compile(recurrent())
    for action, message in [
        (lambda: compiled.run(tokens(1)), "was given none"),
        (lambda: compiled.run(tokens(1), state={}), "must be a State, not dict"),
        (lambda: other.run(tokens(1), state=state), "belongs to another model"),
        (lambda: compiled.run(tokens(1) | {KEY: EMPTY}, state=state), "is part of the state"),
        (plain.new_state, "the model has no state"),
        (lambda: state["key"], "no tensor 'key'"),
        (lambda: state.truncate(-1), "cannot keep -1 positions"),
        (lambda: state.truncate(1.5), "cannot keep 1.5 positions"),
        (lambda: state.__setitem__(KEY, random(2, 3, 4, 8)), "dim 1 of .* is 3, but must be 2"),
        (lambda: state.__setitem__(KEY, EMPTY.astype(float)), "is float64"),
    ]:
        with pytest.raises(InputError, match=message):
            action()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(state)
    assert state.length == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"state": "auto"}, "no input past_key_values"),
        ({"state": {"g": "next_h"}}, "'g', which is not an input"),
        ({"state": {"h": "next"}}, "'next', which is not an output"),
        ({"state": {"h": "y"}}, "ties input 'h', float32.* to output 'y'"),
        ({"state": "h=y;x=y"}, "only one pair"),
        ({"state": "h"}, "as in h=next_h"),
        ({"state": True}, "a dict from input name"),
        ({"state_type": "float16"}, "needs a state"),
    ],
)
def test_a_bad_option_is_explained(options, message):
    with pytest.raises(OptionError, match=message):
        graphsink.compile(recurrent(), **options)


def test_output_type_leaves_the_state_alone():
    compiled = graphsink.compile(recurrent(), state={"h": "next_h"}, output_type="FP16")
    y = compiled.run({"x": random(1, 3, 5)}, state=(state := compiled.new_state()))["y"]
    assert (y.dtype, state["h"].dtype) == (np.float16, np.float32)
