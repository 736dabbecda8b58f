"""A model's bytes do not depend on what the process built before it, or builds beside it."""

import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import onnx
import pytest
from cpu.formulas import feed, op, to_onnx, weight

from graphsink.build import pipeline
from graphsink.ir import Symbol
from graphsink.ir.caching import cached_property
from graphsink.options import Options

# Many symbols, since a set of them iterates in an order that depends on their serials.
CONTROL_FLOW = """<ir_version: 10, opset_import: ["": 21]>
g (float[a, b] x, float[c, b] more, int64 n, bool which) => (float[?, ?] y, int64[?, ?] found) {
    grown = Loop(n, , x) <body = b (int64 i, bool go, float[?, ?] s) => (bool on, float[?, ?] t) {
        on = Identity(go)
        t = Concat<axis = 0>(s, more)
    }>
    y = If(which) <
        then_branch = p () => (float[?, ?] u) { u = Transpose(grown) },
        else_branch = q () => (float[?, ?] v) { v = Relu(more) }
    >
    found = NonZero(y)
}"""


def attention():
    scores = feed("batch", "queries", 16) @ feed("batch", "keys", 16).transpose(0, 2, 1)
    return to_onnx({"y": op("Softmax", scores) @ feed("batch", "keys", 16)})


def image():
    x = op("Conv", feed("n", 3, "height", "width"), weight(8, 3, 3, 3) * weight(8, 1, 1, 1))
    return to_onnx({"y": op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])})


def layers():
    return to_onnx({"y": op("Relu", feed(16, 64) @ weight(64, 128)) @ weight(128, 32)})


BUILDS = [
    (onnx.parser.parse_model(CONTROL_FLOW), {}),
    (onnx.parser.parse_model(CONTROL_FLOW), {"oo_dead_code_elimination": False, "log": "null"}),
    (attention(), {}),
    (attention(), {"jit_compile": 0}),
    (image(), {}),
    (layers(), {"precision_mode": "force_fp16"}),
]


def built(number):
    proto, keywords = BUILDS[number]
    pipeline.build(proto, Options.parse(keywords), file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(scope="module")
def expected():
    return [built(number) for number in range(len(BUILDS))]


@pytest.mark.parametrize("skipped", [1, 2, 1000])
def test_earlier_builds_change_no_byte(expected, skipped):
    for number in reversed(range(len(BUILDS))):
        for _ in range(skipped):
            Symbol("unrelated")
        assert built(number) == expected[number]


def test_builds_on_other_threads_change_no_byte(expected):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # so that the builds take their serials in turns
    try:
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(built, [*range(len(BUILDS))] * 2))
    finally:
        sys.setswitchinterval(interval)
    assert results == expected * 2


def test_a_cached_property_makes_no_other_instance_wait():
    """If it did, two builds could each hold the property that the other needs next."""
    both_inside = threading.Barrier(2)

    class Part:
        @cached_property
        def turn(self):
            return both_inside.wait(timeout=30)

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(lambda part: part.turn, [Part(), Part()])) == [0, 1]
