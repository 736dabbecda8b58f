"""Attention. A tile is a few queries of one head, whose scores never leave the thread's scratch.

The head's keys and values are packed once for a run of tiles. If the rows have spans, a tile visits
only the keys that one of its rows sees.
"""

import itertools
from dataclasses import dataclass

from graphsink.backends.cpu.codegen.expressions import Lanes, scalar
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.codegen.sums import TileSums
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.decode_attention import few_queries
from graphsink.backends.cpu.kernels.microkernel import Panel, Span
from graphsink.backends.cpu.plans.formats import ProductFormat
from graphsink.backends.cpu.plans.tiles import ROW_POINTERS, Tile, register_tiles
from graphsink.backends.host.emitted import Tiling
from graphsink.ir import Dim, Symbol, dims
from graphsink.schedule.kernels import Attend
from graphsink.schedule.scalars import Variable

PACKED_PER_CYCLE = 4  # elements


def emit_attention(fn: Function, kernel: Attend) -> Tiling:
    rows, keys, columns = kernel.row.extent, kernel.key.extent, kernel.column.extent
    format = ProductFormat.of(kernel.q, kernel.k)
    scorings, mixings = (
        register_tiles(rows, n, fn.target, format, ROW_POINTERS)[:2] for n in (keys, columns)
    )
    plans = [
        (Tile(height, scoring.width), Tile(height, mixing.width))
        for scoring, mixing in itertools.product(scorings, mixings)
        for height in [min(scoring.height, mixing.height)]
    ]
    problem = f"attention {rows} by {keys} over {kernel.depth.extent}, giving {columns}"
    return _Emitter(fn, kernel, format, *fn.choose(problem, plans)).emit()


@dataclass
class _Emitter:
    fn: Function
    kernel: Attend
    format: ProductFormat
    scoring: Tile  # of queries by keys
    mixing: Tile  # of queries by the columns of the values

    def __post_init__(self) -> None:
        kernel, lanes = self.kernel, self.fn.lanes
        keys, columns = self.scoring.width * lanes, self.mixing.width * lanes  # of a panel
        self.key_panel = Variable(dims.ceil_div(kernel.key.extent, keys), "key_panel")
        self.value_panel = Variable(dims.ceil_div(kernel.column.extent, columns), "value_panel")
        self.multiplier = microkernel.Multiplier(self.fn, self.format)
        self.whole: Span = 0, kernel.key.extent
        self.score_row = self.key_panel.extent * keys
        self.key_floats = self.score_row * kernel.depth.extent
        self.value_floats = self.value_panel.extent * columns * kernel.key.extent

    def emit(self) -> Tiling:
        fn, kernel, height = self.fn, self.kernel, self.scoring.height
        heads = dims.product(variable.extent for variable in kernel.batch)
        per_head = dims.ceil_div(kernel.row.extent, height)
        fn.line(f"f32 *keys = scratch, *values = keys + {fn.dim(self.key_floats)};")
        fn.line(f"f32 *scores = values + {fn.dim(self.value_floats)};")
        number = fn.index("tile", fn.begin, heads * per_head)
        with fn.block(f"while ({fn.dim(number)} < end)"):
            fn.declare_all(kernel.batch, number // per_head)
            first = fn.index("first_tile", number % per_head)
            count = fn.index("tiles", dims.minimum(per_head - first, fn.end - number))
            fn.line(f"{fn.dim(number)} += {fn.dim(count)};")
            stop = fn.index("end_row", dims.minimum((first + count) * height, kernel.row.extent))
            self._pack(self.whole if kernel.span_is_hint else self._span(first * height, stop))
            rows = microkernel.each_height(
                fn, self.scoring, kernel.row.extent, first * height, stop
            )
            for top, tall in rows:
                span = self._span(top, top + tall)
                self._score(top, tall, span)
                self._softmax(tall, span)
                self._mix(top, tall, span)
        if kernel.after_chunks:
            heads *= 1 - few_queries(kernel.row.extent)
        pairs = heads * kernel.row.extent * kernel.key.extent
        flops = 2 * pairs * (kernel.depth.extent + kernel.column.extent)
        packed = self.key_floats + self.value_floats
        scratch = (packed + height * self.score_row) * self.format.operand.itemsize
        work = flops // (2 * fn.lanes) + heads * packed // PACKED_PER_CYCLE
        return Tiling("AiCore", heads * per_head, work, per_head, scratch, flops)

    def _panel_at(self, base: str, first: Dim, depth: Variable) -> str:
        return f"{base} + {self.fn.dim(first * self.fn.lanes * depth.extent)}"

    def _span(self, top: Dim, stop: Dim) -> Span:
        """From the first key that one of these rows sees to the last."""
        fn, kernel = self.fn, self.kernel
        if not kernel.first or not kernel.end:
            return self.whole
        span = fn.index("first_key", kernel.key.extent), fn.index("end_key", 0)
        first, end = map(fn.dim, span)
        with fn.loop(kernel.row, top, stop, pragma="ROLLED"):
            fn.line(f"{first} = dim_min({first}, {scalar(fn, kernel.first)});")
            fn.line(f"{end} = dim_max({end}, {scalar(fn, kernel.end)});")
        if kernel.span_is_hint:  # a weight of 0 does not hide NaN or infinity
            fn.line(f"if (!finite) {first} = 0, {end} = {fn.dim(kernel.key.extent)};")
        return span

    def _covering(self, span: Span, keys: int) -> Span:
        """The runs of that many keys that cover a span."""
        return span[0] // keys, dims.ceil_div(span[1], keys)

    def _pack(self, span: Span) -> None:
        fn, kernel, number = self.fn, self.kernel, self.key_panel
        with fn.loop(number, *self._covering(span, self.scoring.width * fn.lanes), pragma="ROLLED"):
            for panel in microkernel.each_panel(fn, number, kernel.key.extent, self.scoring.width):
                place, depth = self._panel_at("keys", panel.first, kernel.depth), kernel.depth
                microkernel.pack(
                    fn, kernel.k, (depth,), (0, depth.extent), kernel.key, panel, place
                )
        with fn.loop(number := self.value_panel, pragma="ROLLED"):
            for panel in microkernel.each_panel(
                fn, number, kernel.column.extent, self.mixing.width
            ):
                place = self._values_at(panel, span)
                microkernel.pack(fn, kernel.v, (kernel.key,), span, kernel.column, panel, place)
        if kernel.span_is_hint:
            keys = self._packed_vectors(kernel.key.extent, self.scoring) * kernel.depth.extent
            values = self._packed_vectors(kernel.column.extent, self.mixing) * kernel.key.extent
            tests = f"all_finite(keys, {fn.dim(keys)}) && all_finite(values, {fn.dim(values)})"
            fn.line(f"_Bool finite = {tests};")

    def _packed_vectors(self, columns: Dim, tile: Tile) -> Dim:
        """If the columns are open, the last panel is as wide as the others."""
        step = 1 if isinstance(columns, int) else tile.width
        return dims.ceil_div(columns, step * self.fn.lanes) * step

    def _values_at(self, panel: Panel, span: Span) -> str:
        offset = (panel.first * self.kernel.key.extent + span[0] * panel.width) * self.fn.lanes
        return f"values + {self.fn.dim(offset)}"

    def _limit(self, top: Symbol, height: int, span: Span) -> None:
        """Masks each row's scores beyond its own span, and finds its peak."""
        fn, kernel = self.fn, self.kernel
        assert kernel.first and kernel.end
        with fn.loop(r := Variable(height, "tile_row"), pragma="ROLLED"):
            fn.declare(kernel.row, top + r)
            own = f"{scalar(fn, kernel.first)}, {scalar(fn, kernel.end)}"
            vectors = ", ".join(map(fn.dim, self._covering(span, fn.lanes)))
            row = f"scores + {fn.dim(r * self.score_row)}"
            fn.line(f"peaks[{fn.dim(r)}] = limit_row({row}, {vectors}, {own});")

    def _score(self, top: Symbol, height: int, span: Span) -> None:
        fn, kernel, number = self.fn, self.kernel, self.key_panel
        lanes = Lanes.along(fn, kernel.key)
        score, limited = lanes.of(kernel.score), kernel.first and not kernel.span_is_hint
        fn.line(f"vf peaks[{height}];")
        fn.line(f"UNROLL for (int r = 0; r < {height}; r++) peaks[r] = -INFINITY;")
        with fn.loop(number, *self._covering(span, self.scoring.width * fn.lanes), pragma="ROLLED"):
            for panel in microkernel.each_panel(fn, number, kernel.key.extent, self.scoring.width):
                tile = Tile(height, panel.width)
                sums = TileSums.start(fn, tile, kernel.depth.extent)
                fn.line(f"const f32 *b = {self._panel_at('keys', panel.first, kernel.depth)};")
                with sums.blocks(0, sums.depth) as (first, count):
                    step = microkernel.point_at_rows(
                        fn, tile, kernel.q, kernel.row, top, kernel.depth, first
                    )
                    self.multiplier.rows(tile, count, step)
                sums.finish()
                for r, result in microkernel.each_result(
                    fn, tile, panel, lanes, kernel.row, top, score
                ):
                    place = f"scores + {fn.dim(r * self.score_row + lanes.block * fn.lanes)}"
                    if limited:
                        fn.line(f"vf_store({place}, {result.vector(score)});")
                        continue
                    value = f"vf_where(vi_first({result.count}), {result.vector(score)}, -INFINITY)"
                    value, peak = fn.let("vf", value, "score"), f"peaks[{fn.dim(r)}]"
                    fn.line(f"vf_store({place}, {value});")
                    fn.line(f"{peak} = vf_at_least({peak}, {value});")
        if limited:
            self._limit(top, height, span)

    def _softmax(self, height: int, span: Span) -> None:
        """Leaves exp(score - peak) in `scores`, and 1 / each row's sum in `shares`."""
        fn, blocks = self.fn, ", ".join(map(self.fn.dim, self._covering(span, self.fn.lanes)))
        fn.line(f"f32 shares[{height}];")
        arguments = f"{height}, {fn.dim(self.score_row)}, {blocks}, {int(self.kernel.zero_nan)}"
        fn.line(f"softmax_rows(scores, peaks, shares, {arguments});")

    def _mix(self, top: Symbol, height: int, span: Span) -> None:
        fn, kernel, number = self.fn, self.kernel, self.value_panel
        lanes = Lanes.along(fn, kernel.column)
        store = lanes.of(kernel.store)
        with fn.loop(number, pragma="ROLLED"):
            for panel in microkernel.each_panel(
                fn, number, kernel.column.extent, self.mixing.width
            ):
                tile = Tile(height, panel.width)
                sums = TileSums.start(fn, tile, kernel.key.extent, partly=span != self.whole)
                fn.line(f"const f32 *b = {self._values_at(panel, span)};")
                self.multiplier.scratch_rows(sums, "scores", 0, self.score_row, span)
                with microkernel.each_accumulator(fn, tile) as (r, v):
                    fn.line(f"acc[{fn.dim(r)}][{fn.dim(v)}] *= shares[{fn.dim(r)}];")
                for _, result in microkernel.each_result(
                    fn, tile, panel, lanes, kernel.row, top, store
                ):
                    result.store(store)
