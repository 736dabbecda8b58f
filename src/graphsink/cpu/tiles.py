"""Chooses register tiles and cache blocks for products, from the target's description alone."""

from __future__ import annotations

from dataclasses import dataclass

from graphsink.cpu.targets import Target
from graphsink.ir import Dim, dims

FMA_PORTS, FMA_LATENCY, LOAD_PORTS = 2, 4, 2
L2_BYTES_PER_CYCLE = 24  # what a stream from L2 sustains beside the other loads
ROW_POINTERS = 8  # more would spill from the integer registers


@dataclass(frozen=True)
class Tile:
    """The accumulators: `height` rows of `width` vectors."""

    height: int
    width: int

    def heights(self, rows: Dim) -> list[int]:
        """The tile heights that, tallest first, cover any run of tiles exactly."""
        if isinstance(rows, int):
            return [h for h in (self.height * (rows >= self.height), rows % self.height) if h]
        return sorted({self.height, min(2, self.height), 1}, reverse=True)


def _cycles(height: int, width: int, target: Target) -> float:
    """For one step along the depth."""
    if not height or not width:
        return 0
    loads = (height + width) / LOAD_PORTS
    stream = width * target.lanes * 4 / L2_BYTES_PER_CYCLE
    return max(height * width / FMA_PORTS, FMA_LATENCY, loads, stream) + loads / 8


def choose_tile(rows: Dim, columns: Dim, target: Target, *, tallest: int = 14) -> Tile:
    m = rows if isinstance(rows, int) else min(dims.bounds(rows)[1], 840)
    n = -(-(columns if isinstance(columns, int) else 768) // target.lanes)

    def total(tile: Tile) -> float:
        heights = (tile.height, m // tile.height), (m % tile.height, 1)
        widths = (tile.width, n // tile.width), (n % tile.width, 1)
        return sum(_cycles(h, w, target) * i * j for h, i in heights for w, j in widths)

    fitting = (
        Tile(height, width)
        for width in range(min(n, 8), 0, -1)
        for height in range(min(m, tallest), 0, -1)
        if (height + 1) * width < target.registers
    )
    return min(fitting, key=total, default=Tile(1, 1))


@dataclass(frozen=True)
class Blocks:
    rows: int  # tiles of rows that go through all columns before the next ones do
    depth: int | None  # steps of the outermost depth loop done at once; None for all
    streams: bool  # whether the right operand comes from beyond L2, and is worth prefetching


def choose_blocks(
    tile: Tile, rows: Dim, columns: Dim, depth: tuple[Dim, ...], target: Target
) -> Blocks:
    total, outermost = max(1, dims.typical(dims.product(depth))), max(1, dims.typical(depth[0]))
    step_bytes = total // outermost * tile.width * target.lanes * 4
    # A block of the right operand and the one being prefetched share L2 with the left operand.
    most = max(1, target.l2_bytes // 4 // step_bytes)
    if isinstance(depth[0], int):
        pieces = -(-outermost // most)
        steps = -(-outermost // pieces) if pieces > 1 else None
    else:
        steps = most if dims.bounds(depth[0])[1] > most else None
    streams = total * dims.typical(columns) * 4 > target.l2_bytes // 2
    wanted = 256 if streams else max(24, target.l1_bytes // 2 // (total * 4))
    per_block = max(1, wanted // tile.height)
    if isinstance(rows, int):  # equal blocks, so that the last one is no sliver
        tiles = max(1, -(-rows // tile.height))
        per_block = -(-tiles // -(-tiles // per_block))
    return Blocks(per_block, steps, streams)
