"""The headers that programs include."""

import shutil
import subprocess
from pathlib import Path

import pytest

import graphsink
from graphsink.runtime.library import host_instruction_set

PACKAGE = Path(graphsink.__file__).parent
RUNTIME, CANN = PACKAGE / "runtime", PACKAGE / "compat/cann/runtime/include"
STRICT = "-Wall", "-Wextra", "-Wpedantic", "-Werror"

pytestmark = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")


@pytest.mark.parametrize("language", ["-xc -std=c11", "-xc++ -std=c++11", "-xc++ -std=c++20"])
def test_each_header_stands_alone(language):
    headers = [RUNTIME / "native/graphsink.h", RUNTIME / "native/abi.h", *CANN.rglob("*.h")]
    for header in headers:
        command = ["g++", *language.split(), *STRICT, "-fsyntax-only", f"-I{CANN}", "-"]
        subprocess.run(command, input=f'#include "{header}"\n', text=True, check=True)


def test_a_cpp_program_links_against_the_runtime(tmp_path):
    source = '#include <cstdio>\n#include "graphsink.h"\n'
    source += "int main() { std::puts(gs_host_instruction_set()); }\n"
    command = ["g++", "-xc++", "-", f"-I{RUNTIME}/native", f"-L{RUNTIME}", "-lgraphsink"]
    command += [f"-Wl,-rpath,{RUNTIME}", "-o", tmp_path / "main"]
    subprocess.run(command, input=source, text=True, check=True)
    assert subprocess.check_output(tmp_path / "main", text=True).strip() == host_instruction_set()
