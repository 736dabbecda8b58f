"""Gives each source node an engine and a precision, and inserts the Casts that those need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from logging import Logger
from typing import Any, NamedTuple

from graphsink import ops
from graphsink.errors import UnsupportedError
from graphsink.frontends.common.source import Apply, SourceNode, made_since, set_origins
from graphsink.ir import DType, Graph, Node, Value, dims, dtypes
from graphsink.ir.module import Marks
from graphsink.ops.indexing import Scatter
from graphsink.ops.products import Attention, Conv, MatMul
from graphsink.ops.reductions import Argsort, Cumulative
from graphsink.ops.sources import Require, Size
from graphsink.ops.views import View
from graphsink.options import Options
from graphsink.options.precision import ENGINES, MIXED, MIXED_BF16, ORIGIN
from graphsink.options.precision_files import PortDtypes
from graphsink.prepare.placement import casts
from graphsink.prepare.placement.index_math import IndexMath
from graphsink.prepare.placement.info import FOLDER_VARIABLE, Dtypes, Entry, OperatorInfo
from graphsink.prepare.placement.names import types_of
from graphsink.prepare.placement.overrides import Overrides

HALF, SINGLE = "float16", "float32"


class _Refusal(Exception):
    """No engine takes a node. This stops the build only if the node turns out to be needed."""

    def __init__(self, cause: str, hint: str) -> None:
        self.cause, self.hint = cause, hint


class _Built(NamedTuple):
    inputs: Sequence[Any]
    results: list[Any]
    start: int  # the serial before its first node
    made: list[Node]  # by this node itself, and not by source nodes inside it

    @property
    def dtypes(self) -> dict[str, str]:
        return casts.dtypes_of("input", self.inputs) | casts.dtypes_of("output", self.results)

    @property
    def best_engine(self) -> str | None:
        """None if the node computes nothing."""
        work = [n for n in self.made if n.inputs and not isinstance(n.op, View | Require | Size)]
        floats = [n for n in work if dtypes.FLOAT32 in (x.dtype for x in (*n.inputs, *n.outputs))]
        if any(isinstance(node.op, MatMul | Conv | Attention) for node in floats):
            return "AiCore"
        if floats and not any(isinstance(n.op, Argsort | Cumulative | Scatter) for n in work):
            return "AiVec"
        return "AiCpu" if work else None


class Placer:
    """`build` is a `Hook`. Call `marks` once the model is built."""

    def __init__(self, framework: str, options: Options) -> None:
        self.framework, self.options = framework, options
        self.excluded = options.exclude_engines or ()
        self.info = OperatorInfo.load(options.op_info_dir, options.logger)
        self.overrides = Overrides(options)
        self.index_math, self.widen = IndexMath(), casts.Widening()
        self.halves: set[Value] = set()  # the results of nodes that run in `options.half`
        self.placed: dict[str, Marks] = {}
        self.refusals: dict[str, _Refusal] = {}
        self.calls = 0

    def build(self, node: SourceNode, inputs: Sequence[Any], apply: Apply) -> list[Any]:
        self.calls += 1
        start, calls = next(dims.serials), self.calls
        types = types_of(self.framework, node.type)
        auto_cast = self._auto_cast(types, casts.dtypes_of("input", inputs))
        given = casts.converted("input", inputs, auto_cast.inputs) if auto_cast else inputs
        with self.overrides.inside(node.name, types):
            results = apply(given)
        made = [n for n in made_since(_values(results), start) if n.origins in ((), (node.name,))]
        built = _Built(given, results, start, made)
        try:
            self._check_auto_cast(auto_cast, casts.dtypes_of("output", results))
            # A node that holds other source nodes is built once, and leaves precision to those.
            results = self._place(node, types, built, apply if self.calls == calls else None)
        except _Refusal as refusal:
            refusal.cause = f"{node.type} '{node.name}': {refusal.cause}"
            if any(ops.known_or_none(x) is None for x in _values(results)):
                self.refusals[node.name] = refusal
        if auto_cast:
            back = auto_cast.outputs(casts.dtypes_of("output", results))
            results = casts.converted("output", results, back)
        if results is not built.results:
            set_origins(_values(results), start, node.name)
        return results

    def marks(self, others: Mapping[str, Marks], graphs: Iterable[Graph]) -> dict[str, Marks]:
        self.overrides.warn_of_unmatched(self.options.logger)
        if self.refusals:
            needed = {name for graph in graphs for node in graph.walk() for name in node.origins}
            if refused := [refusal for name, refusal in self.refusals.items() if name in needed]:
                more = f" ({len(refused) - 1} more nodes have no engine)" * (len(refused) > 1)
                raise UnsupportedError(refused[0].cause + more, hint=refused[0].hint)
        return {
            name: replace(self.placed.get(name, x), scopes=x.scopes, stream=x.stream, after=x.after)
            for name, x in others.items()
        }

    def _auto_cast(self, types: Sequence[str], given: Dtypes) -> casts.AutoCast | None:
        for entry in self.info.entries(types):
            if entry.engine not in self.excluded and entry.takes(given, casting=True):
                return None if entry.takes(given) else casts.AutoCast(entry, given)
        return None

    def _check_auto_cast(self, auto_cast: casts.AutoCast | None, built: Dtypes) -> None:
        if auto_cast and not self.info.auto_cast:
            raise _Refusal(
                f"no engine takes {', '.join(auto_cast.undone.values())}; {auto_cast.entry}",
                "switch automatic Cast on: put the line 'AutoCastMode = 1' into a file init.conf, "
                f"and name its folder in op_info_dir or ${FOLDER_VARIABLE}",
            )
        if auto_cast and (ports := auto_cast.lacking_rules(built)):
            raise _Refusal(
                f"its input is cast automatically, but no rule casts {ports[0]} back",
                "give that port srcAutoCastType and dstAutoCastType in the operator info",
            )

    def _place(
        self, node: SourceNode, types: Sequence[str], built: _Built, apply: Apply | None
    ) -> list[Any]:
        fast, exact = self.overrides.functions(node.name, types)
        entries, own, best = self.info.entries(types), built.dtypes, built.best_engine
        choices = self._choices(node.name, types, built, entries[0])
        entry, chosen = self._choose(entries, own, choices, best)
        half, results = _half_of(own, chosen) if entry.listed else None, built.results
        if half and half.name == self.options.half:
            self.halves.update(x for x in _values(results) if x not in _values(built.inputs))
        elif not half and apply and chosen != own:
            results = self._rebuilt(built, apply, chosen)
        engine = entry.engine if best and entry.engine != best else None
        marks = Marks(half, rounds_itself=bool(half) and SINGLE not in own.values(), engine=engine)
        marks = replace(marks, loops=bool(engine) and best == "AiCore", fast=fast, exact=exact)
        if self.overrides.keeps(node.name, types) or self.overrides.dtypes.of((node.name, types)):
            marks = replace(marks, kept=True)
        if "AiVec" in self.excluded:  # also for the copies and pads around a product
            marks = replace(marks, engine="AiCpu")
        # A name may be built several times, and in a loose model it may belong to several nodes.
        self.placed[node.name] = Marks.merged([self.placed.get(node.name, marks), marks])
        return results

    def _rebuilt(self, built: _Built, apply: Apply, chosen: Dtypes) -> list[Any]:
        inputs = casts.rounded("input", built.inputs, chosen)
        start, results = built.start, built.results
        if inputs != list(built.inputs):
            start, results = next(dims.serials), apply(inputs)
        if HALF in casts.dtypes_of("input", inputs).values():
            results = self.widen(inputs, results, start, chosen)
        return casts.rounded("output", results, chosen)

    def _choices(
        self, name: str, types: Sequence[str], built: _Built, entry: Entry
    ) -> list[Dtypes]:
        """The dtypes that the node may run in, the most wanted first."""
        own, inputs = built.dtypes, _values(built.inputs)
        lowered = own | {port: self.options.half for port in own if own[port] == SINGLE}
        raised = {port: SINGLE if dtype == HALF else dtype for port, dtype in own.items()}
        is_index_math = self.index_math.note(inputs, _values(built.results), built.made)
        mix_list = self.overrides.mix_list(types, entry.mix_list)
        mode = ORIGIN if self.overrides.keeps(name, types) else self.options.precision
        if custom := self.overrides.dtypes.of((name, types)):
            return [_customized(name, own, custom, self.options.logger)]
        is_mixed = mode in (MIXED, MIXED_BF16)
        if mode == "force_fp32":
            return [raised, own, lowered]
        if mode == ORIGIN or is_index_math or (is_mixed and mix_list == "black"):
            return [own, raised]
        floats = (x for x in inputs if dtypes.is_float(x.dtype))
        data = [x for x in floats if not self.index_math.is_constant(x)]
        follows = mix_list == "white" or (bool(data) and self.halves.issuperset(data))
        if mode == "force_fp16" or (is_mixed and follows):
            return [lowered, own, raised]
        return [own, lowered, raised]

    def _choose(
        self, entries: list[Entry], own: Dtypes, choices: list[Dtypes], best: str | None
    ) -> tuple[Entry, Dtypes]:
        able = [x for x in entries if ENGINES.index(x.engine) >= ENGINES.index(best or "AiVec")]
        allowed = [entry for entry in able if entry.engine not in self.excluded]
        for entry in allowed if best else allowed or entries:
            for choice in choices:
                changes = {(own[port], choice[port]) for port in own}
                lowers = not entry.listed and any(old == SINGLE != new for old, new in changes)
                # Unless an option asks for it, only a Cast rule widens on AiCpu.
                widens = (HALF, SINGLE) in changes and choice is not choices[0]
                if entry.takes(choice) and not lowers and not (widens and entry.engine == "AiCpu"):
                    return entry, choice
        wanted = ", ".join(f"{port} in {dtype}" for port, dtype in choices[0].items())
        offers = [
            (str(x) if x.listed else f"{x.engine} takes the model's own dtypes")
            + ", but is excluded" * (x.engine in self.excluded)
            for x in able
        ]
        hint = "; ".join(offers) or f"its operator info needs an entry for {best} or a later engine"
        raise _Refusal(f"no engine takes it with {wanted}", hint)


def _half_of(own: Dtypes, chosen: Dtypes) -> DType | None:
    """The 16-bit type that the node's float32 ports take, or that it has without any."""
    for half in dtypes.HALVES:
        if {chosen[port] for port in own if own[port] in (half.name, SINGLE)} == {half.name}:
            return half
    return None


def _customized(name: str, own: Dtypes, custom: PortDtypes, logger: Logger) -> Dtypes:
    """A float port that the file leaves out follows the last one that it lists."""
    asked = {f"input{i}": dtype for i, dtype in enumerate(custom.inputs)}
    asked |= {f"output{i}": dtype for i, dtype in enumerate(custom.outputs)}
    chosen = dict(own)
    usual = next((dtype for dtype in asked.values() if dtype in (HALF, SINGLE)), None)
    for port, dtype in own.items():
        wanted = asked.get(port, usual if dtype in (HALF, SINGLE) else None) or dtype
        if {dtype, wanted} <= {HALF, SINGLE}:
            usual = chosen[port] = wanted
        elif dtype != wanted and "int" in dtype and "int" in wanted:
            message = "customize_dtypes: %s of '%s' stays %s, as integers do"
            logger.warning(message, port, name, dtype)
        elif dtype != wanted:
            raise _Refusal(
                f"customize_dtypes wants {port} in {wanted}, but it holds {dtype}",
                "a float16 or float32 port can take either of the two; others keep their dtype",
            )
    return chosen


def _values(items: Sequence[Any]) -> list[Value]:
    return [x for x in items if isinstance(x, Value)]
