"""aclmdlExecute beside Model.run, two compute groups beside one, and a scope beside queueing."""

import ctypes
import importlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnx

import graphsink
from benchmarks import report
from benchmarks.harness import Case, Failure
from graphsink.cli.env import CANN

sys.path.append(str(CANN / "python"))
acl = importlib.import_module("acl")
bind, LIBRARIES = acl._binding.bind, CANN / "runtime" / "lib64"
TINY_RUNS, STREAM_RUNS, RELAXED = 100, 8, 2
TINY = """<ir_version: 10, opset_import: ["": 21]>
tiny (float[1, 16] x) => (float[1, 16] y) { square = Mul(x, x)  y = Add(square, x) }"""


def ok(result):
    output, code = result if isinstance(result, tuple) else (None, result)
    if code:
        raise Failure(acl.get_recent_err_msg())
    return output


class Loaded:
    """A model with its feeds on the device, and a stream in the current context."""

    def __init__(self, path: Path, feeds: dict):
        self.model, self.context = graphsink.load(path), ok(acl.rt.get_context())
        self.feeds = {port["name"]: feeds[port["name"]] for port in self.model.summary()["inputs"]}
        self.expected, self.stream = self.model.run(self.feeds), ok(acl.rt.create_stream())
        inputs, views = self._dataset(self.feeds)
        for view, feed in zip(views, self.feeds.values(), strict=True):
            view[...] = feed
        outputs, self.results = self._dataset(self.expected)
        self.arguments = ok(acl.mdl.load_from_file(path)), inputs, outputs

    @staticmethod
    def _dataset(arrays: dict):
        dataset, views = acl.mdl.create_dataset(), []
        for array in arrays.values():
            data = ok(acl.rt.malloc(array.nbytes, 0))
            ok(acl.mdl.add_dataset_buffer(dataset, acl.create_data_buffer(data, array.nbytes)))
            views.append(acl.util.ptr_to_numpy(data, array.shape, array.dtype.num))
        return dataset, views

    def checked(self, work: Callable) -> Callable:
        for result in self.results:
            result.fill(0)
        work()
        if not all(map(np.array_equal, self.results, self.expected.values())):
            raise Failure("AscendCL disagrees with Model.run")
        return work


def _row(title: str, baseline: Callable, contender: Callable, rounds: int, seconds: float) -> None:
    times = {baseline: [], contender: []}
    for number in range(rounds):
        for work in list(times)[:: (-1) ** number]:
            count, start = 0, time.perf_counter()
            while not count or time.perf_counter() - start < seconds:
                work()
                count += 1
            times[work].append(1000 * (time.perf_counter() - start) / count)
    before, after = map(median, times.values())
    report.row(title, f"{before:.4g}", f"{after:.4g}", f"{before / after:.2f}x")


def _loaded(name: str, scratch: Path) -> Loaded:
    case, path = Case.named(name), scratch / f"{name}.om"
    if not path.exists():
        case.build(path)
    return Loaded(path, dict(np.load(case.inputs)))


def _queue_function(scratch: Path) -> Callable:
    source, library = Path(__file__).with_name("ascendcl_queue.c"), scratch / "queue.so"
    command = [sys.executable, "-m", "ziglang", "cc", "-shared", "-O2", source, "-o", library]
    command += ["-I", CANN / "runtime" / "include", LIBRARIES / "libascendcl.so"]
    subprocess.run(command, check=True)
    return bind("queue_runs", "int u32 ptr ptr ptr", source=ctypes.CDLL(str(library)))


def _scopes(scratch: Path, queue: Callable, row: Callable) -> None:
    graphsink.compile(onnx.parser.parse_model(TINY)).save(scratch / "tiny.om")
    tiny = Loaded(scratch / "tiny.om", {"x": np.arange(16, dtype=np.float32)[None]})
    scopes = partial(bind, source=ctypes.CDLL(str(LIBRARIES / "libascendsk.so")))
    replay = bind("aclmdlRIExecuteAsync", "ptr ptr")

    def queued():
        ok(queue(TINY_RUNS, *tiny.arguments, tiny.stream) or acl.rt.synchronize_stream(tiny.stream))

    def replayed(fused: bool) -> Callable:
        ok(bind("aclmdlRICaptureBegin", "ptr int")(tiny.stream, RELAXED))
        ok(scopes("aclskScopeBegin", "text ptr")("tiny", tiny.stream))
        ok(queue(TINY_RUNS, *tiny.arguments, tiny.stream))
        ok(scopes("aclskScopeEnd", "text ptr")("tiny", tiny.stream))
        instance = ok(bind("aclmdlRICaptureEnd", "ptr &ptr")(tiny.stream))
        if fused:
            ok(scopes("aclskOptimize", "ptr ptr")(instance, 0))
        return lambda: ok(replay(instance, tiny.stream) or acl.rt.synchronize_stream(tiny.stream))

    for name, baseline in ("queued", queued), ("replayed unfused", replayed(False)):
        title = f"{TINY_RUNS} tiny runs: {name}; replayed in one scope"
        row(title, tiny.checked(baseline), tiny.checked(replayed(True)))


def _groups(name: str, scratch: Path, queue: Callable, row: Callable) -> None:
    def in_group(group: int) -> Loaded:
        ok(acl.rt.create_context(0))
        ok(acl.rt.set_group(group))
        return _loaded(name, scratch)

    def share(*lanes: Loaded) -> None:
        for lane in lanes:
            ok(acl.rt.set_context(lane.context))
            ok(queue(STREAM_RUNS // len(lanes), *lane.arguments, lane.stream))
        ok(acl.rt.synchronize_device())

    first, second = in_group(0), in_group(1)
    alone, both = (
        first.checked(partial(share, first)),
        second.checked(partial(share, first, second)),
    )
    row(f"{STREAM_RUNS} runs of {name}: one one-core group; two", alone, both)


def run(scratch: Path, *, models, rounds, seconds) -> bool:
    cores, row = sorted(os.sched_getaffinity(0))[:2], partial(_row, rounds=rounds, seconds=seconds)
    os.environ["GRAPHSINK_GROUPS"] = ";".join(map(str, cores))
    ok(acl.init() or acl.rt.set_device(0))
    queue = _queue_function(scratch)
    report.header("Work: A; B", "A ms", "B ms", "Speed of B")
    for name in models:
        m = _loaded(name, scratch)
        execute = m.checked(partial(acl.mdl.execute, *m.arguments))
        row(f"{name}: Model.run; aclmdlExecute", partial(m.model.run, m.feeds), execute)
    _scopes(scratch, queue, row)
    if len(cores) == 2:
        _groups(models[0], scratch, queue, row)
    ok(acl.finalize())
    report.notes(["aclmdlExecute is called through `acl`, so its time includes that binding's."])
    return True
