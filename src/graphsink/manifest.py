"""The manifest of an `.om` file, which `Model.summary` shows."""

from collections.abc import Mapping
from typing import Any

from graphsink.cpu import Sources
from graphsink.cpu.targets import Target
from graphsink.ir import Dim, Symbol, Type, dims
from graphsink.schedule.program import Program


def describe(program: Program, sources: Sources, target: Target) -> dict[str, Any]:
    module = program.module
    open_dims = [
        d for value in module.inputs.values() for d in value.shape if isinstance(d, Symbol)
    ]
    kernels = [
        {
            "name": name,
            "nodes": list(launch.origins),
            "engine": emitted.tiling.engine,
            "dtype": launch.kernel.store.dtype.name,
            "stream": 0,
            "super_kernel": None,
            "flops": _fixed(emitted.tiling.flops),
            "bytes": _fixed(sum(buffer.bytes for buffer in emitted.buffers)),
        }
        for launch, (name, emitted) in sources.launches.items()
    ]
    return {
        "target": target.instruction_set,
        "inputs": _ports(module.inputs),
        "outputs": _ports(module.outputs),
        "dims": {
            s.name: [s.low, s.high if s.high != dims.LARGEST_DIM else None] for s in open_dims
        },
        "gears": [
            {symbol.name: value for symbol, value in zip(module.gears, row, strict=True)}
            for row in zip(*module.gears.values(), strict=True)
        ],
        "kernels": kernels,
        "streams": 1,
        "barriers": len(kernels),
        "arena_bytes": program.arena_bytes,
        "live_bytes": program.live_bytes,
        "weight_bytes": sources.weights.bytes,
        "containers": module.containers,
    }


def _fixed(dim: Dim) -> int | None:
    return dim if isinstance(dim, int) else None


def _ports(types: Mapping[str, Type]) -> list[dict[str, Any]]:
    """An open dim shows as its name or formula."""
    return [
        {
            "name": name,
            "dtype": value.dtype.name,
            "shape": [dim if isinstance(dim, int) else str(dim) for dim in value.shape],
        }
        for name, value in types.items()
    ]
