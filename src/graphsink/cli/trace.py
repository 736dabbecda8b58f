"""A run as a Chrome trace, which Perfetto and chrome://tracing open."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from graphsink.runtime.model import Model, loaded
from graphsink.runtime.om import replacing
from graphsink.runtime.probe import Probe
from graphsink.runtime.tensors import Array

THREADS, STREAMS = 1, 2  # the trace's two processes
MOST_SPANS = 1 << 22

Event = dict[str, Any]


def traced(model: Model, feeds: Mapping[str, Array], most_spans: int) -> tuple[Array, bool]:
    """One run's spans in order, in seconds from the first, and whether there were more."""
    probe = Probe(len(model.summary()["kernels"]), most_spans)
    loaded(model).run_afresh(feeds, probe)
    spans = np.sort(probe.spans, order="start")
    origin = spans["start"].min(initial=np.inf)
    for end in ("start", "end"):
        spans[end] -= origin
    return spans, probe.overflowed


def stream_lanes(spans: Array, kernels: Sequence[Mapping[str, Any]]) -> dict[int, list[list[Any]]]:
    """Each stream's tasks, with their first tile's start and their last tile's end."""
    lanes: dict[int, list[list[Any]]] = {kernel["stream"]: [] for kernel in kernels}
    for number, _, start, end in spans.tolist():
        tasks = lanes[kernels[number]["stream"]]
        if tasks and tasks[-1][0] == number:
            tasks[-1][2] = max(tasks[-1][2], end)
        else:
            tasks.append([number, start, end])
    return lanes


def write_trace(path: str, model: Model, feeds: Mapping[str, Array]) -> None:
    kernels = model.summary()["kernels"]
    spans, truncated = traced(model, feeds, MOST_SPANS)
    for end in ("start", "end"):
        spans[end] = np.round(spans[end] * 1e6, 3)
    events = [*_by_thread(spans, kernels, model.threads), *_by_stream(spans, kernels)]
    with replacing(path) as file:
        trace = {"traceEvents": events, "otherData": {"truncated": truncated}}
        file.write(json.dumps(trace).encode())


def _names(process: int, title: str, lane: str, count: int) -> Iterator[Event]:
    yield {"ph": "M", "name": "process_name", "pid": process, "args": {"name": title}}
    for number in range(count):
        name = {"name": f"{lane} {number}"}
        yield {"ph": "M", "name": "thread_name", "pid": process, "tid": number, "args": name}


def _slice(name: str, kind: str, lane: tuple[int, int], start: float, end: float) -> Event:
    place = {"pid": lane[0], "tid": lane[1], "ts": start, "dur": round(end - start, 3)}
    return {"ph": "X", "name": name, "cat": kind, **place}


def _kernel(kernel: Mapping[str, Any], lane: tuple[int, int], start: float, end: float) -> Event:
    event = _slice(kernel["super_kernel"] or kernel["name"], "kernel", lane, start, end)
    return event | {"args": {"nodes": kernel["nodes"], "stream": kernel["stream"]}}


def _by_thread(spans: Array, kernels: Sequence[Mapping[str, Any]], count: int) -> Iterator[Event]:
    yield from _names(THREADS, "threads", "thread", count)
    latest: dict[int, tuple[int, float]] = {}
    for number, thread, start, end in spans.tolist():
        before, idle_from = latest.get(thread, (number, start))
        if before != number:
            yield _slice("wait", "wait", (THREADS, thread), idle_from, start)
        yield _kernel(kernels[number], (THREADS, thread), start, end)
        latest[thread] = number, end


def _by_stream(spans: Array, kernels: Sequence[Mapping[str, Any]]) -> Iterator[Event]:
    lanes = stream_lanes(spans, kernels)
    yield from _names(STREAMS, "streams", "stream", len(lanes))
    for stream, tasks in lanes.items():
        idle_from = None
        for number, start, end in tasks:
            if kernels[number]["waits"] and idle_from is not None:
                yield _slice("wait for event", "wait", (STREAMS, stream), idle_from, start)
            yield _kernel(kernels[number], (STREAMS, stream), start, end)
            idle_from = end
