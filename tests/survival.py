"""Models and processes for the tests of faults."""

import os
import select
import signal
import subprocess
import sys
import time
import traceback
from contextlib import contextmanager

import numpy as np
from onnx import TensorProto, helper
from support import model, node, random

X, W = random(64, 256), random(256, 256) / 16
PATIENCE = 120  # seconds; only a hang takes this long


def layer(w=W):
    """For any number of rows."""
    nodes = [node("MatMul", "x w", "a"), node("Relu", "a", "b"), node("MatMul", "b w")]
    return model(nodes, {"x": X}, {"w": w}, shapes={"x": ["rows", 256]})


def assert_layer(compiled, x=X, w=W):
    np.testing.assert_allclose(compiled.run({"x": x})["y"], np.maximum(x @ w, 0) @ w, atol=1e-4)


def loop(op="Neg"):
    """Applies `op` to `x`, `n` times."""
    turn = helper.make_tensor_value_info("i", TensorProto.INT64, ())
    go_on = helper.make_tensor_value_info("c", TensorProto.BOOL, ())
    a, b = (helper.make_tensor_value_info(name, TensorProto.FLOAT, X.shape) for name in "ab")
    body = helper.make_graph([node(op, "a", "b")], "body", [turn, go_on, a], [go_on, b])
    return model([node("Loop", "n _ x", body=body)], {"n": np.array(0), "x": X})


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_mapped(path):
    with open("/proc/self/maps") as maps:
        return str(path) in maps.read()


def in_fork(check):
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(PATIENCE)
            check()
            os._exit(0)
        finally:
            os.write(2, traceback.format_exc().encode())
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@contextmanager
def python(script, folder, **environment):
    """A process in a group of its own, which takes Ctrl-C as it would at a terminal."""
    start = "import os, resource, signal, sys, time, numpy as np, graphsink\n"
    start += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    with subprocess.Popen(
        [sys.executable, "-u", "-c", start + script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def next_line(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    return process.stdout.readline().decode().strip()


def output(script, folder, **environment):
    with python(script, folder, **environment) as process:
        text = process.communicate(timeout=PATIENCE)[0].decode()
    assert process.returncode == 0
    return text.splitlines()
