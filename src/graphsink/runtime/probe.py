"""Measurements of runs: the time of each kernel, and which thread ran what, and what it wrote."""

import ctypes
from collections.abc import Callable, Sequence

import numpy as np

from graphsink.runtime.tensors import Array

SPAN = np.dtype([("kernel", "i8"), ("thread", "i8"), ("start", "f8"), ("end", "f8")])
_FINISHED = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.POINTER(ctypes.c_void_p))

Watcher = Callable[[int, Sequence[int]], None]  # takes a kernel's number and its buffers' addresses


class Probe:
    """A `gs_probe`. A SuperKernel counts as its first kernel."""

    def __init__(self, kernels: int, most_spans: int = 0, finished: Watcher | None = None) -> None:
        self.seconds = np.zeros(kernels)  # summed over the runs
        self._spans = np.zeros(most_spans, SPAN)
        spans = self._spans.ctypes.data if most_spans else 0
        self._finished = _FINISHED(finished) if finished else _FINISHED()
        callback = ctypes.cast(self._finished, ctypes.c_void_p).value or 0
        fields = self.seconds.ctypes.data, spans, most_spans, 0, callback
        self._struct = (ctypes.c_uint64 * len(fields))(*fields)
        self.address = ctypes.addressof(self._struct)

    @property
    def spans(self) -> Array:
        return self._spans[: self._struct[3]]

    @property
    def overflowed(self) -> bool:
        return bool(self._struct[3] > len(self._spans))
