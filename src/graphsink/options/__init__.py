"""The build options. Each is declared once; its keyword, flag and docs derive from that."""

from __future__ import annotations

import difflib
import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from graphsink.errors import OptionError
from graphsink.options import shapes
from graphsink.options.shapes import Gears, Shapes

GEAR_OPTIONS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")
SHAPE_OPTIONS = ("input_shape", "input_shape_range", *GEAR_OPTIONS, "shape_generalized_build_mode")


def option(parse: Callable[[Any], Any], example: str, about: str, default: Any = None) -> Any:
    """`parse` takes atc's string or a Python value, and raises ValueError with the reason."""
    return field(default=default, metadata={"parse": parse, "example": example, "about": about})


def choice(*allowed: str, about: str, required: bool = True) -> Any:
    """An option with a few values. The first is the default, if one is `required`."""

    def parse(value: Any) -> str:
        if not isinstance(value, str) or value not in allowed:
            raise ValueError(f"it must be one of {', '.join(allowed)}")
        return value

    about = f"{about} One of {', '.join(allowed)}."
    return option(parse, allowed[-1], about, allowed[0] if required else None)


def folder(value: Any) -> str:
    """A folder that is made when first written to."""
    path = os.path.expanduser(os.fsdecode(value))
    if "\0" in path or (os.path.exists(path) and not os.path.isdir(path)):
        raise ValueError("it is not a folder")
    return path


@dataclass(frozen=True, kw_only=True)
class Options:
    target: str = choice(
        "native", "x86-64-v3", "x86-64-v4", "aarch64", about="The CPU to build for."
    )
    input_shape: Shapes | None = option(
        shapes.shapes,
        "ids:1,128;mask:1,128",
        "Input shapes, in place of the model's. A dim is a number, a range such as 1~512, or -1.",
    )
    input_shape_range: Shapes | None = option(
        shapes.shapes,
        "ids:[1~8,-1];scale:[]",
        "Like input_shape, which it overrides, but lists every input.",
    )
    dynamic_batch_size: Gears | None = option(
        shapes.batch_gears, "1,4,16", "The batch sizes that a -1 in dim 0 can take."
    )
    dynamic_image_size: Gears | None = option(
        shapes.image_gears, "64,96;128,192", "The sizes that a -1 in height and width can take."
    )
    dynamic_dims: Gears | None = option(
        shapes.dim_gears, "1,32;4,64", "The values that the -1 dims can take together, in order."
    )
    input_format: str | None = choice(
        *("NCHW", "NHWC", "NCDHW", "NDHWC", "ND"),
        about="The layout of the inputs, against which gears are checked.",
        required=False,
    )
    shape_generalized_build_mode: str = choice(
        "shape_precise",
        "shape_generalized",
        about="Whether the dims that the model leaves open stay open, whatever input_shape says.",
    )
    op_compiler_cache_mode: str = choice(
        *("enable", "force", "disable"),
        about="Whether compiled kernels are kept for later builds; force empties the cache first.",
    )
    op_compiler_cache_dir: str | None = option(
        folder, "build/cache", "Holds kernel_cache/. Defaults to $ASCEND_CACHE_PATH, or ~/atc_data."
    )
    op_bank_path: str | None = option(
        folder,
        "banks",
        "The folder of tuned kernel plans; see [tuning](tuning.md).",
    )
    mdl_bank_path: str | None = option(
        folder,
        "banks",
        "The folder of tuned choices for whole models.",
    )
    buffer_optimize: str = choice(
        *("l2_optimize", "l1_optimize", "off_optimize"),
        about="The model bank is used only under l2_optimize.",
    )

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> Options:
        """An option that is None or an empty string counts as absent."""
        declared, values = {option.name: option.metadata for option in fields(cls)}, {}
        for name, value in keywords.items():
            if name not in declared:
                near = difflib.get_close_matches(name, declared, 1)
                hint = (
                    f"did you mean '{near[0]}'?"
                    if near
                    else f"the options are {', '.join(declared)}"
                )
                raise OptionError(f"there is no option '{name}'", hint=hint)
            if value is not None and not (isinstance(value, str) and not value.strip()):
                try:
                    values[name] = declared[name]["parse"](value)
                except (TypeError, ValueError) as error:
                    message = f"{name}={str(value)[:200]!r} is not valid: {error}"
                    raise OptionError(
                        message, hint=f"for example, {declared[name]['example']}"
                    ) from None
        return cls(**values)

    def __post_init__(self) -> None:
        given = [name for name in (*GEAR_OPTIONS, "input_shape_range") if getattr(self, name)]
        given += ["shape_generalized"] * (self.shape_generalized_build_mode == "shape_generalized")
        if len(given) > 1:
            raise OptionError(f"{given[0]} and {given[1]} exclude each other", hint="keep one")
        if self.mdl_bank_path and self.buffer_optimize != "l2_optimize":
            message = "mdl_bank_path has no effect under buffer_optimize=%s"
            logging.getLogger("graphsink").warning(message, self.buffer_optimize)
