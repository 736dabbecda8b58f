"""The C of small models, so that a change to the compiler shows what it does to its output.

After a change that is meant to alter it, run with UPDATE_GOLDEN=1, and review the difference.
"""

import io
import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from cpu.formulas import feed, op, to_onnx, weight

from graphsink.build import pipeline
from graphsink.options import Options

FOLDER = Path(__file__).with_name("golden")
SAME = [1, 1, 1, 1]
LOOP = """<ir_version: 10, opset_import: ["": 21]> g (float[4] x, int64 n) => (float[4] y) {
    y = Loop(n, , x) <body = b (int64 i, bool c, float[4] s) => (bool k, float[4] t) {
        k = Identity(c)
        t = Tanh(s)
    }>
}"""


def dense(x, inputs, outputs):
    return op("Relu", x @ weight(inputs, outputs) + weight(outputs))


def tokens(*shape):
    return feed(*shape, fill=lambda generator, shape: np.zeros(shape, np.int64))


def attention():
    scores = feed(2, 12, 16) @ feed(2, 40, 16).transpose(0, 2, 1) * 0.25
    return op("Softmax", scores) @ feed(2, 40, 16)


def separable():
    x = op("Conv", feed(1, 3, 32, 32), weight(32, 3, 1, 1))
    return op("Conv", op("Relu", x), weight(32, 1, 3, 3), group=32, pads=SAME)


def towers():
    return dense(feed(1, 64), 64, 64) * op("Tanh", dense(feed(1, 128), 128, 64) @ weight(64, 64))


MODELS = {  # each with its options
    "dense": (dense(feed(8, 64), 64, 32), {}),
    "dense_avx2_open_batch": (dense(feed("n", 64), 64, 20), {"target": "x86-64-v3"}),
    "dense_float16": (
        dense(dense(feed(300, 40), 40, 48), 48, 16),
        {"precision_mode": "force_fp16"},
    ),
    "dense_generic": (feed(8, 64) @ weight(64, 32), {"jit_compile": 0}),
    "deep_products": (feed(20, 9000) @ feed(9000, 64) + feed(1, 700) @ weight(700, 64), {}),
    "few_rows": (feed(1, 1024) @ weight(1024, 512), {}),
    "winograd": (op("Conv", feed(1, 64, 16, 16), weight(64, 64, 3, 3), pads=SAME), {}),
    "separable_neon": (separable(), {"target": "aarch64"}),
    "attention": (attention(), {}),
    "layer_norm_level_2": (
        op("LayerNormalization", op("Gather", weight(50, 40), tokens("n")), weight(40), weight(40)),
        {"deterministic": 1, "deterministic_level": 2},
    ),
    "pool_and_concat": (
        op("Concat", op("MaxPool", feed(1, 2, 40), kernel_shape=[3]), feed(1, 2, 5), axis=2),
        {},
    ),
    "super_kernel": (dense(dense(feed(16, 64), 64, 128), 128, 32), {}),
    "streams": (towers(), {"multi_stream_parallel_mode": "LoadBalance:2"}),
    "loop": (onnx.parser.parse_model(LOOP), {}),
}


@pytest.mark.parametrize("name", MODELS)
def test_golden_c(name):
    source, keywords = MODELS[name]
    proto = source if isinstance(source, onnx.ModelProto) else to_onnx({"y": source})
    sources = pipeline.build(proto, Options.parse({"target": "x86-64-v4"} | keywords), io.BytesIO())
    files = sources.functions | ({"driver": sources.driver} if type(sources.driver) is str else {})
    text = "\n".join(f"// ---- {title}\n{code}" for title, code in files.items())
    if os.environ.get("UPDATE_GOLDEN"):
        (FOLDER / f"{name}.c").write_text(text)
    assert text == (FOLDER / f"{name}.c").read_text()
