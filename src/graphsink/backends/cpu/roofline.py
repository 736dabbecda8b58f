"""Measures this machine's limits, against which a kernel's time can be judged."""

import ctypes
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.backends.cpu.plans.targets import TARGETS
from graphsink.backends.cpu.toolchain.clang import build_library
from graphsink.ir.dtypes import FLOAT32
from graphsink.runtime.cores import thread_pool
from graphsink.runtime.temporaries import scratch_folder

MOST_READ_BYTES = 1 << 28
TRIES = 15


@dataclass(frozen=True)
class Roofline:
    """Rates per second, over all threads."""

    flops: float
    weight_bytes: float  # reading as much memory as the model's weights take
    cache_bytes: float  # reading from L2

    def seconds(self, kernel: Mapping[str, Any]) -> float | None:
        """The least time that a kernel of the manifest can take; None if its sizes are open."""
        amounts = kernel["fma_flops"], kernel["weight_bytes"], kernel["bytes"]
        rates = self.flops, self.weight_bytes, self.cache_bytes
        return None if None in amounts else float(max(np.divide(amounts, rates)))


def measure(instruction_set: str, threads: int, weight_bytes: int) -> Roofline:
    target = TARGETS[instruction_set]
    code, _ = build_library({"probes": '#include "probes.h"'}, "", target)
    with scratch_folder() as folder:
        (path := folder / "probes.so").write_bytes(code)
        probes = ctypes.CDLL(str(path))
    probes.multiply_and_add.restype = probes.read_memory.restype = ctypes.c_int64

    def best_rate(probe: Callable[..., int], size: int, *counts: int) -> float:
        arrays = [np.full((size + 64) // FLOAT32.itemsize, 1e-3, FLOAT32) for _ in range(threads)]
        starts = [ctypes.c_void_p(-(-array.ctypes.data // 64) * 64) for array in arrays]

        def one_thread(data: ctypes.c_void_p) -> float:
            rates = []
            for _ in range(TRIES):
                start = time.perf_counter()
                done = probe(data, *map(ctypes.c_int64, counts))
                rates.append(done / (time.perf_counter() - start))
            return float(np.percentile(rates, 80))  # in the very best, the others may have idled

        with thread_pool(threads) as pool:
            return sum(pool.map(one_thread, starts))

    def reading(size: int) -> float:
        return best_rate(probes.read_memory, size, size, max(1, MOST_READ_BYTES // size))

    in_cache = target.l2_bytes // 4
    return Roofline(
        best_rate(probes.multiply_and_add, 4096, 3_000_000),
        reading(max(in_cache, min(weight_bytes, MOST_READ_BYTES) // threads)),
        reading(in_cache),
    )
