"""Recognises the loads of bytes that have a vector form in vector.h, and writes them."""

from collections.abc import Callable

from graphsink.backends.cpu.codegen.function import Function
from graphsink.ir import Dim, dims
from graphsink.ir.dims import Call
from graphsink.ops.elementwise import Elementwise
from graphsink.schedule.scalars import Apply, Load, Lookup, Scalar, Variable


def regular(fn: Function, load: Load, lane: Variable, count: str) -> str | None:
    """Bytes that are evenly spaced, each for one lane or for two."""
    first = _first(fn, load, lane)
    if (step := dims.slope(load.offset, lane)) is not None:
        return f"vbyte_load_spaced({first}, {fn.dim(step)}, {count})"
    match [term for term in dims.terms(load.offset).items() if lane in dims.symbols(*term[0])]:
        case [((Call(name="div", b=2) as half,), step)] if dims.slope(half.a, lane) == 1:
            phase: Dim = (half.a - lane) % 2
            return f"vbyte_load_paired({first}, {fn.dim(step)}, {fn.dim(phase)}, {count})"
    return None


def listed(
    fn: Function, lookup: Lookup, lane: Variable, count: str, scalar: Callable[[Scalar], str]
) -> str | None:
    """Bytes whose positions are neighbours in a table, plus a number that all lanes share."""
    body, position = lookup.body, lookup.position
    is_sum = isinstance(position, Apply) and position.op == Elementwise("add")
    parts = position.children if is_sum else (position,)
    match [part for part in parts if lane in part.free], body:
        case [Load() as table], Load() as load if lane not in load.free:
            if dims.slope(table.offset, lane) == dims.slope(load.offset, lookup.variable) == 1:
                shared = [scalar(part) for part in parts if part is not table]
                start = " + ".join([_first(fn, load, lookup.variable), *shared])
                return f"vbyte_load_at({start}, {_first(fn, table, lane)}, {count})"
    return None


def _first(fn: Function, load: Load, variable: Variable) -> str:
    return fn.address(load.buffer, dims.substitute(load.offset, {variable: 0}))
