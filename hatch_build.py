"""Builds the C runtime into the wheel with Zig's Clang, so that no system compiler is needed."""

import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

GLIBC = (2, 28)


class RuntimeHook(BuildHookInterface):
    def initialize(self, version, build_data):
        runtime = Path(self.root, "src", "graphsink", "runtime")
        library, machine = runtime / "libgraphsink.so", platform.machine()
        command = [sys.executable, "-m", "ziglang", "cc", "-shared", "-O2", "-s", "-std=gnu17"]
        command += ["-target", f"{machine}-linux-gnu.{GLIBC[0]}.{GLIBC[1]}", "-mcpu=baseline"]
        command += ["-Wall", "-Wextra", "-Werror", "-fvisibility=hidden", "-Wl,-z,nodelete"]
        # A running process may have the old library mapped, so it is replaced, not overwritten.
        with TemporaryDirectory(dir=runtime) as folder:
            built = Path(folder, library.name)
            subprocess.run([*command, *sorted(runtime.glob("native/*.c")), "-o", built], check=True)
            built.replace(library)
        build_data["artifacts"].append(str(library.relative_to(self.root)))
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{GLIBC[0]}_{GLIBC[1]}_{machine}"
