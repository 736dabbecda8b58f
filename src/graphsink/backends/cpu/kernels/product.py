"""Matrix products and convolutions.

A tile is one register tile of the result. Tiles are numbered by batch, block of rows, panel of
columns, then rows, so a run of them reuses one panel from cache while the next is prefetched.
"""

from dataclasses import dataclass, replace

from graphsink.backends.cpu.codegen.expressions import Lanes
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.codegen.sums import TileSums, is_deep
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.microkernel import Multiplier, Panel
from graphsink.backends.cpu.kernels.winograd import WinogradEmitter
from graphsink.backends.cpu.plans.formats import ProductFormat
from graphsink.backends.cpu.plans.tiles import (
    ROW_POINTERS,
    TALLEST,
    ProductPlan,
    Tile,
    WinogradPlan,
    product_plans,
    winograd_plans,
)
from graphsink.backends.host.emitted import Tiling
from graphsink.backends.host.weights import Packed, Packing
from graphsink.backends.host.writer import c_type
from graphsink.ir import Dim, Symbol, dims
from graphsink.schedule.kernels import Product, Stencil, Weights
from graphsink.schedule.scalars import Guard, Load, Variable, as_one_loop, coalesce

# Converting float16 can take an FMA port. A panel with this many passes is converted just once.
WIDENED_FROM = 24


def emit_product(fn: Function, kernel: Product) -> Tiling:
    merged, format = _merge_depth(kernel), ProductFormat.of(kernel.a, kernel.b)
    rows, columns = kernel.row.extent, kernel.column.extent
    depth = tuple(variable.extent for variable in merged.depth)
    spacing = dims.slope(kernel.a.offset, kernel.row) if isinstance(kernel.a, Load) else None
    tallest = TALLEST if isinstance(spacing, int) else ROW_POINTERS
    packs = not isinstance(kernel.b, Weights)
    direct = product_plans(rows, columns, depth, fn.target, format, tallest, packs)
    plans: list[ProductPlan | WinogradPlan] = [*direct]
    problem = f"product {rows} by {columns} over {list(depth)}, at most {tallest} rows"
    if isinstance(kernel, Stencil):
        sizes = dims.fixed(kernel.channel.extent), dims.fixed(columns)
        others, better = winograd_plans(kernel.places, *sizes, fn.target, format)
        plans = [*others[:5], *plans[:3]] if better else [*plans, *others[:2]]
        if fn.invariant:  # the algorithm decides the rounding, so one image alone must decide it
            alone, better = winograd_plans((1, *kernel.places[1:]), *sizes, fn.target, format)
            alike = [plan for plan in others if plan.patch == alone[0].patch]
            plans = [*alike] if better else [*direct]
        problem += f", 3x3 at {list(kernel.places)}"
    if isinstance(plan := fn.choose(problem, plans), WinogradPlan):
        assert isinstance(kernel, Stencil)
        return WinogradEmitter(fn, kernel, format, plan).emit()
    fn.name("depth", *merged.depth)
    return _Emitter(fn, merged, format, plan).emit()


def _merge_depth(kernel: Product) -> Product:
    """Leaves the longest possible inner loop, and over a guarded operand just one loop of taps."""
    if not isinstance(kernel.b, Weights):
        return kernel
    depth, a = coalesce(kernel.depth, kernel.a)
    if isinstance(a, Guard) and len(depth) > 2:
        tap, a = as_one_loop(depth[:-1], a)
        depth = (tap, depth[-1])
    return replace(kernel, depth=depth, a=a)


@dataclass
class _Emitter:
    fn: Function
    kernel: Product
    format: ProductFormat
    plan: ProductPlan

    def __post_init__(self) -> None:
        kernel, format, tile = self.kernel, self.format, self.plan.tile
        self.panel_columns = tile.width * self.fn.lanes
        self.row_tiles = dims.ceil_div(kernel.row.extent, tile.height)
        self.panels = dims.ceil_div(kernel.column.extent, self.panel_columns)
        self.depth = dims.product(variable.extent for variable in kernel.depth)
        self.inner_depth = dims.product(variable.extent for variable in kernel.depth[1:])
        # Between pieces of the depth, scratch holds the accumulators and any float64 totals.
        # After those comes a panel that is packed at run time.
        self.results = self.plan.block * tile.height * self.panel_columns
        self.sums = self.results * (3 if is_deep(self.depth) else 1) if self.plan.depth else 0
        self.packed, self.strip, self.widens = None, 0, False
        if isinstance(kernel.b, Weights):
            depth = dims.fixed(self.depth)
            self.strip = depth * self.fn.lanes * self.plan.strips
            columns = self.fn.lanes if self.strip else self.panel_columns
            self.packed = Packed(
                kernel.b, Packing(columns, self.fn.lanes, format.depth_group), depth
            )
            passes = min(self.plan.block, dims.typical(self.row_tiles))
            self.widens = (
                format.right != format.operand and passes >= WIDENED_FROM and not self.strip
            )

    def emit(self) -> Tiling:
        fn, kernel, format, height = self.fn, self.kernel, self.format, self.plan.tile.height
        batches = dims.product(variable.extent for variable in kernel.batch)
        per_batch, per_block = self.row_tiles * self.panels, self.plan.block * self.panels
        if isinstance(kernel.a, Guard):
            fn.line(f"static const {c_type(format.left)} zeros[{fn.dim(kernel.depth[-1].extent)}];")
        number = fn.index("tile", fn.begin, batches * per_batch)
        with fn.block(f"while ({fn.dim(number)} < end)"):
            batch, local = dims.divide(number, per_batch)
            fn.declare_all(kernel.batch, batch)
            block, place = map(fn.index, ("row_block", "place"), dims.divide(local, per_block))
            left = self.row_tiles - block * self.plan.block
            tall = fn.index("block_tiles", dims.minimum(left, self.plan.block))
            panel = fn.index("panel", place // tall, self.panels)
            first = fn.index("first_tile", place % tall)
            count = fn.index("tiles", dims.minimum(tall - first, fn.end - number))
            fn.line(f"{fn.dim(number)} += {fn.dim(count)};")
            start = fn.index("first_row", (block * self.plan.block + first) * height)
            stop = fn.index("end_row", dims.minimum(start + count * height, kernel.row.extent))
            for shape in microkernel.each_panel(
                fn, panel, kernel.column.extent, self.plan.tile.width
            ):
                self._panel(shape, start, stop, first, tall)
        steps = (self.plan.depth or kernel.depth[0].extent) * self.inner_depth
        copied = 0 if self.packed and not self.widens else steps * self.panel_columns
        scratch = self.sums * format.accumulator.itemsize + copied * format.operand.itemsize
        tiles = batches * per_batch
        work = tiles * (self.depth + 16) * max(4, height * self.plan.tile.width // 2)
        flops = 2 * batches * kernel.row.extent * kernel.column.extent * self.depth
        grain = dims.minimum(self.row_tiles, self.plan.block)
        return Tiling("AiCore", tiles, work, grain, scratch, flops)

    def _panel(
        self, panel: Panel, start: Symbol, stop: Symbol, first: Symbol, tall: Symbol
    ) -> None:
        fn, kernel, outermost = self.fn, self.kernel, self.kernel.depth[0].extent
        steps = self.plan.depth or outermost
        pieces = dims.maximum(1, dims.ceil_div(outermost, steps)) if self.plan.depth else 1
        with fn.loop(piece := Variable(pieces, "depth_piece"), pragma="ROLLED"):
            low = piece * steps if self.plan.depth else 0
            length = steps if outermost % steps == 0 else dims.minimum(outermost - low, steps)
            length = length if self.plan.depth else outermost
            self._point_at_panel(panel, low, length)
            prefetches = self._aim_prefetch(panel, length, first, tall)
            multiplier = Multiplier(fn, self.format, prefetches, self.strip)
            for top, height in microkernel.each_height(
                fn, self.plan.tile, kernel.row.extent, start, stop
            ):
                tile = Tile(height, panel.width)
                totals = (
                    f"scratch + {fn.dim(self.results + (top - start) * self.panel_columns * 2)}"
                )
                sums = TileSums.start(fn, tile, self.depth, totals if self.plan.depth else "")
                if self.plan.depth:
                    with fn.block(f"if ({fn.dim(piece)})"):
                        self._with_sums(tile, top - start, "{acc} = vf_load({sum});")
                self._multiply(multiplier, sums, top, low, length)
                if self.plan.depth:
                    with fn.block(f"if ({fn.dim(piece + 1)} < {fn.dim(pieces)})"):
                        self._with_sums(tile, top - start, "vf_store({sum}, {acc});")
                        fn.line("continue;")
                sums.finish()
                lanes = Lanes.along(fn, kernel.column)
                store = lanes.of(kernel.store)
                for _, result in microkernel.each_result(
                    fn, tile, panel, lanes, kernel.row, top, store
                ):
                    result.store(store)

    def _point_at_panel(self, panel: Panel, low: Dim, length: Dim) -> None:
        fn, kernel = self.fn, self.kernel
        if isinstance(kernel.b, Weights):
            assert self.packed
            offset = kernel.b.group * (self.packed.size // len(kernel.b.array))
            width = 1 if self.strip else panel.width
            offset += (panel.first * self.depth + low * self.inner_depth * width) * fn.lanes
            fn.line(f"__auto_type stored = {fn.address(self.packed, offset)};")
            fn.line(f"__auto_type panel = {f'scratch + {self.sums}' if self.widens else 'stored'};")
            if self.widens:
                with fn.loop(i := Variable(length * self.inner_depth * panel.width, "vector")):
                    at = fn.dim(i * fn.lanes)
                    fn.line(f"vf_store(panel + {at}, vf_load(stored + {at}));")
        else:
            fn.line(f"{c_type(self.format.operand)} *panel = scratch + {self.sums};")
            span = low, low + length
            microkernel.pack(fn, kernel.b, kernel.depth, span, kernel.column, panel, "panel")

    def _aim_prefetch(self, panel: Panel, length: Dim, first: Symbol, tall: Symbol) -> int:
        """Spreads the fetching of the next block, which follows this one, over the row tiles."""
        if not (self.packed and self.plan.prefetch):
            return 0
        step_bytes = panel.width * self.fn.lanes * self.format.right.itemsize
        size = length * self.inner_depth * step_bytes
        usual = min(self.plan.block, max(1, dims.typical(self.row_tiles)))
        distance = size + size * first // tall
        return microkernel.aim_prefetch(self.fn, "stored", distance, step_bytes, tall, usual)

    def _multiply(
        self, multiplier: Multiplier, sums: TileSums, top: Symbol, low: Dim, length: Dim
    ) -> None:
        fn, kernel, tile = self.fn, self.kernel, sums.tile
        *outer, k = kernel.depth

        def along_rows(start: Dim, steps: Dim) -> None:
            done = dims.flatten((*outer, start), [variable.extent for variable in kernel.depth])
            with sums.blocks(done, steps) as (first, count):
                at = start + first
                step = microkernel.point_at_rows(fn, tile, kernel.a, kernel.row, top, k, at)
                multiplier.rows(tile, count, step)

        fn.line("__auto_type b = panel;")
        if not outer:
            along_rows(low, length)
            return
        with fn.loop(outer[0], low, low + length, pragma="ROLLED"), fn.loops(tuple(outer[1:])):
            along_rows(0, k.extent)

    def _with_sums(self, tile: Tile, row: Dim, statement: str) -> None:
        fn = self.fn
        with microkernel.each_accumulator(fn, tile) as (r, v):
            place = f"scratch + {fn.dim((row + r) * self.panel_columns + v * fn.lanes)}"
            fn.line(statement.format(acc=f"acc[{fn.dim(r)}][{fn.dim(v)}]", sum=place))
