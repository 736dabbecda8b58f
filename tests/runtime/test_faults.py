"""Signals, full disks and memory that runs out."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import model, node
from survival import PATIENCE, assert_layer, layer, loop, next_line, output, python, wait_until

import graphsink
from graphsink.runtime.om import replacing

ENDLESS = """model, x = graphsink.load("m.om", threads=2), np.ones((64, 256), "f")\n"""
LIMIT_MEMORY = """
def limit(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), -1))
"""


@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("op", ["Neg", "Identity"])  # the second launches no kernel
def test_ctrl_c_stops_an_endless_loop_and_leaves_the_model_usable(tmp_path, op, generic):
    graphsink.compile(loop(op), jit_compile=int(not generic)).save(tmp_path / "m.om")
    script = """import threading
threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    model.run({"n": 2**62, "x": x})
except KeyboardInterrupt:
    print(model.run({"n": 2, "x": x})["y"].mean(), time.thread_time() - start)"""
    [line] = output(f"{ENDLESS}start = time.thread_time()\n{script}", tmp_path)
    mean, seconds = map(float, line.split())
    assert mean == 1 and seconds < 1  # of CPU time, which a busy machine does not stretch


def test_a_handler_that_returns_lets_the_run_go_on_even_if_it_closes_the_model(tmp_path):
    graphsink.compile(loop()).save(tmp_path / "m.om")
    script = """turns = iter(range(3))
def handler(*_):
    if (turn := next(turns)) == 2:
        raise TimeoutError
    print(model.close() if turn else model.run({"n": 1, "x": x})["y"].mean())
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
signal.signal(signal.SIGVTALRM, handler)
signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
try:
    model.run({"n": 2**62, "x": x})
except TimeoutError:
    print("m.om" in open("/proc/self/maps").read())"""
    assert output(ENDLESS + script, tmp_path) == ["-1.0", "None", "False"]


def test_the_command_does_not_wait_for_a_long_native_call(tmp_path):
    script = """import hashlib
from graphsink.cli.process import interruptible
with interruptible():
    print("started")
    hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)"""
    with python(script, tmp_path) as process:
        assert next_line(process) == "started"
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 128 + signal.SIGINT


def test_ctrl_c_stops_a_build_while_the_c_compiler_runs(tmp_path):
    onnx.save(layer(), tmp_path / "m.onnx")
    (scratch := tmp_path / "scratch").mkdir()
    script = """try:
    while True:
        graphsink.compile("m.onnx", op_compiler_cache_mode="disable")
except KeyboardInterrupt:
    print("interrupted")"""
    with python(script, tmp_path, TMPDIR=str(scratch)) as process:
        wait_until(lambda: any(scratch.glob("*/*.cce")))
        os.killpg(process.pid, signal.SIGINT)
        assert next_line(process) == "interrupted"
    assert not any(scratch.iterdir())


@pytest.fixture
def project(tmp_path):
    """A source model, and an older `.om` in a folder of its own."""
    onnx.save(layer(), tmp_path / "m.onnx")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "m.om").write_bytes(b"old")
    return tmp_path


def build(before=""):
    return f"""from graphsink import cli, compiler
{before}
print(cli.main("compile m.onnx -o out/m.om --op_compiler_cache_dir cache".split()))"""


def assert_unharmed(project):
    assert [file.read_bytes() for file in (project / "out").iterdir()] == [b"old"]
    assert_layer(graphsink.compile(project / "m.onnx", op_compiler_cache_dir=project / "cache"))


KILLS = {
    "in the cache": """import pathlib
def write_half(path, data):
    with open(path, "wb") as file:
        file.write(data[: len(data) // 2])
    os.killpg(0, signal.SIGKILL)
pathlib.Path.write_bytes = write_half""",
    "in the file": "os.fsync = lambda _: os.killpg(0, signal.SIGKILL)",
}


@pytest.mark.parametrize("moment", KILLS)
def test_a_killed_build_leaves_nothing_behind(project, moment):
    try:
        os.close(os.open(project, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    with python(build(KILLS[moment]), project, TMPDIR=str(project)) as process:
        assert process.wait(PATIENCE) == -signal.SIGKILL
    assert any(map(Path.is_file, (project / "cache").rglob("*")))
    assert_unharmed(project)


@pytest.mark.parametrize("most", [1000, 200_000], ids=["for C files", "for the weights"])
def test_a_full_disk_fails_the_build_and_leaves_nothing_behind(project, most):
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({most}, -1)); sys.stderr = sys.stdout"
    *_, message, status = output(build(limit), project)
    assert (message, status) == ("error: cannot write 'out/m.om': File too large", "1")
    assert_unharmed(project)


@pytest.mark.parametrize("unnamed", [True, False])
def test_a_new_file_is_whole_and_follows_the_umask(tmp_path, monkeypatch, unnamed):
    if not unnamed:  # as an old kernel sees the flag
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "never"):
        raise KeyboardInterrupt
    with replacing(tmp_path / "new") as file:
        file.write(b"new")
    (tmp_path / "usual").write_bytes(b"new")
    files = [(file.read_bytes(), file.stat().st_mode) for file in tmp_path.iterdir()]
    assert files == [files[0]] * 2


def test_a_run_without_memory_is_an_error(tmp_path):
    feeds = {"x": np.ones(1, np.float32), "shape": np.array([1])}
    spread, total = node("Expand", "x shape", "a"), node("CumSum", "a axis", "b")
    protos = {
        "fixed output": model([node("Expand", "x many")], feeds, {"many": [2**28]}),
        "open output": model([node("Expand", "x shape")], feeds),
        "arena": model([spread, total, node("ReduceMax", "b")], feeds, {"axis": 0}),
    }
    for name, proto in protos.items():
        graphsink.compile(proto).save(tmp_path / name)
    script = f"""models = [graphsink.load(name, threads=2) for name in {[*protos]}]
limit(100)
for model in models:
    try:
        model.run(dict(x=[1], shape=[2**28]))
    except graphsink.RunError as error:
        print(str(error)[:13])
print(model.run(dict(x=[1], shape=[5]))["y"])"""
    assert output(LIMIT_MEMORY + script, tmp_path) == [*["out of memory"] * 3, "[5.]"]


def test_a_build_without_memory_is_an_error(tmp_path):
    weights = {"w": np.ones((2048, 4096), np.float32)}
    proto = model([node("MatMul", "x w")], {"x": np.ones((1, 2048), np.float32)}, weights)
    onnx.save(proto, tmp_path / "m.onnx")
    graphsink.compile(proto).save(tmp_path / "m.om")
    script = """import graphsink.compiler, graphsink.frontends.onnx
for make, path, megabytes in [
    (graphsink.load, "m.om", 8), *((graphsink.compile, "m.onnx", m) for m in (8, 40, 70, 100, 130))
]:
    if not os.fork():
        limit(megabytes)
        try:
            make(path)
            print("made")
        except graphsink.Error as error:
            print(type(error).__name__, "memory" in str(error), repr(str(error)))
        os._exit(0)
    assert os.wait()[1] == 0"""
    lines = output(LIMIT_MEMORY + script, tmp_path)
    assert lines[0].startswith("FileError True"), lines
    assert any(line.startswith("BuildError True") for line in lines), lines
    assert all(line == "made" or line.split()[1] == "True" for line in lines), lines
