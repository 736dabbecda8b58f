"""What C callers need to know about a model, and cannot work out from its descriptor."""

from graphsink.ir import Module, dims
from graphsink.options import Options
from graphsink.options.shapes import GEAR_OPTIONS


def shape_facts(options: Options) -> dict[str, str]:
    kinds = (name for name in GEAR_OPTIONS if getattr(options, name))
    known = {"gear_option": next(kinds, None), "input_format": options.input_format}
    return {key: value for key, value in known.items() if value}


def gear_table(module: Module, options: Options) -> dict[str, str]:
    """For each gear: its values as the option lists them, then all dims of all inputs and outputs.

    A dim that depends on data is -1. A model without gears has no table.
    """
    listed = next(filter(None, (getattr(options, option) for option in GEAR_OPTIONS)), ())
    shapes = [value.shape for ports in (module.inputs, module.outputs) for value in ports.values()]
    rows = []
    for gear, values in enumerate(listed):
        known = {symbol: column[gear] for symbol, column in module.gears.items()}
        sizes = (dims.substitute(dim, known) for shape in shapes for dim in shape)
        row = *values, *(size if isinstance(size, int) else -1 for size in sizes)
        rows.append(",".join(map(str, row)))
    return {"gear_table": ";".join(rows)} if rows else {}
