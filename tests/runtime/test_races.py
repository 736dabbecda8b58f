import platform
import shutil
import subprocess
from pathlib import Path

import pytest

import graphsink

NATIVE = Path(graphsink.__file__).parent / "runtime" / "native"


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc, for its ThreadSanitizer")
def test_the_pool_and_the_streams_have_no_races(tmp_path):
    sources = Path(__file__).with_name("races.c"), *NATIVE.glob("*.c")
    flags = "-fsanitize=thread", "-O1", "-g", f"-I{NATIVE}", "-o", tmp_path / "races"
    subprocess.run(["gcc", *flags, *sources], check=True)
    # Older sanitizers cannot map their shadow memory beside randomised addresses.
    command = ["setarch", platform.machine(), "-R", tmp_path / "races"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
