"""Reads the small files that the options on precision and on operator names point to."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from graphsink.errors import OptionError
from graphsink.options.settings import read_text

LARGEST_FILE = 1 << 24  # characters; operator info files are large
FAST_MODES = ("high_performance", "super_performance")
EXACT_MODE = "high_precision"
CHIP_MODES = (  # these choose between implementations that only Ascend chips have
    *("keep_fp16", "norm_class", "support_out_of_bound_index"),
    *("enable_float_32_execution", "enable_hi_float_32_execution"),
)
COLOURS = {"white-list": "white", "black-list": "black", "gray-list": "grey", "grey-list": "grey"}
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (4, 8, 16, 32, 64)]
DTYPES = {name: name for name in ("float16", "float32", "float64", "bfloat16", "bool", *_INTEGERS)}
DTYPES |= {"float": "float32", "double": "float64", "half": "float16", "bf16": "bfloat16"}

Setting = TypeVar("Setting")


@dataclass(frozen=True)
class Settings(Generic[Setting]):
    """What an option says of single nodes and of operator types."""

    option: str
    by_name: dict[str, Setting] = field(default_factory=dict)
    by_type: dict[str, Setting] = field(default_factory=dict)

    def add(self, subject: str, setting: Setting, line: "Line") -> None:
        """The subject is a node's name, or `OpType::` and a type."""
        typed = re.fullmatch(r"OpType\s*::\s*(.*)", subject)
        table, key = (self.by_type, typed[1]) if typed else (self.by_name, subject)
        if not key:
            raise line.error("it names no operator")
        if table.setdefault(key, setting) != setting:
            raise line.error(f"an earlier line says something else of '{key}'")


class Line(NamedTuple):
    place: str
    text: str

    def error(self, cause: str, hint: str | None = None) -> OptionError:
        return OptionError(f"{self.place}: {cause}", hint=hint, code="E10001")


class PortDtypes(NamedTuple):
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


class ListEdit(NamedTuple):
    to: str | None = None
    out_of: frozenset[str] = frozenset()


def lines(path: str) -> Iterator[Line]:
    """Those that say something, without their comments."""
    for number, text in enumerate(read_text(path, LARGEST_FILE).split("\n"), 1):
        line = Line(f"{path}, line {number}", re.sub(r"(^|\s)[#;].*", "", text).strip())
        if "\N{REPLACEMENT CHARACTER}" in line.text:
            raise line.error("it is not UTF-8 text", "save it as UTF-8")
        if line.text:
            yield line


def json_object(path: str) -> dict[str, Any]:
    """`//` starts a comment."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            repeated = next(key for key, _ in pairs if found.pop(key, pairs) is pairs)
            raise Line(path, "").error(f"the key '{repeated}' is there twice")
        return found

    text = re.sub(r'("(?:\\.|[^"\\\n])*"?)|//.*', r"\1", read_text(path, LARGEST_FILE))
    try:
        content = json.loads(text, object_pairs_hook=distinct)
    except json.JSONDecodeError as error:
        raise Line(f"{path}, line {error.lineno}", "").error(f"not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        content = None
    if not isinstance(content, dict):
        raise Line(f"{path}, line 1", "").error("it must hold one JSON object")
    return content


def dtype_name(text: str, line: Line) -> str:
    """NumPy's name for `float16`, `DT_FLOAT` and their like."""
    if (name := text.strip().lower().removeprefix("dt_")) not in DTYPES:
        raise line.error(f"'{text.strip()}' is not a dtype", f"use one of {', '.join(DTYPES)}")
    return DTYPES[name]


def read_name_map(path: str | None) -> dict[str, str]:
    found = Settings[str]("op_name_map")
    for line in lines(path) if path else ():
        if not (match := re.fullmatch(r"([^:\s]+)\s*:\s*([^:\s]+)", line.text)):
            raise line.error("it must be two operator types with a colon", "as in MyRelu:Relu")
        found.add(match[1], match[2], line)
    return found.by_name


def read_keep_dtype(path: str | None) -> Settings[bool]:
    found = Settings[bool]("keep_dtype")
    for line in lines(path) if path else ():
        found.add(line.text, True, line)
    return found


def read_custom_dtypes(path: str | None) -> Settings[PortDtypes]:
    found = Settings[PortDtypes]("customize_dtypes")
    for line in lines(path) if path else ():
        subject, *parts = re.split(r"(?<=[:,\s])(Input|Output)Dtype\s*:", line.text)
        sides = {side: text.rstrip(", \t") for side, text in zip(*[iter(parts)] * 2, strict=True)}
        if not subject.rstrip().endswith(":") or not 0 < 2 * len(sides) == len(parts):
            hint = "write add_1::InputDtype:float16,float16,OutputDtype:float16"
            raise line.error("it must be an operator, a colon and its dtypes", hint)
        inputs, outputs = (
            tuple(dtype_name(x, line) for x in sides[side].split(",")) if side in sides else ()
            for side in ("Input", "Output")
        )
        found.add(subject.rstrip(": \t"), PortDtypes(inputs, outputs), line)
    return found


def read_implementations(path: str) -> Settings[str]:
    found = Settings[str]("op_precision_mode")
    prefix = (sections := {"ByOpType": "OpType::", "ByNodeName": ""})["ByOpType"]
    for line in lines(path):
        subject, equals, mode = (part.strip() for part in line.text.rpartition("="))
        if not equals and (header := mode.strip("[] \t")) in sections:
            prefix = sections[header]
        elif not equals:
            hint = "write [ByOpType], [ByNodeName] or a line such as Gelu=high_performance"
            raise line.error(f"'{line.text[:80]}' is neither a section nor a setting", hint)
        elif mode not in (*FAST_MODES, EXACT_MODE, *CHIP_MODES):
            raise line.error(f"'{mode}' is not a mode", "use high_performance or high_precision")
        else:
            found.add(prefix + subject, mode, line)
    return found


def read_mixlist(path: str | None) -> Settings[ListEdit]:
    found, file = Settings[ListEdit]("modify_mixlist"), Line(path or "", "")
    hint = 'write {"black-list": {"to-add": ["Exp"], "to-remove": ["Pow"]}}, or white-list'
    for key, changes in json_object(path).items() if path else ():
        if key not in COLOURS or not isinstance(changes, dict):
            raise file.error(f"'{key}' is not a list to edit", hint)
        for action, types in changes.items():
            listed = isinstance(types, list) and all(isinstance(name, str) for name in types)
            if action not in ("to-add", "to-remove") or not listed:
                raise file.error(f"'{action}' of '{key}' is not a list to add or remove", hint)
            for name in map(str.strip, types):
                edit = found.by_type.get(name, ListEdit())
                if action == "to-remove":
                    edit = edit._replace(out_of=edit.out_of | {COLOURS[key]})
                elif edit.to in (None, COLOURS[key]):
                    edit = edit._replace(to=COLOURS[key])
                else:
                    raise file.error(f"'{name}' is added to two lists")
                if edit.to in edit.out_of:
                    raise file.error(f"'{name}' is both added to and removed from '{key}'")
                found.by_type[name] = edit
    return found
