"""The options on a model's inputs and outputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.options.declaration import Topic, option, path

OUTPUT_DTYPES = {"FP32": "float32", "FP16": "float16", "DOUBLE": "float64"} | {
    f"{sign}INT{bits}": f"{sign.lower()}int{bits}" for sign in ("U", "") for bits in (8, 16, 32, 64)
}

OutputTypes = Mapping[str | None, str]  # NumPy's name of a dtype, by output; None is every output


def names(value: Any, separator: str = ";") -> tuple[str, ...] | None:
    """`a;b`, or a list."""
    items: Iterable[Any] = value.split(separator) if isinstance(value, str) else list(value)
    if not all(isinstance(item, str) for item in items):
        raise ValueError("it must be a list of names")
    return tuple(dict.fromkeys(filter(None, map(str.strip, items)))) or None


def out_nodes(value: Any) -> tuple[str, ...] | None:
    """`conv:0;split:1` or `boxes;scores`, or a list of such items or of (node, index) pairs."""
    if not isinstance(value, str):
        value = [":".join(map(str, x)) if isinstance(x, tuple | list) else x for x in value]
    return names(list(map(_stripped, names(value) or ())))


def output_type(value: Any) -> OutputTypes | None:
    """`FP16` or `conv:0:FP16;split:1:FP32`, or a NumPy dtype, or a dict by output."""
    if isinstance(value, str) and ":" in value:
        items = [item.rpartition(":") for item in names(value) or ()]
        value = {_stripped(output): dtype for output, _, dtype in items}
        if len(value) < len(items) or "" in value:
            raise ValueError("each item must name an output of its own, as in conv:0:FP16")
    if not isinstance(value, Mapping):
        return {None: _dtype(value)}
    return {output: _dtype(dtype) for output, dtype in value.items()} or None


def _stripped(item: str) -> str:
    """Drops the blanks around the last colon."""
    return "".join(part.strip() for part in item.rpartition(":"))


def _dtype(value: Any) -> str:
    text = value.strip() if isinstance(value, str) else np.dtype(value).name
    if (name := OUTPUT_DTYPES.get(text, text)) not in OUTPUT_DTYPES.values():
        raise ValueError(f"a type must be one of {', '.join(OUTPUT_DTYPES)}")
    return name


@dataclass(frozen=True, kw_only=True)
class PortOptions(Topic):
    input_fp16_nodes: tuple[str, ...] | None = option(
        names,
        "image;mask",
        "The [inputs](inputs-and-outputs.md#input-types) that take float16.",
        key="ge.INPUT_NODES_SET_FP16",
    )
    out_nodes: tuple[str, ...] | None = option(
        out_nodes,
        "conv2:0;split:1",
        "The results that become the model's [outputs](inputs-and-outputs.md#choosing-outputs).",
        key="ge.outputNodeName",
    )
    output_type: OutputTypes | None = option(
        output_type,
        "FP16",
        "The [type of the outputs](inputs-and-outputs.md#output-types), or of each one as in "
        "`conv2:0:FP16`.",
        key="ge.outputDatatype",
    )
    op_name_map: str | None = option(
        path,
        "names.txt",
        "A file that maps [non-standard operators](inputs-and-outputs.md#renaming-operators) to "
        "those that run.",
        key="op_name_map",
    )
    insert_op_conf: str | None = option(
        path,
        "aipp.cfg",
        "A config file for [image preprocessing](aipp.md) inside the model.",
        key="ge.insertOpFile",
    )
