"""C to a shared object, with the Clang and LLD that the `ziglang` wheel ships."""

import hashlib
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import as_completed
from functools import cache, partial
from importlib.metadata import version
from importlib.resources import files
from logging import Logger
from pathlib import Path

from graphsink.backends.cpu.plans.targets import Target
from graphsink.backends.cpu.toolchain.cache import KernelCache
from graphsink.backends.host.driver_data import INTERPRETER, DriverData
from graphsink.errors import BuildError
from graphsink.options import logs
from graphsink.runtime.cores import thread_pool
from graphsink.runtime.temporaries import scratch_folder

INCLUDES = (Path(__file__).parents[1] / "include", Path(__file__).parents[3] / "runtime" / "native")
# No fast-math and no implicit FMA: results follow IEEE 754 and the source, whatever the optimiser.
FLAGS = (
    *("-std=gnu17", "-g0", "-fPIC", "-fvisibility=hidden", "-ffreestanding", "-nostdinc"),
    *("-fno-math-errno", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"),
    *("-fno-stack-protector", "-fno-asynchronous-unwind-tables", "-fno-ident", "-w"),
)


def zig(*arguments: str, folder: str | Path) -> None:
    command = [str(files("ziglang") / "zig"), *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        message = f"cannot start the C compiler: {error}"
        raise BuildError(message, hint="reinstall ziglang") from None
    if status := done.returncode:
        raise BuildError(f"the C compiler failed with status {status}:\n{done.stderr[:4000]}")


@cache
def _fingerprint() -> bytes:
    """Of the compiler and the headers."""
    headers = (path.read_bytes() for folder in INCLUDES for path in sorted(folder.glob("*.h")))
    return hashlib.sha256(version("ziglang").encode() + b"".join(headers)).digest()


def build_library(
    kernels: Mapping[str, str],
    driver: str | DriverData,
    target: Target,
    report: Callable[[float], None] = lambda share: None,
    cached: KernelCache | None = None,
    own_flags: Mapping[str, tuple[str, ...]] = {},
    logger: Logger = logs.SHARED,
    ready: Mapping[str, bytes] = {},
) -> tuple[bytes, dict[str, bytes]]:
    """Compiles each kernel's source, under its name, and links them with the driver.

    Gives the library and each object file, also those of kernels that were `ready` before.
    """
    objects = {name: code for name, code in ready.items() if name != "driver"}

    def compile_one(name: str, source: str, *more: str) -> bool:
        """Says whether it took the compiler."""
        flags = [*target.flags, *FLAGS, f"-DGS_LANES={target.lanes}", *more]
        key = hashlib.sha256(_fingerprint() + repr((flags, source)).encode()).hexdigest()
        path, stored = Path(folder, f"{name}.o"), objects.get(name) or (cached and cached.get(key))
        if stored:
            path.write_bytes(stored)
        else:
            # The suffix is the one under which debugging keeps the source, so a debugger finds it.
            Path(folder, f"{name}.cce").write_text(source)
            includes = (f"-I{each}" for each in INCLUDES)
            zig("clang", "-c", "-xc", f"{name}.cce", *flags, *includes, folder=folder)
            if cached:
                cached.put(key, path.read_bytes())
        objects[name] = stored or path.read_bytes()
        logger.debug(f"{name} {'came from the kernel cache' if stored else 'was compiled'}")
        return not stored

    # A driver in C is one long function that runs once, so optimising it would gain nothing.
    first = (driver, "-O0") if isinstance(driver, str) else (INTERPRETER, "-O2")
    units = [partial(compile_one, "driver", *first)]
    for name, source in sorted(kernels.items(), key=lambda item: -len(item[1])):
        own = own_flags.get(name, ())
        units.append(partial(compile_one, name, source, "-O2", f"-DKERNEL={name}", *own))
    with scratch_folder() as folder:
        pool, compiled = thread_pool(), 0
        try:
            jobs = [pool.submit(unit) for unit in units]
            for done, job in enumerate(as_completed(jobs), 1):
                compiled += job.result()
                report(done / len(jobs))
        finally:
            pool.shutdown(cancel_futures=True)
        logger.info(f"compiled {compiled} of {len(jobs)} C files; the others were cached")
        if cached:
            cached.trim()
        inputs = [f"{name}.o" for name in ("driver", *kernels)]
        if isinstance(driver, DriverData):
            Path(folder, "driver.bin").write_bytes(driver.words)
            Path(folder, "entries.ld").write_text(driver.linker_script)
            inputs += ["-T", "entries.ld", "-b", "binary", "driver.bin"]
        zig("ld.lld", "-shared", "-z", "defs", "-o", "model.so", *inputs, folder=folder)
        return Path(folder, "model.so").read_bytes(), objects
