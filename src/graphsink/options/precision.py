"""The options on precision and on the engines that run each operator."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from graphsink.errors import OptionError
from graphsink.options.declaration import EVERY_LEVEL, GeDefault, Topic, choice, option, path
from graphsink.options.ports import names

ENGINES = ("AiCore", "AiVec", "AiCpu")  # in order of priority
ORIGIN, MIXED = "must_keep_origin_dtype", "allow_mix_precision"
MIXED_BF16, TO_BF16 = "allow_mix_precision_bf16", "allow_fp32_to_bf16"
MODES = ("force_fp16", "force_fp32", "allow_fp32_to_fp16", ORIGIN, MIXED, MIXED_BF16, TO_BF16)
SYNONYMS = {"cube_fp16in_fp32out": "force_fp32", "allow_mix_precision_fp16": MIXED}
V2_MODES = {"fp16": "force_fp16", "origin": ORIGIN, "mixed_float16": MIXED}
V2_MODES |= {"mixed_bfloat16": MIXED_BF16, "cube_fp16in_fp32out": "force_fp32"}


def _mode(modes: dict[str, str], value: Any) -> str:
    if value not in modes:
        reason = "there are no hifloat8 kernels; " * ("hif8" in str(value))
        raise ValueError(f"{reason}it must be one of {', '.join(modes)}")
    return modes[value]


def _engines(value: Any) -> tuple[str, ...] | None:
    given = tuple("AiVec" if name == "AiVector" else name for name in names(value, "|") or ())
    if not set(given) <= set(ENGINES):
        raise ValueError(f"the engines are {', '.join(ENGINES)}")
    return given or None


def _usual_mode(given: Mapping[str, Any], framework: str) -> str | None:
    return None if "precision_mode_v2" in given else "force_fp16"


@dataclass(frozen=True, kw_only=True)
class PrecisionOptions(Topic):
    precision_mode: str | None = option(
        partial(_mode, {mode: mode for mode in MODES} | SYNONYMS),
        "force_fp16",
        f"Which nodes use [16-bit floats](precision.md#modes). One of {', '.join(MODES)}. "
        "Without it, the model's own dtypes are kept.",
        key="ge.exec.precision_mode",
        levels=EVERY_LEVEL,
        ge_default=GeDefault("force_fp16", _usual_mode),
    )
    precision_mode_v2: str | None = option(
        partial(_mode, V2_MODES),
        "fp16",
        f"Another way to set precision_mode. One of {', '.join(V2_MODES)}.",
        key="ge.exec.precision_mode_v2",
        levels=EVERY_LEVEL,
    )
    weight_type: str | None = choice(
        *("int4", "int8"),
        about="[Quantises](precision.md#quantised-weights) the model's large float matrices.",
        required=False,
    )
    activation_type: str | None = choice(
        "int8",
        about="Also rounds the floats that quantised matrices multiply, for integer products.",
        required=False,
    )
    modify_mixlist: str | None = option(
        path,
        "mixlist.json",
        "A file that edits the [lists](precision.md#mixed-precision) of allow_mix_precision.",
        key="ge.exec.modify_mixlist",
        levels=EVERY_LEVEL,
    )
    customize_dtypes: str | None = option(
        path,
        "dtypes.cfg",
        "A file that sets the dtypes of [single nodes or types](precision.md#single-nodes).",
        key="ge.customizeDtypes",
        levels=EVERY_LEVEL,
    )
    keep_dtype: str | None = option(
        path,
        "keep.cfg",
        "A file of the nodes or types that keep their own dtype.",
        key="keep_dtype",
    )
    op_precision_mode: str | None = option(
        path,
        "op_precision.ini",
        "A file that picks [faster or exact functions](precision.md#faster-functions) by node or "
        "type.",
        key="ge.exec.op_precision_mode",
        levels=EVERY_LEVEL,
    )
    op_select_implmode: str | None = choice(
        *("high_precision", "high_precision_for_all", "high_performance_for_all"),
        "high_performance",
        about="Picks faster or exact functions for the whole model. Without it they are exact.",
        required=False,
        key="ge.opSelectImplmode",
        levels=EVERY_LEVEL,
    )
    optypelist_for_implmode: tuple[str, ...] | None = option(
        partial(names, separator=","),
        "Gelu,Tanh",
        "The only operator types that op_select_implmode applies to.",
        key="ge.optypelistForImplmode",
        levels=EVERY_LEVEL,
    )
    exclude_engines: tuple[str, ...] | None = option(
        _engines,
        "AiCore|AiVec",
        f"The [engines](engines.md) that run nothing, out of {', '.join(ENGINES)}.",
        key="ge.exec.exclude_engines",
        levels=EVERY_LEVEL,
        atc_flag=False,
    )
    op_info_dir: str | None = option(
        path,
        "my_op_info",
        "A folder with your own [operator info files and init.conf](engines.md#operator-info). "
        "Defaults to $GRAPHSINK_OP_INFO_DIR.",
    )

    @property
    def precision(self) -> str:
        """One of MODES."""
        return self.precision_mode or self.precision_mode_v2 or ORIGIN

    @property
    def half(self) -> str:
        """The type to which the mode lowers float32."""
        return "bfloat16" if self.precision in (MIXED_BF16, TO_BF16) else "float16"

    def check(self) -> None:
        if self.precision_mode and self.precision_mode_v2:
            message = "precision_mode and precision_mode_v2 exclude one another"
            raise OptionError(message, hint="leave one out", code="E10001")
        if self.modify_mixlist and self.precision not in (MIXED, MIXED_BF16):
            message = f"modify_mixlist needs precision_mode={MIXED} or {MIXED_BF16}"
            raise OptionError(message, hint="set that, or leave the file out", code="E10001")
        if self.optypelist_for_implmode and not (self.op_select_implmode or self.op_precision_mode):
            raise OptionError(
                "optypelist_for_implmode needs op_select_implmode",
                hint="add op_select_implmode=high_performance",
                code="E10003",
            )

    def warnings(self) -> Iterator[str]:
        if self.op_precision_mode and (self.op_select_implmode or self.optypelist_for_implmode):
            yield "op_precision_mode overrides op_select_implmode and optypelist_for_implmode"
