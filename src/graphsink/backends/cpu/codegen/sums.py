"""Long sums that do not drift.

A float32 sum loses more of each term the larger it grows. So a long one is summed in blocks, whose
results go into a float64 total. Blocks follow from the terms' numbers, never from a tile plan, and
a sum of one block has the same bits whether or not the build knew it to be short. Determinism
level 2 needs both.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.plans.tiles import Tile
from graphsink.ir import Dim, dims

REDUCTION_BLOCK = 256
# The first block of a product is long, so that most layers need no total at all.
FIRST_PRODUCT_BLOCK, PRODUCT_BLOCK = 2048, 512


class Accumulators:
    """The `count` partial results of a reduction, each of which takes up to `steps` terms."""

    def __init__(
        self, fn: Function, type_: str, count: int, combine: str, start: str, steps: Dim
    ) -> None:
        self.fn, self.type, self.count, self.combine = fn, type_, count, combine
        self.name, self.totals = fn.fresh("parts"), ""
        fn.line(f"{type_} {self.name}[{count}];")
        self._each(f"{self.name}[i] = {start};")
        drifts = combine == "add" and type_ in ("vf", "f32", "f64")
        if drifts and not dims.at_most(steps, REDUCTION_BLOCK):
            self.totals, self.steps = fn.fresh("totals"), fn.let("i64", "0", "steps")
            fn.line(f"{'vd' if type_ == 'vf' else 'f64'} {self.totals}[{count}];")
            self._each(f"{self.totals}[i] = 0;")

    def __getitem__(self, number: Dim) -> str:
        return f"{self.name}[{self.fn.dim(number)}]"

    def take(self, number: Dim, term: str) -> None:
        self.fn.line(f"{self[number]} = {self.type}_{self.combine}({self[number]}, {term});")

    def end_step(self) -> None:
        """Follows each step, in which every partial result has taken at most one term."""
        if self.totals:
            with self.fn.block(f"if (UNLIKELY(++{self.steps} % {REDUCTION_BLOCK} == 0))"):
                self._each(f"{self.totals}[i] += to_double({self.name}[i]), {self.name}[i] = 0;")

    def finish(self) -> None:
        """Leaves the whole of each sum in its partial result."""
        if self.totals:
            total = f"{self.totals}[i] + to_double({self.name}[i])"
            self._each(f"{self.name}[i] = {'vf_from_double' * (self.type == 'vf')}({total});")

    def _each(self, statement: str) -> None:
        self.fn.line(f"UNROLL for (int i = 0; i < {self.count}; i++) {statement}")


def is_deep(depth: Dim) -> bool:
    """Whether a product over this many terms may need more than one block."""
    return not dims.at_most(depth, FIRST_PRODUCT_BLOCK)


@dataclass(frozen=True)
class TileSums:
    """Blocks the sums over `depth` terms that the register tile `acc` holds."""

    fn: Function
    tile: Tile
    depth: Dim

    @classmethod
    def start(
        cls, fn: Function, tile: Tile, depth: Dim, memory: str = "", *, partly: bool = False
    ) -> TileSums:
        """Declares `acc`, at 0. Totals that must outlive it go to `memory`.

        If `partly`, terms at either end may be left out.
        """
        fn.line(f"vf acc[{tile.height}][{tile.width}];")
        if is_deep(depth):
            rows = f"(*totals)[{tile.width}] = (void *)({memory})"
            fn.line(f"vd {rows if memory else f'totals[{tile.height}][{tile.width}]'};")
        sums = cls(fn, tile, depth)
        sums._each("acc[r][v] = 0;")
        if partly and is_deep(depth):
            with fn.block(f"if ({fn.dim(depth)} > {FIRST_PRODUCT_BLOCK})"):
                sums._each("totals[r][v] = 0;")
        return sums

    @contextmanager
    def blocks(self, done: Dim, length: Dim) -> Iterator[tuple[Dim, Dim]]:
        """Loops over the `length` terms that follow `done` others, a block at a time.

        Gives the first term of each pass, counted from `done`, and the number of its terms.
        """
        if not is_deep(self.depth):
            yield 0, length
            return
        fn = self.fn
        first = fn.index("done", 0)
        with fn.block(f"while ({fn.dim(first)} < {fn.dim(length)})"):
            term = fn.index("term", done + first)
            with fn.block(f"if ({fn.dim(term)} == {FIRST_PRODUCT_BLOCK})"):
                self._each("totals[r][v] = to_double(acc[r][v]), acc[r][v] = 0;")
            later = f"{fn.dim(term)} > {FIRST_PRODUCT_BLOCK}"
            with fn.block(f"else if ({later} && {fn.dim(term % PRODUCT_BLOCK)} == 0)"):
                self._each("totals[r][v] += to_double(acc[r][v]), acc[r][v] = 0;")
            end = dims.maximum((term // PRODUCT_BLOCK + 1) * PRODUCT_BLOCK, FIRST_PRODUCT_BLOCK)
            count = fn.index("terms", dims.minimum(length - first, end - term))
            yield first, count
            fn.line(f"{fn.dim(first)} += {fn.dim(count)};")

    def finish(self) -> None:
        """Leaves the whole of each sum in `acc`."""
        if is_deep(self.depth):
            with self.fn.block(f"if ({self.fn.dim(self.depth)} > {FIRST_PRODUCT_BLOCK})"):
                self._each("acc[r][v] = vf_from_double(totals[r][v] + to_double(acc[r][v]));")

    def _each(self, statement: str) -> None:
        self.fn.line(f"UNROLL for (int r = 0; r < {self.tile.height}; r++)")
        self.fn.line(f"    UNROLL for (int v = 0; v < {self.tile.width}; v++) {statement}")
