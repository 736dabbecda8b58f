"""What a killed process leaves is removed by a later one, and nothing else is."""

import fcntl
import os
import signal
import tempfile
import time

import onnx
import pytest
from survival import PATIENCE, assert_layer, layer, next_line, output, python

import graphsink
from graphsink.backends.cpu.toolchain.cache import KernelCache
from graphsink.options import logs
from graphsink.runtime.om import replacing
from graphsink.runtime.temporaries import scratch_folder


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


def test_the_next_build_removes_the_folder_of_a_killed_one(tmp_path, scratch):
    onnx.save(layer(), tmp_path / "m.onnx")
    script = """from graphsink.backends.cpu.toolchain import clang
clang.zig = lambda *_, **__: os.killpg(0, signal.SIGKILL)
graphsink.compile("m.onnx", op_compiler_cache_mode="disable")"""
    with python(script, tmp_path) as process:
        assert process.wait(PATIENCE) == -signal.SIGKILL
    assert any(scratch.glob("*/*.cce"))
    assert_layer(graphsink.compile(layer()))
    assert not any(scratch.iterdir())


def test_folders_that_are_in_use_or_not_ours_stay(tmp_path, scratch):
    (scratch / "graphsink-scratch-notes").mkdir()
    (scratch / "graphsink-scratch-0123456789ab").symlink_to(scratch / "graphsink-scratch-notes")
    script = """with graphsink.runtime.temporaries.scratch_folder() as folder:
    print(folder), input()"""
    with python(script, tmp_path) as process, scratch_folder() as own:
        assert next_line(process).startswith(str(scratch))
        before = set(scratch.rglob("*"))
        with scratch_folder():
            pass
        assert set(scratch.rglob("*")) == before and own in before
        assert len(os.listdir(scratch)) == 4 and not os.listdir(scratch / "graphsink-scratch-notes")


def test_a_lock_that_was_replaced_meanwhile_does_not_free_its_folder(scratch, monkeypatch):
    """After we open the lock, another process removes it, and the owner makes a new one."""
    (folder := scratch / "graphsink-scratch-0123456789ab").mkdir()
    flock = fcntl.flock

    def late_flock(file, operation):
        if operation & fcntl.LOCK_NB:
            (folder / ".lock").unlink()
            (folder / ".lock").touch()
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", late_flock)
    with scratch_folder():
        assert folder.exists()


def test_processes_that_start_together_keep_their_folders(tmp_path, scratch):
    script = """children = [os.fork(), os.fork()]
for turn in range(500):
    with graphsink.runtime.temporaries.scratch_folder() as folder:
        (folder / "a").write_text("a"), os.sched_yield(), (folder / "a").read_text()
for child in children[::-1]:
    if not child:
        break
    assert os.waitpid(child, 0)[1] == 0"""
    output(script, tmp_path)
    with scratch_folder() as own:
        assert list(scratch.iterdir()) == [own]


@pytest.mark.parametrize("in_cache", [False, True])
def test_a_write_removes_partial_files_of_days_ago(tmp_path, in_cache):
    cache = KernelCache(tmp_path, "aarch64", logs.SHARED)
    cache.folder.mkdir(parents=True)
    hours = {".graphsink-00000000000a.partial": 25, ".graphsink-00000000000b.partial": 23, "a": 25}
    for name, age in hours.items():
        (cache.folder / name).touch()
        os.utime(cache.folder / name, (time.time() - age * 3600,) * 2)
    if in_cache:
        cache.put("new", b"")
    else:
        with replacing(cache.folder / "new"):
            pass
    assert sorted(os.listdir(cache.folder)) == [*list(hours)[1:], "new"]


def test_a_python_without_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    restore, arguments = graphsink.compile(layer()).__reduce__()
    assert_layer(restore(*arguments))
