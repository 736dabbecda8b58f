"""C to a shared object, with the Clang and LLD that the `ziglang` wheel ships."""

import hashlib
import os
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from graphsink.cpu.cache import KernelCache
from graphsink.cpu.targets import Target
from graphsink.errors import BuildError

INCLUDES = (Path(__file__).parent / "include", Path(__file__).parents[1] / "runtime" / "native")
# No fast-math and no implicit FMA: results follow IEEE 754 and the source, whatever the optimiser.
FLAGS = (
    *("-std=gnu17", "-g0", "-fPIC", "-fvisibility=hidden", "-ffreestanding", "-nostdinc"),
    *("-fno-math-errno", "-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"),
    *("-fno-stack-protector", "-fno-asynchronous-unwind-tables", "-fno-ident", "-w"),
)


def zig(*arguments: str, folder: str) -> None:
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
    driver: str,
    target: Target,
    advance: Callable[[], None],
    cached: KernelCache | None = None,
) -> bytes:
    """Compiles each kernel's source, under its name, and links them with the driver."""

    def compile_one(name: str, source: str, *own_flags: str) -> None:
        flags = [*target.flags, *FLAGS, f"-DGS_LANES={target.lanes}", *own_flags]
        key = hashlib.sha256(_fingerprint() + repr((flags, source)).encode()).hexdigest()
        if cached and (code := cached.get(key)):
            Path(folder, f"{name}.o").write_bytes(code)
            return
        Path(folder, f"{name}.c").write_text(source)
        zig("clang", "-c", f"{name}.c", *flags, *(f"-I{path}" for path in INCLUDES), folder=folder)
        if cached:
            cached.put(key, Path(folder, f"{name}.o").read_bytes())

    with TemporaryDirectory(prefix="graphsink-") as folder:
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            # The driver is one long function that runs once, so optimising it would gain nothing.
            jobs = [pool.submit(compile_one, "driver", driver, "-O0")]
            for name, source in sorted(kernels.items(), key=lambda item: -len(item[1])):
                jobs.append(pool.submit(compile_one, name, source, "-O2", f"-DKERNEL={name}"))
            for job in as_completed(jobs):
                job.result()
                advance()
        finally:
            pool.shutdown(cancel_futures=True)
        if cached:
            cached.trim()
        objects = [f"{name}.o" for name in ("driver", *kernels)]
        zig("ld.lld", "-shared", "-z", "defs", "-o", "model.so", *objects, folder=folder)
        return Path(folder, "model.so").read_bytes()
