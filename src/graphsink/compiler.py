"""The pipeline, from a source model to an `.om` file."""

import os
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO

from graphsink import cpu, frontends, passes
from graphsink.cpu.targets import find_target
from graphsink.cpu.toolchain import build_library
from graphsink.errors import BuildError
from graphsink.manifest import describe
from graphsink.options import Options
from graphsink.runtime.model import Model, check_threads
from graphsink.runtime.om import write_container
from graphsink.schedule import schedule

Progress = Callable[[str, float], None]  # the stage, and the share of the build that is done


def build(
    source: Any, options: Options, file: BinaryIO, report: Progress = lambda *_: None
) -> None:
    target = find_target(options.target)
    report("reading the model", 0)
    module = frontends.read(source, options)
    report("optimising", 0.15)
    program = schedule(module.transformed(passes.optimize))
    report("writing kernels", 0.25)
    sources = cpu.generate(program, target)
    done = iter(range(len(sources.functions) + 1))

    def compiled_one() -> None:
        report("compiling kernels", 0.3 + 0.55 * next(done) / (len(sources.functions) or 1))

    code = build_library(sources.functions, sources.driver, target, compiled_one)
    report("packing weights", 0.85)
    manifest = describe(program, sources, target)
    write_container(file, target.instruction_set, manifest, code, sources.weights)
    report("done", 1)


def compile_model(
    source: Any,
    threads: int | None,
    keywords: Mapping[str, Any],
    report: Progress = lambda *_: None,
) -> Model:
    check_threads(threads)
    options = Options.parse(keywords)
    try:
        with open(os.memfd_create("graphsink-model"), "r+b") as file:
            build(source, options, file, report)
            return Model(file.fileno(), threads, "the model")
    except OSError as error:
        raise BuildError(f"the build failed: {error}") from None
