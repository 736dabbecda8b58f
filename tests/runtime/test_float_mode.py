"""Nothing depends on a thread's floating-point mode, and the caller keeps its own."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import model, node, random
from survival import loop, output

import graphsink

NATIVE = Path(graphsink.__file__).parent / "runtime" / "native"
HOSTILE = """import ctypes, platform
libm, arm = ctypes.CDLL("libm.so.6"), platform.machine() == "aarch64"
def round_up_and_flush():
    libm.fesetround(0x400000 if arm else 0x800)
    libm.fegetenv(mode := (ctypes.c_uint32 * 8)())
    mode[0 if arm else 7] |= 1 << 24 if arm else 0x8040
    libm.fesetenv(mode)
def is_hostile(tiny=np.float32(1e-20), one=np.float32(1)):
    return bool(tiny * tiny == 0 and one + tiny > one and libm.fegetround())
"""


@pytest.mark.parametrize("machine", sorted({platform.machine(), "aarch64"}))
def test_runs_in_c(machine, tmp_path):
    emulator, target = [], "native"
    if machine != platform.machine():
        emulator, target = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"], machine
        if not shutil.which(emulator[0]) or not Path(emulator[-1], "lib").is_dir():
            pytest.skip("needs qemu-aarch64, with a C library")
    square = model([node("Mul", "x x")], {"x": np.ones(1 << 18, np.float32)})
    graphsink.compile(square, target=target).save(tmp_path / "m.om")
    command = [sys.executable, "-m", "ziglang", "cc", "-O2", "-s", "-mcpu=baseline", f"-I{NATIVE}"]
    command += ["-target", f"{machine}-linux-gnu.2.28", "-lm", "-o", tmp_path / "check"]
    source = Path(__file__).with_name("float_mode.c")
    subprocess.run([*command, source, *NATIVE.glob("*.c")], check=True)
    done = subprocess.run([*emulator, "./check", "m.om"], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_builds_streams_and_python_numbers(tmp_path):
    nodes = [node("Mul", "w w", "square"), node("Add", "x square")]
    w = np.append(random(62), [1e-20, 0]).astype(np.float32)
    x = [0.7] * 62 + [0, 1e-40]
    onnx.save(model(nodes, {"x": w}, {"w": w}), tmp_path / "m.onnx")
    graphsink.compile(tmp_path / "m.onnx").save(tmp_path / "usual.om")
    script = f"""feeds = {{"x": {x}}}
round_up_and_flush()
(model := graphsink.compile("m.onnx")).save("hostile.om")
for results in model.run(feeds), model.run_async(feeds).result():
    print(results["y"].tobytes().hex(), is_hostile())"""
    expected = (np.float32(x) + w * w).tobytes().hex()
    assert output(HOSTILE + script, tmp_path) == [f"{expected} True"] * 2
    assert (tmp_path / "hostile.om").read_bytes() == (tmp_path / "usual.om").read_bytes()


def test_a_signal_handler_has_the_callers_mode(tmp_path):
    graphsink.compile(loop()).save(tmp_path / "m.om")
    script = """def handler(*_):
    print(is_hostile())
    libm.fesetround(0)
    raise TimeoutError
model = graphsink.load("m.om", threads=1)
signal.signal(signal.SIGVTALRM, handler)
round_up_and_flush()
signal.setitimer(signal.ITIMER_VIRTUAL, 0.1)
try:
    model.run({"n": 2**62, "x": np.ones((64, 256), "f")})
except TimeoutError:
    print(libm.fegetround())"""
    assert output(HOSTILE + script, tmp_path) == ["True", "0"]
