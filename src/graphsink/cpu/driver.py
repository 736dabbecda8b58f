"""The driver: the C function that checks the inputs and launches the kernels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain

from graphsink.cpu.function import Emitted
from graphsink.cpu.targets import Target
from graphsink.cpu.weights import WeightSection
from graphsink.cpu.writer import Writer, at_node, c_string, message
from graphsink.ir import Dim, Symbol, Type, dims
from graphsink.schedule.program import (
    Assign,
    Branch,
    Check,
    Keep,
    Output,
    Parallel,
    Point,
    Program,
    ReadSize,
    Repeat,
    Reserve,
    Step,
    Task,
)
from graphsink.schedule.scalars import Buffer


def _array(type_: str, items: Iterable[object]) -> str:
    listed = ", ".join(map(str, items))
    return f"({type_}[]){{{listed}}}" if listed else "0"


def _allowed(symbol: Symbol) -> str:
    low, high = symbol.bounds
    return f"at least {low}" if high >= dims.LARGEST_DIM and low else f"from {low} to {high}"


class Driver(Writer):
    def __init__(
        self, program: Program, kernels: Mapping[Task, tuple[str, Emitted]], target: Target
    ) -> None:
        super().__init__()
        self.program, self.kernels, self.target = program, kernels, target
        self.numbers = {launch: number for number, launch in enumerate(program.launches)}
        self.weights = WeightSection()
        self.pointers: dict[Buffer, str] = {}  # where each buffer is, as a C expression
        self.variables: list[str] = []
        self.places: dict[Symbol, str] = {}  # the input dim that gives each symbol
        self.slots: dict[object, int] = {}
        self.slot_count = 0
        self.turns: list[str] = []  # of the loops around the current step

    def source(self) -> str:
        self._check_inputs()
        self._check_gear()
        self._routines()
        module, gears = self.program.module, self.program.module.gears
        fields = [
            "GS_ABI_VERSION",
            c_string(self.target.instruction_set),
            f"{len(module.inputs)}, {len(module.output_names)}",
            self._ports(module.inputs),
            self._ports(module.outputs),
            f"{len(rows := list(zip(*gears.values(), strict=True)))}, {len(gears)}",
            _array("const gs_int", (value for row in rows for value in row)),
            f"{len(self.numbers)}, {self.slot_count}",
            str(-1 if (arena := self.program.arena_bytes) is None else arena),
            "execute",
            _array("const char *const", [*map(c_string, chain(*module.facts.items())), 0]),
        ]
        functions = dict.fromkeys(name for name, _ in self.kernels.values())
        lines = [
            '#include "driver.h"\n',
            "typedef gs_int i64;",
            *(f"gs_kernel {name};" for name in functions),
            "\nstatic void execute(gs_run *run) {",
            *(f"    i64 {name} = 0;" for name in self.sizes.values()),
            *(f"    char *{name} = 0;" for name in self.variables),
            *self.lines,
            "}\n",
            '__attribute__((visibility("default"))) const gs_program graphsink_program = {',
            *(f"    {field}," for field in fields),
            "};\n",
        ]
        return "\n".join(lines)

    def _ports(self, types: Mapping[str, Type]) -> str:
        def port(name: str, value: Type) -> str:
            ranges = [dims.bounds(dim) for dim in value.shape]
            lowest = _array("const gs_int", (max(low, 0) for low, _ in ranges))
            highest = _array("const gs_int", (h if h < dims.LARGEST_DIM else -1 for _, h in ranges))
            dtype, rank = value.dtype, len(value.shape)
            head = f'{c_string(name)}, "{dtype.name}", {dtype.itemsize}, {rank}'
            return f"\n        {{{head}, {lowest}, {highest}}}"

        return _array("const gs_port", map(port, types, types.values()))

    def _fail_if(self, test: str, status: str, text: str, shown: Iterable[Dim | str]) -> None:
        numbers = _array("gs_int", map(self.dim, shown))
        self.line(f"if ({test}) return run->fail(run, {status}, {c_string(text)}, {numbers});")

    def _check_inputs(self) -> None:
        module, first_seen = self.program.module, self.places
        for position, (name, value) in enumerate(module.inputs.items()):
            for axis, dim in enumerate(value.shape):
                given, place = (
                    f"run->inputs[{position}].dims[{axis}]",
                    f"dim {axis} of input '{name}'",
                )
                if isinstance(dim, Symbol) and dim not in first_seen:
                    first_seen[dim] = place
                    self.line(f"{self.dim(dim)} = {given};")
                    if dim not in module.gears:
                        test = f"{given} < {dim.low} || {given} > {self.dim(dim.high)}"
                        text = message(place, f" is {{}}, but must be {_allowed(dim)}")
                        self._fail_if(test, "GS_BAD_INPUT", text, [given])
                else:
                    reason = f", like {first_seen[dim]}" if isinstance(dim, Symbol) else ""
                    text = message(place, " is {}, but must be {}") + message(reason, "")
                    self._fail_if(f"{given} != {self.dim(dim)}", "GS_BAD_INPUT", text, [given, dim])

    def _check_gear(self) -> None:
        if gears := self.program.module.gears:
            rows = list(zip(*gears.values(), strict=True))
            tests = (" && ".join(map("{} == {}".format, map(self.dim, gears), row)) for row in rows)
            given = " and ".join(message(self.places[symbol], " is {}") for symbol in gears)
            listed = "; ".join(",".join(map(str, row)) for row in rows)
            text = f"{given}, which is not one of the gears: {listed}"
            self._fail_if(f"!(({') || ('.join(tests)}))", "GS_BAD_INPUT", text, gears)

    def _routines(self) -> None:
        *special, general = variants = self.program.module.variants
        for symbol, dim in general.assumes.items():
            text = message(self.places[symbol], " is {}, but must be {}")
            text += message(f", which is {dim}", "") if dims.symbols(dim) else ""
            self._fail_if(
                f"{self.dim(symbol)} != {self.dim(dim)}", "GS_BAD_INPUT", text, [symbol, dim]
            )
        for variant, routine in zip(variants, self.program.routines, strict=True):
            tests = (f"{self.dim(s)} == {self.dim(dim)}" for s, dim in variant.assumes.items())
            with self.block(f"if ({' && '.join(tests)})" if variant in special else ""):
                self.pointers |= {b: f"run->inputs[{i}].data" for i, b in enumerate(routine.inputs)}
                self.slots = {}  # only one variant runs, so they share their memory
                self._steps(routine.steps)
                self.slot_count = max(self.slot_count, len(self.slots))
                self.line("return;")

    def _pointer(self, buffer: Buffer) -> str:
        if (buffer := buffer.home) not in self.pointers:
            if buffer.array is not None:
                self.pointers[buffer] = f"run->weights + {self.weights.offset(buffer)}"
            else:
                self.pointers[buffer] = self._variable()
        return self.pointers[buffer]

    def _variable(self) -> str:
        self.variables.append(f"b{len(self.variables)}")
        return self.variables[-1]

    def _obtain(self, name: str, owner: object, size: Dim | str, kept: Dim = 0) -> None:
        slot = self.slots.setdefault(owner, len(self.slots))
        call = f"run->reserve(run, {slot}, {self.dim(size)}, {self.dim(kept)})"
        self.line(f"if (!({name} = {call})) return;")

    def _steps(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self._step(step)

    def _step(self, step: Step) -> None:
        match step:
            case Task():
                self.line(f"if (run->launch(run, &(gs_launch){self._launch(step)})) return;")
            case Parallel():
                self._parallel(step)
            case Check(requirement=(margin, template, shown)):
                text = message(at_node(step.origin), template)
                self._fail_if(f"{self.dim(margin)} < 0", "GS_RUN_FAILED", text, shown)
            case ReadSize(symbol=size):
                name, high = self.dim(size), self.dim(size.high)
                self.line(f"{name} = *(i64 *)({self._pointer(step.source)});")
                text = message(at_node(step.origin), "a size of {} is not from {} to {}")
                test = f"{name} < {self.dim(size.low)} || {name} > {high}"
                self._fail_if(test, "GS_RUN_FAILED", text, (size, size.low, high))
            case Assign():
                values = [self.let("i64", self.dim(value)) for value in step.values.values()]
                for symbol, value in zip(step.values, values, strict=True):
                    self.line(f"{self.dim(symbol)} = {value};")
            case Reserve():
                self._reserve(step)
            case Output():
                shape = _array("gs_int", map(self.dim, step.shape))
                call = f"run->output(run, {step.position}, {shape})"
                self.line(f"if (!({self._pointer(step.buffer)} = {call})) return;")
            case Point():
                self.line(f"{self._pointer(step.buffer)} = {self._pointer(step.target)};")
            case Keep():
                name, kept = self._pointer(step.buffer), step.position * step.source.dtype.itemsize
                self._obtain(name, step.buffer, kept + step.source.bytes, kept)
                source, length = self._pointer(step.source), self.dim(step.source.bytes)
                self.line(f"memcpy({name} + {self.dim(kept)}, {source}, {length});")
            case Branch():
                with self.block(f"if (*(char *)({self._pointer(step.condition)}))"):
                    self._steps(step.then)
                with self.block("else"):
                    self._steps(step.otherwise)
            case Repeat():
                turn, limit = self.dim(step.turn), f"*(i64 *)({self._pointer(step.limit)})"
                self.pointers[step.counter] = f"(char *)&{turn}"
                test = f"{turn} < {limit} && *{self._pointer(step.go_on)}"
                with self.block(f"for ({turn} = 0; {test}; {turn}++)"):
                    self.turns.append(turn)
                    self._steps(step.body)
                    self.turns.pop()

    def _reserve(self, step: Reserve) -> None:
        arena = self._variable()
        if step.offsets is not None:
            self._obtain(arena, step, step.most_bytes or 0)
            self.pointers |= {b: f"{arena} + {offset}" for b, offset in step.offsets.items()}
            return
        ends, total = dict[Buffer, str](), self.let("i64", "0")
        for buffer, lower in step.above.items():
            offset = self.let("i64", "0")
            for other in lower:
                self.line(f"{offset} = dim_max({offset}, {ends[other]});")
            ends[buffer] = self.let("i64", f"end_of({offset}, {self.dim(buffer.bytes)})")
            self.line(f"{total} = dim_max({total}, {ends[buffer]});")
            self.pointers[buffer] = f"{arena} + {offset}"
        self._obtain(arena, step, total)

    def _parallel(self, step: Parallel) -> None:
        """The runtime wants each stream's tasks together, and knows a task by its place."""
        tasks = sorted(step.tasks, key=lambda task: task.stream)
        place = {task: number for number, task in enumerate(tasks)}
        counts = Counter(task.stream for task in tasks).values()
        with self.block():
            self.line("const gs_task tasks[] = {")
            for task in tasks:
                waits = _array("const gs_int", map(place.get, step.waits[task]))
                launch = f"&(gs_launch){self._launch(task)}"
                self.line(f"    {{{launch}, {len(step.waits[task])}, {waits}}},")
            self.line("};")
            lengths = _array("const gs_int", counts)
            self.line(f"if (run->streams(run, tasks, {len(counts)}, {lengths})) return;")

    def _launch(self, step: Task) -> str:
        name, kernel = self.kernels[step]
        tiling = kernel.tiling
        numbers = (tiling.tiles, tiling.grain, tiling.work, tiling.scratch_bytes)
        fields = [
            f"{name}, {self.numbers[step.launches[0]]}",
            *map(self.dim, numbers),
            _array("void *const", map(self._pointer, kernel.buffers)),
            _array("gs_int", map(self.dim, kernel.sizes)),
            _array("const char *const", map(c_string, kernel.messages)),
            f"{self.turns[-1]} % 2" if self.turns else "0",
        ]
        return f"{{{', '.join(fields)}}}"
