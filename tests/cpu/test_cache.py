import os
import subprocess
import sys
import time

import onnx
import pytest
from support import assert_close, model, node, random, run_onnxruntime

import graphsink
from graphsink.backends.cpu.toolchain import clang
from graphsink.options.cache_limits import cache_limits
from graphsink.runtime.library import host_instruction_set

X = random(3, 5)
PROTO = model([node("Tanh", "x")], {"x": X})


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Gives the number of files that a build had to compile."""
    calls, zig = [], clang.zig
    monkeypatch.setattr(clang, "zig", lambda *a, **k: calls.append(a[0]) or zig(*a, **k))

    def build(**options):
        calls.clear()
        built = graphsink.compile(PROTO, op_compiler_cache_dir=tmp_path / "cache", **options)
        assert built.run({"x": X * 0})["y"].max() == 0
        return calls.count("clang")

    return build


def test_a_second_build_compiles_nothing(build):
    assert (build(), build()) == (2, 0)


def test_disable_neither_reads_nor_writes(build, tmp_path):
    build(op_compiler_cache_mode="disable")
    assert not (tmp_path / "cache").exists()
    assert (build(), build(op_compiler_cache_mode="disable")) == (2, 2)


def test_force_compiles_again_and_stores(build):
    assert (build(), build(op_compiler_cache_mode="force"), build()) == (2, 2, 0)


def test_a_damaged_entry_is_rebuilt(build, tmp_path):
    build()
    entry = next(path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:-1])
    assert (build(), build()) == (1, 0)


@pytest.mark.parametrize("flags", [None, "ccec_g"])
def test_debugging_turns_the_cache_off(build, tmp_path, flags):
    (config := tmp_path / "debug.cfg").write_text(f"op_debug_config={flags}")
    options = {"op_debug_config": config} if flags else {"op_debug_level": 3}
    build(debug_dir=tmp_path, **options)
    assert not (tmp_path / "cache").exists()
    assert (build(), build(debug_dir=tmp_path, **options)) == (2, 2)


@pytest.fixture
def crowded(build, tmp_path):
    """Builds into a cache that holds ten entries of 200 KiB, and gives the ages of those left."""

    def crowded(minutes=range(40, 50)):
        folder = tmp_path / "cache" / "kernel_cache" / host_instruction_set()
        folder.mkdir(parents=True)
        for age in minutes:
            (path := folder / f"old_{age}").write_bytes(bytes(200 << 10))
            os.utime(path, (time.time() - 60 * age,) * 2)
        assert (build(), build()) == (2, 0)
        return sorted(int(path.name[4:]) for path in folder.glob("old_*"))

    return crowded


@pytest.mark.parametrize(
    ("size", "ratio", "left"), [("", "", 10), ("-1", "1", 10), ("1", "", 2), ("1", "90", 4)]
)
def test_the_oldest_entries_go_down_to_the_ratio(crowded, monkeypatch, size, ratio, left):
    monkeypatch.setenv("ASCEND_MAX_OP_CACHE_SIZE", size)
    monkeypatch.setenv("ASCEND_REMAIN_CACHE_SIZE_RATIO", ratio)
    assert crowded() == list(range(40, 40 + left))


def test_entries_of_the_last_half_hour_stay(crowded, monkeypatch):
    monkeypatch.setenv("ASCEND_MAX_OP_CACHE_SIZE", "1")
    assert crowded([*range(20, 28), 35, 36]) == list(range(20, 28))


def test_the_ini_file_beats_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_MAX_OP_CACHE_SIZE", "7")
    monkeypatch.setenv("ASCEND_REMAIN_CACHE_SIZE_RATIO", "20")
    text = "\ufeff[op_compiler_cache]\r\n\r\n".encode() + "# 大小\r\n".encode("gbk")
    (tmp_path / "op_cache.ini").write_bytes(text + b" max_op_cache_size = 3 ")
    assert cache_limits(tmp_path) == (3 << 20, 20)


def test_bad_limits_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_MAX_OP_CACHE_SIZE", "1.5")
    with pytest.raises(graphsink.Error, match=r"ASCEND_MAX_OP_CACHE_SIZE: '1.5' is not"):
        cache_limits(tmp_path)
    text = "[op_compiler_cache]\nmax_op_cache_size=1\nremain_cache_size_ratio=101"
    (tmp_path / "op_cache.ini").write_text(text)
    with pytest.raises(graphsink.Error, match=r"op_cache.ini, line 3: '101' is not a percentage"):
        cache_limits(tmp_path)


def test_parallel_builds_share_one_cache(build, tmp_path):
    onnx.save(PROTO, source := tmp_path / "model.onnx")
    command = [sys.executable, "-m", "graphsink", "compile", source]
    command += ["--op_compiler_cache_dir", tmp_path / "cache", "-o"]
    outputs = [tmp_path / f"{number}.om" for number in range(3)]
    builds = [subprocess.Popen([*command, path]) for path in outputs]
    assert [each.wait() for each in builds] == [0, 0, 0]
    assert len({path.read_bytes() for path in outputs}) == 1
    assert_close(graphsink.load(outputs[0]).run({"x": X}), run_onnxruntime(PROTO, {"x": X}))
    assert (len(list((tmp_path / "cache").glob("*/*/*"))), build()) == (2, 0)
