"""The manifest of an `.om` file, which `Model.summary` shows."""

from collections.abc import Mapping, Sequence
from typing import Any

from graphsink.cpu import Sources
from graphsink.cpu.targets import Target
from graphsink.ir import Dim, Symbol, Type, dims
from graphsink.schedule.program import Launch, Program
from graphsink.schedule.scalars import Buffer, Load, Lookup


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
            "bytes": _fixed(_traffic(launch, emitted.buffers)),
            "weight_bytes": _fixed(
                _traffic(launch, [b for b in emitted.buffers if b.array is not None])
            ),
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


def _traffic(launch: Launch, buffers: Sequence[Buffer]) -> Dim:
    """The bytes of `buffers` that a kernel touches. Of tables it reads about what it writes."""
    store = launch.kernel.store
    lookups = (part.body for part in store.walk() if isinstance(part, Lookup))
    tables = {
        part.buffer.home for body in lookups for part in body.walk() if isinstance(part, Load)
    }
    whole = sum(buffer.bytes for buffer in buffers if buffer not in tables)
    looked_up = sum(buffer.bytes for buffer in buffers if buffer in tables)
    return whole + dims.minimum(looked_up, store.buffer.bytes)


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
