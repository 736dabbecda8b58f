"""Rough costs of kernels, for the choices that are made before a back end has planned tiles."""

from graphsink.ir import dims
from graphsink.schedule.kernels import (
    CHUNK_KEYS,
    Attend,
    AttendChunks,
    Depthwise,
    Kernel,
    Product,
    Sweep,
    Weights,
)
from graphsink.schedule.machine import Machine
from graphsink.schedule.scalars import cost


def is_matrix_work(kernel: Kernel) -> bool:
    return isinstance(kernel, Product | Depthwise | Attend | AttendChunks)


def cycles(kernel: Kernel, machine: Machine) -> float:
    """On one thread, at typical sizes."""
    results = dims.typical(kernel.store.buffer.size)
    each = cost(kernel.store) / (1 if isinstance(kernel, Sweep) else machine.operations_per_cycle)
    if isinstance(kernel, Sweep):  # it may visit many more elements than it stores
        results = max(results, dims.typical(kernel.row.extent * kernel.position.extent))
    elif isinstance(kernel, Product):
        depth = dims.product(v.extent for v in kernel.depth)
        each += dims.typical(depth) / machine.products_per_cycle
    elif isinstance(kernel, Depthwise):
        each += dims.typical(dims.product(v.extent for v in kernel.taps)) / machine.lanes
    elif isinstance(kernel, Attend):
        each += dims.typical(kernel.key.extent) * 3 / machine.products_per_cycle
    elif isinstance(kernel, AttendChunks):
        each += CHUNK_KEYS * 3 / machine.products_per_cycle
    fetching = weight_bytes(kernel) / machine.near_bytes_per_cycle
    return machine.launch_cycles + max(results * each, fetching)


def weight_bytes(kernel: Kernel) -> int:
    """Of the weights that every row of the result needs."""
    if isinstance(kernel, Product) and isinstance(kernel.b, Weights):
        return kernel.b.bytes
    return 0
