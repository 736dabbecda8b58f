"""Kernels under debugging: which flags each one gets, and the files that it leaves."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from graphsink.backends.host.emitted import Emitted
from graphsink.backends.interface import Sources
from graphsink.errors import file_errors
from graphsink.ir import Expr, Symbol, dims
from graphsink.options import Options
from graphsink.options.debugging import FLAGS_OF_LEVEL
from graphsink.schedule.kernels import Kernel, Weights
from graphsink.schedule.program import SuperKernel, Task
from graphsink.schedule.scalars import Buffer, Scalar

_SANITIZER = ("instrumentation-with-call-threshold=0", "stack=0", "globals=0", "opt=0")
COMPILER_FLAGS = {
    "oom": (
        "-fsanitize=kernel-address",
        *(f"-mllvm=-asan-{x}" for x in (*_SANITIZER, "kernel-mem-intrinsic-prefix")),
    ),
    "ccec_O0": ("-O0",),
    "ccec_g": ("-g", "-fdebug-compilation-dir=."),
}


def flags_of(task: Task, options: Options) -> frozenset[str]:
    """A SuperKernel and its members get the same flags."""
    flags, config = frozenset(FLAGS_OF_LEVEL[options.op_debug_level]), options.op_debug_config
    nodes = {name for launch in task.launches for name in launch.origins}
    applies = config and (config.scope is None or not nodes.isdisjoint(config.scope))
    return flags | config.flags if config and applies else flags


def compiler_flags(task: Task, options: Options) -> tuple[str, ...]:
    flags = flags_of(task, options)
    return tuple(each for name, own in COMPILER_FLAGS.items() if name in flags for each in own)


class Use(NamedTuple):
    name: str
    emitted: Emitted
    part: Task  # what the function computes
    task: Task  # the same, or the SuperKernel that it is a member of


def uses(sources: Sources) -> list[Use]:
    """Of every function: the kernels, then the SuperKernels that call them."""
    kernels = [Use(*sources.launches[x], x, task) for task in sources.tasks for x in task.launches]
    joined = (task for task in sources.tasks if isinstance(task, SuperKernel))
    return kernels + [Use(*sources.tasks[task], task, task) for task in joined]


def write_files(uses: Iterable[Use], options: Options, objects: Mapping[str, bytes]) -> None:
    """Equal kernels share their files, which list each use."""
    folder = Path(options.debug_dir or os.environ.get("ASCEND_WORK_PATH") or ".", "kernel_meta")
    by_name: dict[str, list[Use]] = {}
    for use in uses:
        by_name.setdefault(use.name, []).append(use)
    for name, same in by_name.items():
        wanted = frozenset().union(*(flags_of(use.task, options) for use in same))
        source, first = same[0].emitted.source, same[0].part
        files: dict[str, Any] = {}
        if "dump_bin" in wanted:
            launches = [_launch(use.part, use.emitted) for use in same]
            files[".o"] = objects[name]
            files[".json"] = {"kernel": name, "flags": sorted(wanted), "launches": launches}
        if "dump_cce" in wanted:
            files[".cce"] = source.encode()
        if "dump_loc" in wanted:
            nodes = list(dict.fromkeys(node for use in same for node in _nodes(use.part)))
            place = {"file": f"{name}.cce", "lines": [1, source.count("\n")]}
            files["_loc.json"] = {"kernel": name, "nodes": nodes, **place}
        if "dump_compute" in wanted:
            steps = [_Computation().of(launch.kernel) for launch in first.launches]
            files["_compute.json"] = {"kernel": name, "nodes": _nodes(first), "computes": steps}
        for suffix, content in files.items():
            _write(folder / f"{name}{suffix}", content)


def _write(path: Path, content: Any) -> None:
    data = content if isinstance(content, bytes) else f"{json.dumps(content, indent=1)}\n".encode()
    with file_errors(f"write {path}", hint="give another folder as debug_dir"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def _nodes(task: Task) -> list[str]:
    return list(dict.fromkeys(name for launch in task.launches for name in launch.origins))


def _launch(task: Task, emitted: Emitted) -> dict[str, Any]:
    plain = _Computation().plain
    buffers = [
        {"dtype": b.dtype.name, "elements": plain(b.size), "written": b in task.results}
        for b in emitted.buffers
    ]
    tiling = {name: plain(value) for name, value in vars(emitted.tiling).items()}
    return {"nodes": _nodes(task), "buffers": buffers, "sizes": plain(emitted.sizes), **tiling}


class _Computation:
    """A kernel's expressions as a list of steps, each of which names earlier ones as `%number`."""

    def __init__(self) -> None:
        self.steps: dict[Scalar, dict[str, Any]] = {}
        self.buffers: dict[Buffer, str] = {}
        self.loops: dict[Symbol, str] = {}

    def of(self, kernel: Kernel) -> dict[str, Any]:
        fields = self._fields(kernel)
        loops = {name: self.plain(loop.extent) for loop, name in list(self.loops.items())}
        steps = list(self.steps.values())
        return {"kind": type(kernel).__name__, **fields, "extents": loops, "steps": steps}

    def _fields(self, item: Kernel | Scalar) -> dict[str, Any]:
        return {name: self.plain(getattr(item, name)) for name in item.__match_args__}

    def plain(self, item: Any) -> Any:
        match item:
            case Scalar() if item in self.steps:
                return self.steps[item]["id"]
            case Scalar():
                fields = self._fields(item)
                self.steps[item] = {"id": f"%{len(self.steps)}", "is": type(item).__name__} | fields
                return self.plain(item)
            case Buffer():
                return self.buffers.setdefault(item, f"buffer{len(self.buffers)}")
            case Weights():
                return f"{item.dtype.name} weights {list(item.array.shape)}"
            case Expr():
                return dims.formula(item, self._atom)
            case tuple() | list():
                return [self.plain(each) for each in item]
            case int() | str():
                return item
        return getattr(item, "name", None) or str(item)

    def _atom(self, atom: dims.Atom) -> str:
        if isinstance(atom, dims.Call):
            return f"{atom.name}({self.plain(atom.a)}, {self.plain(atom.b)})"
        assert isinstance(atom, Symbol)
        if type(atom) is Symbol:
            return atom.name
        return self.loops.setdefault(atom, f"i{len(self.loops)}")
