"""The pipeline, from a source model to an `.om` file."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from graphsink import banks, cpu, frontends, passes
from graphsink.cpu.cache import KernelCache
from graphsink.cpu.targets import find_target
from graphsink.cpu.toolchain import build_library
from graphsink.errors import BuildError
from graphsink.ir import Module
from graphsink.manifest import describe
from graphsink.options import Options
from graphsink.passes import engines
from graphsink.runtime.model import Model, check_threads
from graphsink.runtime.om import replacing, write_container
from graphsink.schedule import schedule

Progress = Callable[[str, float], None]  # the stage, and the share of the work that is done
Result = TypeVar("Result")
CHAINS = "super_kernels"
OPTIONAL = (*passes.OPTIONAL, CHAINS)  # what a model can be faster without; banks name these


def _silent(stage: str, share: float) -> None:
    pass


@dataclass(frozen=True)
class Choices:
    """Where a build departs from the defaults because tuning measured a gain."""

    skipped: tuple[str, ...] = ()  # optional passes
    plans: Mapping[str, Any] = field(default_factory=dict)  # by problem


def compile_model(
    source: Any, threads: int | None, keywords: Mapping[str, Any], report: Progress = _silent
) -> Model:
    check_threads(threads)
    options = Options.parse(keywords)
    return in_memory(lambda file: build(source, options, file, report), threads)[0]


def compile_to_file(
    source: Any, options: Options, path: str | os.PathLike[str], report: Progress = _silent
) -> None:
    """If the build fails, an existing file stays as it was."""
    if options.external_weight:
        in_memory(lambda file: build(source, options, file, report), 1)[0].save(path)
        return
    with replacing(path) as file:
        build(source, options, file, report)


def in_memory(write: Callable[[BinaryIO], Result], threads: int | None) -> tuple[Model, Result]:
    """Opens the `.om` that `write` makes, with no file on disk."""
    try:
        with open(os.memfd_create("graphsink-model"), "r+b") as file:
            result = write(file)
            return Model(file.fileno(), threads, "the model"), result
    except OSError as error:
        raise BuildError(f"the build failed: {error}") from None


def build(source: Any, options: Options, file: BinaryIO, report: Progress = _silent) -> None:
    report("reading the model", 0)
    module = frontends.read(source, options)
    assemble(module, options, _banked_choices(module, options), file, report)


def assemble(
    module: Module, options: Options, choices: Choices, file: BinaryIO, report: Progress = _silent
) -> cpu.Sources:
    target = find_target(options.target)
    report("optimising", 0.15)
    module = module.transformed(lambda graph: passes.optimize(graph, options, choices.skipped))
    module = engines.lowered(module)
    program = schedule(module, options, target.l2_bytes, chains=CHAINS not in choices.skipped)
    report("writing kernels", 0.25)
    sources = cpu.generate(program, target, options, choices.plans)
    done = iter(range(len(sources.functions) + 1))

    def compiled_one() -> None:
        report("compiling kernels", 0.3 + 0.55 * next(done) / (len(sources.functions) or 1))

    cache = _kernel_cache(options, target.instruction_set)
    code = build_library(sources.functions, sources.driver, target, compiled_one, cache)
    report("packing weights", 0.85)
    manifest = describe(program, sources, target, options)
    if options.external_weight:
        readers = (
            (buffer, "".join(launch.origins[:1]))
            for launch, (_, emitted) in sources.launches.items()
            for buffer in emitted.buffers
        )
        manifest["external_weights"] = sources.weights.parts(readers)
    write_container(file, target.instruction_set, manifest, code, sources.weights)
    report("done", 1)
    return sources


def _banked_choices(module: Module, options: Options) -> Choices:
    target = find_target(options.target)
    plans, bank = (
        banks.Bank.of_operators(options, target).read(),
        banks.Bank.of_models(options, target),
    )
    # Leaving a pass out changes rounding, and the bank knows each batch size as its own model.
    models = bank.read() if bank and not options.batch_invariant else {}
    match models and models.get(banks.model_key(module)):
        case {"skip": list(names)}:
            return Choices(tuple(names), plans)
    return Choices((), plans)


def _kernel_cache(options: Options, instruction_set: str) -> KernelCache | None:
    if options.op_compiler_cache_mode == "disable":
        return None
    folder = options.op_compiler_cache_dir or os.environ.get("ASCEND_CACHE_PATH") or "~/atc_data"
    cache = KernelCache(Path(os.path.expanduser(folder)), instruction_set)
    if options.op_compiler_cache_mode == "force":
        cache.clear()
    return cache
