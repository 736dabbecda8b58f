"""`graphsink compare`: where, and why, a build departs from its source model."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from graphsink.cli.display import show, table
from graphsink.cli.models import check_output, open_source, progress_bar
from graphsink.cli.process import interruptible
from graphsink.errors import ModelError, OptionError
from graphsink.ir import printer
from graphsink.options import suggestion
from graphsink.runtime.npz import read_arrays, write_arrays
from graphsink.runtime.om import is_compiled, replacing
from graphsink.tools.compare.diagnosis import Diagnosis, output_errors
from graphsink.tools.compare.keeping import Search
from graphsink.tools.compare.runs import Build, Reference

TOLERANCE, LOW_PRECISION_TOLERANCE = 1e-4, 1e-2


def main(arguments: Namespace) -> int:
    _check(arguments)
    feeds = {} if arguments.input is None else read_arrays(arguments.input)
    source, options = open_source(arguments, feeds)

    def rebuild(changes: Mapping[str, Any]) -> Build:
        return Build(source, {**options, **changes}, feeds, arguments.threads)

    with interruptible():
        with progress_bar() as report:
            report("building", 0.1)
            build = rebuild({})
            report("interpreting the source graph", 0.5)
            reference = Reference(source, options, feeds)
        usual = LOW_PRECISION_TOLERANCE if build.has_low_precision else TOLERANCE
        tolerance = usual if arguments.tolerance is None else arguments.tolerance
        if arguments.dump is not None:
            _dump(Path(arguments.dump), _matching(arguments.tensor, reference), reference, build)
        rows = (
            (name, f"{error:.1e}", "departs" if error > tolerance else "agrees")
            for name, error in output_errors(reference, build).items()
        )
        show(table(("output", "error", f"within {tolerance:g}"), rows, numbers=["error"]))
        diagnosis = Diagnosis(reference, build, tolerance)
        for label, finding in _findings(diagnosis):
            show(f"{label:<17}{finding}")
        if arguments.write_keep_dtype is not None:
            search = Search(reference, rebuild, tolerance, options.get("keep_dtype"))
            _write_keep_dtype(search, arguments.write_keep_dtype)
        elif diagnosis.wrong_outputs and build.has_low_precision:
            show("--write_keep_dtype FILE searches for nodes to keep in their own dtype.")
    return 1 if diagnosis.wrong_outputs else 0


def _check(arguments: Namespace) -> None:
    if is_compiled(arguments.model):
        message = f"'{arguments.model}' is already compiled, and does not hold its source graph"
        raise ModelError(message, hint="name the source model, with the same build options")
    if arguments.tensor and arguments.dump is None:
        raise OptionError("--tensor needs --dump", hint="name a folder for the tensors")
    if arguments.write_keep_dtype is not None:
        check_output(arguments.write_keep_dtype, arguments.model)


def _findings(diagnosis: Diagnosis) -> Iterator[tuple[str, str]]:
    reference, build = diagnosis.reference, diagnosis.build

    def subject(name: str) -> str:
        node = reference.tensors[name].node
        return f"{node.type} '{node.name}', whose result '{name}'"

    if departures := diagnosis.departures():
        first = departures[0]
        yield "first departure", f"{subject(first)} has an error of {diagnosis.error(first):.1e}"
        overflow = next(filter(diagnosis.overflow, departures), None)
        if overflow != first:
            yield "cause", diagnosis.cause(build.tensors[first].value, reference.array(first))
        if overflow:
            size = f"{diagnosis.overflow(overflow):.3g}"
            yield "first overflow", f"{subject(overflow)} reaches {size}; float16 ends at 65504"
    elif diagnosis.wrong_outputs:  # a node that an option added, such as a Cast, is the first
        name = diagnosis.wrong_outputs[0]
        value = build.source.outputs[list(reference.outputs).index(name)]
        yield "first departure", f"the output '{name}' itself"
        yield "cause", diagnosis.cause(value, reference.stage.array(reference.outputs[name]))


def _matching(patterns: Sequence[str], reference: Reference) -> list[str]:
    found = []
    for pattern in patterns:
        names = [
            name
            for name, tensor in reference.tensors.items()
            if any(x == pattern or fnmatchcase(x, pattern) for x in (name, tensor.node.name))
        ]
        if not names:
            hint = suggestion(pattern, reference.tensors) or "'*' dumps them all"
            raise OptionError(f"--tensor: no node or result matches '{pattern}'", hint=hint)
        found += names
    return found


def _dump(folder: Path, names: Sequence[str], reference: Reference, build: Build) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    graphs = [("source", build.source), *((name, trail.after) for name, trail in build.passes)]
    for number, (name, graph) in enumerate(graphs):
        with replacing(folder / f"{number:02}-{name.lower()}.txt") as file:
            file.write(f"{printer.show(graph)}\n".encode())
    for stem, side in (("source", reference), ("build", build)) if names else ():
        arrays = {name: array for name in names if (array := side.array(name)) is not None}
        write_arrays(str(folder / f"{stem}.npz"), arrays)
        for name in (name for name in names if name not in arrays):
            show(f"{stem}.npz lacks '{name}', which is dead code that cannot run")


def _write_keep_dtype(search: Search, path: str) -> None:
    with progress_bar() as report:
        report("searching for nodes to keep", 0)
        lines = search.run()
    if lines is None:
        message = f"no keep_dtype file brings the build within {search.tolerance:g}"
        raise OptionError(message, hint="the error does not come from low precision alone")
    with replacing(path) as file:
        file.write(search.text(lines).encode())
    error = search.error(lines)
    show(f"wrote {path}: with {len(lines)} more kept, the largest error is {error:.1e}")
