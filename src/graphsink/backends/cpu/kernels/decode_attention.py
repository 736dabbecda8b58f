"""Attention with few queries. A tile is one chunk of one head's keys and values, read in place for
all the query heads that share them.

It leaves a *part* for each query: the weighted sum of the chunk's values, then the peak of its
scores and the sum of its weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from graphsink.backends.cpu.codegen.expressions import Lanes, scalar
from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.kernels import microkernel
from graphsink.backends.cpu.kernels.microkernel import CACHE_LINE
from graphsink.backends.cpu.plans.tiles import Tile, decode_tiles
from graphsink.backends.host.emitted import Tiling
from graphsink.ir import Dim, Symbol, dims
from graphsink.schedule.kernels import CHUNK_KEYS, FEW_QUERIES, AttendChunks, JoinChunks
from graphsink.schedule.scalars import Load, Scalar, Variable

BYTES_PER_CYCLE = 8  # from beyond L2


def few_queries(rows: Dim) -> Dim:
    """1 if the kernels of this file serve, else 0."""
    return dims.minimum(dims.maximum(FEW_QUERIES + 1 - rows, 0), 1)


def emit_chunks(fn: Function, kernel: AttendChunks) -> Tiling:
    scoring, mixing = decode_tiles(dims.fixed(kernel.member.extent), fn.target)
    return _Emitter(fn, kernel, scoring, mixing).emit()


def _statistics_at(fn: Function, column: Variable) -> Dim:
    return dims.ceil_div(column.extent, fn.lanes) * fn.lanes


@dataclass
class _Emitter:
    fn: Function
    kernel: AttendChunks
    scoring: Tile  # of query heads by keys
    mixing: Tile  # of query heads by vectors of the values

    def __post_init__(self) -> None:
        self.query_floats = dims.ceil_div(self.kernel.depth.extent, self.fn.lanes) * self.fn.lanes
        # A cache holds the heads of one position side by side, so the heads vary fastest.
        self.order = (*self.kernel.batch[:-1], self.kernel.chunk, *self.kernel.batch[-1:])

    def emit(self) -> Tiling:
        fn, kernel, height = self.fn, self.kernel, self.scoring.height
        tile = Variable(dims.product(variable.extent for variable in self.order), "tile")
        fn.line(f"f32 (*scores)[{CHUNK_KEYS}] = (void *)scratch;")
        fn.line(f"f32 *queries = scratch + {height * CHUNK_KEYS};")
        with fn.loop(tile, fn.begin, fn.end):
            fn.declare_all(self.order, tile)
            self._aim("keys", kernel.k, kernel.depth)
            self._aim("values", kernel.v, kernel.column)
            with fn.loop(kernel.row, pragma="ROLLED"):
                first, end = self._span()
                for top, count in self._each_piece():
                    self._hold_queries(top, count)
                    self._score(top, count, first, end)
                    self._mix(top, count, first, end)
        rows = kernel.row.extent
        groups = dims.product(variable.extent for variable in kernel.batch) * few_queries(rows)
        read = groups * kernel.key.extent * (kernel.depth.extent + kernel.column.extent)
        flops = 2 * read * kernel.member.extent * rows
        work = flops // (2 * fn.lanes) + 4 * read // BYTES_PER_CYCLE
        scratch = 4 * height * (CHUNK_KEYS + self.query_floats)
        return Tiling("AiCore", groups * kernel.chunk.extent, work, 1, scratch, flops)

    def _span(self) -> tuple[Symbol, Symbol]:
        """The keys of the chunk that the query sees."""
        fn, kernel, low = self.fn, self.kernel, self.kernel.chunk * CHUNK_KEYS
        first, end = fn.dim(low), fn.dim(dims.minimum(low + CHUNK_KEYS, kernel.key.extent))
        if kernel.first and kernel.end:
            first = f"dim_max({first}, {scalar(fn, kernel.first)})"
            end = f"dim_min({end}, {scalar(fn, kernel.end)})"
        return fn.index("first_key", first), fn.index("end_key", end)

    def _each_piece(self) -> Iterator[tuple[Dim, int]]:
        """The first and the number of the query heads whose sums fit in the registers together."""
        height = self.scoring.height
        whole, rest = divmod(dims.fixed(self.kernel.member.extent), height)
        with self.fn.loop(piece := Variable(whole, "piece"), pragma="ROLLED"):
            yield piece * height, height
        if rest:
            with self.fn.block():
                yield whole * height, rest

    def _each_head(self, top: Dim, count: int) -> Iterator[str]:
        with self.fn.loop(head := Variable(count, "head"), pragma="UNROLL"):
            self.fn.declare(self.kernel.member, top + head)
            yield self.fn.dim(head)

    def _query(self, head: str, lanes: Lanes) -> str:
        fn = self.fn
        return (
            f"queries + {head} * ({fn.dim(self.query_floats)}) + {fn.dim(lanes.block * fn.lanes)}"
        )

    def _hold_queries(self, top: Dim, count: int) -> None:
        lanes = Lanes.along(self.fn, self.kernel.depth)
        for head in self._each_head(top, count):
            for block in lanes.each_block():
                value = block.vector(lanes.of(self.kernel.q))
                self.fn.line(f"vf_store({self._query(head, lanes)}, {value});")

    def _aim(self, name: str, row: Scalar, along: Variable) -> None:
        """The tiles of a chunk share the fetching of the next, a row for each key that they visit.

        Where the heads' rows lie side by side, they take them in the order of memory, which is half
        as fast again as the rows of one head.
        """
        fn, kernel = self.fn, self.kernel
        head = kernel.batch[-1] if kernel.batch else Variable(1)
        assert isinstance(row, Load)

        def offset(key: Dim, of_head: Dim) -> Dim:
            return dims.substitute(row.offset, {kernel.key: key, head: of_head, along: 0})

        key_step, head_step = offset(1, 0) - offset(0, 0), offset(0, 1) - offset(0, 0)
        first, own = (kernel.chunk + 1) * CHUNK_KEYS, head if head.extent != 1 else 0
        in_order = f"{fn.dim(key_step)} == {fn.dim(head.extent * head_step)}"
        starts = offset(first, 0) + own * CHUNK_KEYS * head_step, offset(first, own)
        shared, alone = (fn.address(row.buffer, start) for start in starts)
        fn.line(f"__auto_type next_{name} = {in_order} ? {shared} : {alone};")
        fn.line(f"i64 {name}_step = {in_order} ? {fn.dim(head_step)} : {fn.dim(key_step)};")

    def _prefetch(self, name: str, key: Dim, row_bytes: Dim, part: Dim = 0, parts: Dim = 1) -> None:
        fn, lines = self.fn, dims.ceil_div(row_bytes, CACHE_LINE)
        row = f"next_{name} + ({fn.dim(key - self.kernel.chunk * CHUNK_KEYS)}) * {name}_step"
        line = Variable(dims.ceil_div(lines, parts), "line")
        with fn.loop(line, pragma=_unrolled_if_short(line.extent)):
            offset = dims.minimum(part * line.extent + line, lines - 1) * CACHE_LINE
            fn.line(f"PREFETCH_TO_L2((const char *)({row}) + {fn.dim(offset)});")

    def _score(self, top: Dim, count: int, first: Symbol, end: Symbol) -> None:
        """Leaves the weights in `scores`, and their statistics in the parts."""
        fn, kernel = self.fn, self.kernel
        lanes, low = Lanes.along(fn, kernel.key), kernel.chunk * CHUNK_KEYS
        start, stop = first // fn.lanes, dims.ceil_div(end, fn.lanes)
        with fn.loop(lanes.block, start, stop, pragma="ROLLED"):
            base = lanes.block * fn.lanes
            self._multiply_keys(count, base, end)
            seen = f"vi_between({fn.dim(first - base)}, {fn.dim(end - base)})"
            for head in self._each_head(top, count):
                products = lanes.holding(fn.let("vf", f"vf_sum_each(dots[{head}])", "products"))
                score = f"vf_where({seen}, {products.clipped().vector(lanes.of(kernel.score))}"
                fn.line(f"vf_store(scores[{head}] + {fn.dim(base - low)}, {score}, -INFINITY));")
        at = kernel.store.offset + _statistics_at(fn, kernel.column)
        for head in self._each_head(top, count):
            scores = f"scores[{head}] + {fn.dim(start * fn.lanes - low)}, {fn.dim(stop - start)}"
            fn.line(f"softmax_chunk({scores}, {fn.address(kernel.store.buffer, at)});")

    def _multiply_keys(self, count: int, base: Dim, end: Symbol) -> None:
        """For one vector of keys, sets `dots` to products whose lanes are still to be summed."""
        fn, kernel, tile = self.fn, self.kernel, Tile(count, self.scoring.width)
        lanes, i = Lanes.along(fn, kernel.depth), Variable(tile.width, "tile_key")
        fn.line(f"vf dots[{count}][GS_LANES];")
        with fn.loop(round_ := Variable(fn.lanes // tile.width, "round"), pragma="ROLLED"):
            key = base + round_ * tile.width + i
            with fn.loop(i, pragma="UNROLL"):
                self._prefetch("keys", key, _row_bytes(kernel.k, kernel.depth))
            fn.line(f"vf acc[{count}][{tile.width}] = {{0}};")
            for block in lanes.each_block(pragma=_unrolled_if_short(lanes.block.extent)):
                with fn.loop(i, pragma="UNROLL"):
                    fn.declare(kernel.key, dims.minimum(key, end - 1))
                    right = block.vector(lanes.of(kernel.k))
                    with fn.loop(head := Variable(count, "head"), pragma="UNROLL"):
                        total = f"acc[{fn.dim(head)}][{fn.dim(i)}]"
                        left = f"vf_load({self._query(fn.dim(head), lanes)})"
                        fn.line(f"{total} = vf_fma({left}, {right}, {total});")
            with microkernel.each_accumulator(fn, tile) as (r, v):
                place = f"dots[{fn.dim(r)}][{fn.dim(round_ * tile.width + v)}]"
                fn.line(f"{place} = acc[{fn.dim(r)}][{fn.dim(v)}];")

    def _mix(self, top: Dim, count: int, first: Symbol, end: Symbol) -> None:
        fn, kernel, width = self.fn, self.kernel, self.mixing.width
        lanes, columns = Lanes.along(fn, kernel.column), kernel.column.extent
        number = Variable(dims.ceil_div(columns, width * fn.lanes), "value_panel")
        with fn.loop(number, pragma="ROLLED"):
            for panel in microkernel.each_panel(fn, number, columns, width):
                fn.line(f"vf acc[{count}][{panel.width}] = {{0}};")
                v = Variable(panel.width, "tile_vector")
                inside = f"if ({{}} < {fn.dim(lanes.block.extent)})" * panel.ragged
                with fn.loop(kernel.key, first, end, pragma="ROLLED"):
                    row_bytes = _row_bytes(kernel.v, kernel.column)
                    self._prefetch("values", kernel.key, row_bytes, number, number.extent)
                    with fn.loop(v, pragma="UNROLL"):
                        fn.declare(lanes.block, panel.first + v)
                        with fn.block(inside.format(fn.dim(lanes.block))):
                            self._add_value(count, lanes.clipped() if panel.ragged else lanes, v)
                for head in self._each_head(top, count):
                    with fn.loop(v, pragma="UNROLL"):
                        at = kernel.store.offset + (panel.first + v) * fn.lanes
                        with fn.block(inside.format(fn.dim(panel.first + v))):
                            place = fn.address(kernel.store.buffer, at)
                            fn.line(f"vf_store({place}, acc[{head}][{fn.dim(v)}]);")

    def _add_value(self, count: int, lanes: Lanes, v: Variable) -> None:
        fn, kernel = self.fn, self.kernel
        value, place = lanes.vector(lanes.of(kernel.v)), kernel.key - kernel.chunk * CHUNK_KEYS
        with fn.loop(head := Variable(count, "head"), pragma="UNROLL"):
            total = f"acc[{fn.dim(head)}][{fn.dim(v)}]"
            fn.line(f"{total} = vf_fma(scores[{fn.dim(head)}][{fn.dim(place)}], {value}, {total});")


def _row_bytes(row: Scalar, along: Variable) -> Dim:
    assert isinstance(row, Load)
    return along.extent * row.buffer.dtype.itemsize


def _unrolled_if_short(steps: Dim) -> str:
    return "UNROLL" if isinstance(steps, int) and steps <= 16 else "ROLLED"


def emit_join(fn: Function, kernel: JoinChunks) -> Tiling:
    """A tile is one query."""
    queries, chunk = (*kernel.batch, kernel.row), kernel.chunk
    tile = Variable(dims.product(variable.extent for variable in queries), "tile")
    lanes, part = Lanes.along(fn, kernel.column), kernel.part
    with fn.loop(tile, fn.begin, fn.end):
        fn.declare_all(queries, tile)
        first = dims.substitute(part.offset, {chunk: 0}) + _statistics_at(fn, kernel.column)
        chunks = f"{fn.dim(dims.slope(part.offset, chunk) or 0)}, {fn.dim(chunk.extent)}"
        fn.line(f"f32 total = weigh_chunks({fn.address(part.buffer, first)}, {chunks}, scratch);")
        fn.line("f32 share = total == 0 ? 0 : 1 / total;")
        for block in lanes.each_block():
            fn.line("vf sum = 0;")
            with fn.loop(chunk, pragma="ROLLED"):
                values = fn.address(part.buffer, part.offset + lanes.block * fn.lanes)
                fn.line(f"sum = vf_fma(scratch[{fn.dim(chunk)}], vf_load({values}), sum);")
            result = "total != total ? 0 : sum * share" if kernel.zero_nan else "sum * share"
            block.holding(fn.let("vf", result, "result")).store(lanes.of(kernel.store))
    tiles = tile.extent * few_queries(kernel.row.extent)
    work = tiles * (chunk.extent + 4) * (lanes.block.extent + 8)
    return Tiling("AiCore", tiles, work, scratch_bytes=4 * chunk.extent)
