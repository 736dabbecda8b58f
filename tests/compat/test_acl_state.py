"""A model with a state, under AscendCL and ais_bench."""

import importlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from compat import ascend as a
from compat.ascend import Loaded, mdl, ok, rt
from support import model, node

InferSession = importlib.import_module("ais_bench.infer.interface").InferSession
main = importlib.import_module("ais_bench.infer.command").main


@cache
def totals_om():
    """Gives the sum of the table's entries that were picked so far. Fails on an index above 3."""
    nodes = [
        node("Gather", "table i", "picked", name="pick"),
        node("Add", "total picked", "next"),
        node("Identity", "next"),
    ]
    feeds = {"total": np.zeros(1, np.float32), "i": np.zeros(1, np.int64)}
    proto = model(nodes, feeds, {"table": np.arange(4, dtype=np.float32)}, "next y")
    return a.saved("totals", proto, state="total=next")


def test_each_loaded_model_has_its_own_state_and_hides_it():
    with a.device():
        first, second = Loaded(totals_om()), Loaded(totals_om())
        assert (len(first.x), len(first.y)) == (1, 1)
        assert mdl.get_input_name_by_index(first.desc, 0) == "i"
        assert ok(mdl.get_output_index_by_name(first.desc, "y")) == 0
        assert [first.run([i], shape=1)[0] for i in (1, 2, 3)] == [1, 3, 6]
        assert second.run([2], shape=1) == 2
        a.upload([4], first.x[0])
        a.fails(mdl.execute(*first.arguments), a.RUN_FAILED, "'pick'")
        assert first.run([1], shape=1) == 7
        ok(mdl.unload(first.id))
        assert Loaded(totals_om()).run([1], shape=1) == 1


def test_executes_from_threads_and_streams_take_turns():
    with a.device():
        first, context = Loaded(totals_om()), ok(rt.get_context())

        def work(_):
            ok(rt.set_context(context))
            own, stream = Loaded(id=first.id), ok(rt.create_stream())
            a.upload([1], own.x[0])
            for _ in range(2000):
                ok(mdl.execute_async(*own.arguments, stream))
                ok(mdl.execute(*own.arguments))
            ok(rt.synchronize_stream(stream))

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, range(3)))
        assert first.run([0], shape=1) == 12000


@pytest.mark.parametrize("loop", [1, 3])
def test_a_session_advances_once_for_each_infer(loop):
    session = InferSession(0, totals_om(), loop=loop)
    assert [session.infer([np.array([i])])[0][0] for i in (1, 2, 3)] == [1, 3, 6]


def test_the_commands_results_do_not_depend_on_warming_up(tmp_path):
    (tmp_path / "in").mkdir()
    for i in 1, 2, 3:
        np.array([i]).tofile(tmp_path / "in" / f"{i}.bin")
    words = f"--input {tmp_path}/in --output {tmp_path} --output_dirname out --warmup_count 2 -l 2"
    assert main(["--model", totals_om(), *words.split()]) == 0
    results = [np.fromfile(tmp_path / "out" / f"{i}_0.bin", np.float32)[0] for i in (1, 2, 3)]
    assert results == [1, 3, 6]
