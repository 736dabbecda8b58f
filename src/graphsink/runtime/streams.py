"""Ordered queues of runs. A run releases the GIL, so a stream is simply a thread."""

from __future__ import annotations

import ctypes
import operator
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from graphsink.errors import OptionError, RunError
from graphsink.runtime.cores import Cores, core_numbers, move_to, worker_cores
from graphsink.runtime.library import ERROR_BYTES, MOST_GROUPS, native

Result = TypeVar("Result")


class _Entered(threading.local):
    def __init__(self) -> None:
        self.groups: list[Group] = []
        self.streams: list[Stream] = []
        self.serving: object = None  # the queue, if this thread is a stream's


_entered = _Entered()


def _confine(group: Group | None) -> None:
    bits = sum(1 << core for core in group.cores) if group else 0
    native.gs_confine(bits.to_bytes(ctypes.sizeof(Cores), "little") if group else None)


class Group:
    """A set of cores. Inside `with group:`, this thread and its runs use no others."""

    def __init__(self, cores: Iterable[int]) -> None:
        native.gs_usable_cores(usable := Cores())
        try:
            self.cores = frozenset(map(operator.index, cores))
        except TypeError:
            raise OptionError(f"a group takes a list of core numbers, not {cores!r}") from None
        if not self.cores or not self.cores <= core_numbers(usable):
            message = f"a group cannot have the cores {list(self.cores)}"
            raise OptionError(message, hint=f"choose from {sorted(core_numbers(usable))}")

    @classmethod
    def all(cls) -> list[Self]:
        """Those of `GRAPHSINK_GROUPS`; by default one, of all usable cores."""
        groups, error = (Cores * MOST_GROUPS)(), ctypes.create_string_buffer(ERROR_BYTES)
        if not (count := native.gs_groups(groups, error)):
            raise OptionError(error.value.decode(errors="replace"))
        return [cls(core_numbers(cores)) for cores in groups[:count]]

    def __repr__(self) -> str:
        return f"Group({sorted(self.cores)})"

    def __enter__(self) -> Self:
        _entered.groups.append(self)
        _confine(self)
        return self

    def __exit__(self, *_: object) -> None:
        _entered.groups.pop()
        _confine(_current_group())


class Stream:
    """Does what is queued on it in order, on the cores of `group` or else of the current group.

    Inside `with stream:` it is this thread's current stream. Leaving the block synchronises it.
    """

    def __init__(self, group: Group | None = None) -> None:
        self._failures: list[BaseException] = []
        self._group = _current_group() if group is None else _expect(group, Group)
        self._make_queue()
        self._queue.submit(time.perf_counter)  # starts its thread
        _streams.add(self)

    def _make_queue(self) -> None:
        setting = self._group, worker_cores(), self._failures
        self._queue = ThreadPoolExecutor(1, "graphsink-stream", _serve, setting)

    def call(self, function: Callable[..., Result], /, *arguments: Any) -> Future[Result]:
        """Queues a call."""
        future = self._queue.submit(_attempt, self._failures, function, arguments)
        _unfinished[future] = self._failures
        future.add_done_callback(_unfinished.pop)
        return future

    def wait(self, event: Event) -> None:
        """Holds later work back until the event's latest record is reached."""
        self._queue.submit(_expect(event, Event)._recorded().result)

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for what is queued, and raises its first exception since the last time."""
        if _entered.serving is self._failures:
            raise RunError("a stream cannot wait for itself")
        self._queue.submit(time.perf_counter).result(timeout)
        if self._failures:
            raise self._failures.pop()

    def __enter__(self) -> Self:
        _entered.streams.append(self)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        _entered.streams.pop()
        try:
            self.synchronize()
        except Exception:
            if kind is None:  # otherwise the block's own exception matters more
                raise


class Event:
    """A point on a stream. `with event:` records it on the current stream, after the block."""

    def __init__(self) -> None:
        self._reached: Future[float] | None = None

    def record(self, stream: Stream | None = None) -> Self:
        self._reached = chosen_stream(stream).call(time.perf_counter)
        return self

    def done(self) -> bool:
        return self._recorded().done()

    def synchronize(self, timeout: float | None = None) -> None:
        self._recorded().result(timeout)

    def seconds_since(self, start: Event) -> float:
        """Waits for both."""
        return self._recorded().result() - _expect(start, Event)._recorded().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.record()

    def _recorded(self) -> Future[float]:
        if self._reached is None:
            raise RunError("the event has not been recorded")
        return self._reached


# These take no Stream, so that the thread ends when its stream is dropped.
def _serve(group: Group | None, cores: frozenset[int], failures: list[BaseException]) -> None:
    _entered.serving = failures
    move_to(cores)
    if group:
        group.__enter__()


def _attempt(
    failures: list[BaseException], function: Callable[..., Result], arguments: tuple[Any, ...]
) -> Result:
    try:
        return function(*arguments)
    except BaseException as error:
        if not failures:
            failures.append(error)
        raise


def _current_group() -> Group | None:
    return _entered.groups[-1] if _entered.groups else None


_default_streams: dict[frozenset[int] | None, Stream] = {}  # by the cores of their group
_streams: weakref.WeakSet[Stream] = weakref.WeakSet()
_unfinished: dict[Future[Any], list[BaseException]] = {}  # each with its stream's failures


def _recover_in_child() -> None:
    """A forked child lacks the streams' threads. What they had yet to do must fail, not hang."""
    _default_streams.clear()
    for stream in _streams:
        stream._make_queue()
    while _unfinished:
        future, failures = _unfinished.popitem()
        future._condition = threading.Condition()  # a lost thread may hold the old one
        if not future.done():
            lost = RunError("this work was queued before the fork, so only the parent does it")
            Future.__init__(future)  # forgets the parent's callbacks
            future.set_exception(lost)
            failures[:] = failures or [lost]


os.register_at_fork(after_in_child=_recover_in_child)


def chosen_stream(stream: Stream | None) -> Stream:
    """`stream`, or else the current one."""
    if stream is not None:
        return _expect(stream, Stream)
    if _entered.streams:
        return _entered.streams[-1]
    cores = group.cores if (group := _current_group()) else None
    return _default_streams.get(cores) or _default_streams.setdefault(cores, Stream())


def _expect(argument: object, kind: type[Result]) -> Result:
    if not isinstance(argument, kind):
        raise OptionError(f"expected a graphsink {kind.__name__}, not {type(argument).__name__}")
    return argument
