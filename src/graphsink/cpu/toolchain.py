"""C to a shared object, with the Clang and LLD that the `ziglang` wheel ships."""

import os
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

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
        raise BuildError(
            f"cannot start the C compiler: {error}", hint="reinstall ziglang"
        ) from None
    if done.returncode:
        raise BuildError(
            f"the C compiler failed with status {done.returncode}:\n{done.stderr[:4000]}"
        )


def build_library(
    kernels: Mapping[str, str], driver: str, target: Target, advance: Callable[[], None]
) -> bytes:
    """Compiles each kernel's source, under its name, and links them with the driver."""
    common = [
        *target.flags,
        *FLAGS,
        *(f"-I{path}" for path in INCLUDES),
        f"-DGS_LANES={target.lanes}",
    ]

    def compile_one(name: str, source: str, *flags: str) -> None:
        Path(folder, f"{name}.c").write_text(source)
        zig("clang", "-c", f"{name}.c", *common, *flags, folder=folder)

    with TemporaryDirectory(prefix="graphsink-") as folder:
        pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        try:
            # The driver is one long function that runs once, so optimising it would gain nothing.
            jobs = [pool.submit(compile_one, "driver", driver, "-O0")]
            for name in sorted(kernels, key=lambda name: -len(kernels[name])):
                jobs.append(
                    pool.submit(compile_one, name, kernels[name], "-O2", f"-DKERNEL={name}")
                )
            for job in as_completed(jobs):
                job.result()
                advance()
        finally:
            pool.shutdown(cancel_futures=True)
        objects = [f"{name}.o" for name in ("driver", *kernels)]
        zig("ld.lld", "-shared", "-z", "defs", "-o", "model.so", *objects, folder=folder)
        return Path(folder, "model.so").read_bytes()
