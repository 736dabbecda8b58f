"""What a model holds on to: CPU time, memory and descriptors. The benchmark has the full counts."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from support import model, node
from survival import layer, next_line, output, python

import graphsink

USAGE = """
def usage():
    pages = int(open("/proc/self/statm").read().split()[1])
    counts = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    return np.array([pages * resource.getpagesize(), len([*open("/proc/self/maps")]), *counts])
def growth(step, count):
    [step(turn) for turn in range(100)], usage()
    before = usage()
    for turn in range(count):
        step(turn)
    print(*usage() - before)
x = np.ones((8, 256), "f")
"""
STEPS = {
    "runs": """model = graphsink.load("m.om", threads=2)
def step(turn):
    model.run({"x": x[: turn * 5 % 9]})
growth(step, 20_000)""",
    "failed runs": """model = graphsink.load("m.om", threads=2)
def step(turn):
    try:
        model.run({"x": x[:, : turn % 256]})
    except graphsink.InputError:
        return
    sys.exit("it ran")
growth(step, 20_000)""",
    "loads": """def step(turn):
    model = graphsink.load("m.om", threads=2)
    model.run({"x": x})
    if turn % 2:
        model.close()
growth(step, 300)""",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resources")
    graphsink.compile(layer(), external_weight=1).save(folder / "m.om")
    return folder


@pytest.mark.parametrize("steps", STEPS)
def test_memory_mappings_descriptors_and_threads_stay_flat(folder, steps):
    resident, mappings, descriptors, threads = map(
        int, output(USAGE + STEPS[steps], folder)[0].split()
    )
    assert resident < 500_000 and mappings <= 2 and (descriptors, threads) == (0, 0)


def test_an_idle_model_uses_no_cpu(folder):
    script = """model = graphsink.load("m.om", threads=4)
model.run_async({"x": np.ones((512, 256), "f")}).result()
time.sleep(0.5)
start = time.process_time()
time.sleep(0.5)
print(len(os.listdir("/proc/self/task")), time.process_time() - start)"""
    threads, seconds = map(float, output(script, folder)[0].split())
    assert threads >= 5 and seconds < 0.01


def proportional_bytes(process):
    words = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
    return 1024 * int(words[words.index("Pss:") + 1])


@pytest.mark.parametrize("external", [0, 1])
def test_four_processes_hold_the_weights_once(tmp_path, external):
    w = np.ones((2048, 4096), np.float32)
    proto = model(
        [node("MatMul", "x w")], {"x": w[:1, :2048]}, {"w": w + np.arange(4096, dtype="f")}
    )
    graphsink.compile(proto, external_weight=external).save(tmp_path / "m.om")
    script = """print("started"), input()
model = graphsink.load("m.om", threads=1)
print(model.run({"x": np.ones((1, 2048), "f")})["y"][0, 1]), input()"""
    with ExitStack() as stack:
        processes = [stack.enter_context(python(script, tmp_path)) for _ in range(4)]
        assert [*map(next_line, processes)] == ["started"] * 4
        before = sum(map(proportional_bytes, processes))
        for process in processes:
            process.stdin.write(b"\n")
        assert [*map(next_line, processes)] == ["4096.0"] * 4
        assert 0.5 < (sum(map(proportional_bytes, processes)) - before) / w.nbytes < 1.5
