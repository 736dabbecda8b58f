"""Rough costs of kernels, for the choices that are made before a back end has planned tiles."""

from graphsink.ir import dims
from graphsink.schedule.kernels import Attend, Depthwise, Kernel, Product, Sweep, Weights
from graphsink.schedule.scalars import cost

LANES = 16
PRODUCTS_PER_CYCLE = 2 * LANES
START_CYCLES = 100


def is_matrix_work(kernel: Kernel) -> bool:
    return isinstance(kernel, Product | Depthwise | Attend)


def cycles(kernel: Kernel) -> float:
    """On one thread, at typical sizes."""
    results = dims.typical(kernel.store.buffer.size)
    each = cost(kernel.store) / (1 if isinstance(kernel, Sweep) else 2 * LANES)
    if isinstance(kernel, Sweep):  # it may visit many more elements than it stores
        results = max(results, dims.typical(kernel.row.extent * kernel.position.extent))
    elif isinstance(kernel, Product):
        each += dims.typical(dims.product(v.extent for v in kernel.depth)) / PRODUCTS_PER_CYCLE
    elif isinstance(kernel, Depthwise):
        each += dims.typical(dims.product(v.extent for v in kernel.taps)) / LANES
    elif isinstance(kernel, Attend):
        each += dims.typical(kernel.key.extent) * 3 / PRODUCTS_PER_CYCLE
    return START_CYCLES + max(results * each, weight_bytes(kernel) / 32)


def weight_bytes(kernel: Kernel) -> int:
    """Of the weights that every row of the result needs."""
    if isinstance(kernel, Product) and isinstance(kernel.b, Weights):
        return kernel.b.array.size * kernel.b.dtype.itemsize
    return 0
