"""`last_logits` gives the last position of what ONNX Runtime gives, and computes little else."""

import numpy as np
import onnx
import pytest
from support import assert_close, model, node, random, run_interpreter, run_onnxruntime

import graphsink
from graphsink import OptionError, prepare
from graphsink.cli import main
from graphsink.ops.products import MatMul
from graphsink.options import Options

X = {"x": random(2, 5, 32)}
OPEN = {"x": ["batch", "length", 32]}
CODES = np.random.default_rng(0).integers(0, 256, (32, 1, 16), np.uint8)
WEIGHTS = {
    "w": random(32, 32) / 6,
    "gain": random(32),
    "bytes": (random(32, 32) * 20).astype(np.int8),
    "codes": CODES,
    "scales": random(32, 1) / 20,
    "flat": np.array([-1, 32]),
    "one": np.array(1),
}
NBITS = {"domain": "com.microsoft", "K": 32, "N": 32, "block_size": 32}
# What leads from `x` to `h`, and how many of its products still need every position.
BODIES = {
    "residual": (0, [
        node("LayerNormalization", "x gain", "n"), node("MatMul", "n w", "m"),
        node("Split", "m", "a b", axis=2, num_outputs=2), node("Softmax", "a", "s"),
        node("Concat", "b s", "c", axis=2), node("Add", "c x", "h"),
    ]),
    "flattened": (0, [
        node("Shape", "x", "shape"), node("Reshape", "x flat", "f"), node("Gemm", "f w gain", "g"),
        node("Gemm", "g w", "gg"), node("Reshape", "gg shape", "h"),
    ]),
    "flattened_time_first": (1, [
        node("Transpose", "x", "t", perm=[1, 0, 2]), node("Shape", "t", "shape"),
        node("Reshape", "t flat", "f"), node("Gemm", "f w", "g"), node("Softmax", "g", "s", axis=0),
        node("Gemm", "s w", "gg"), node("Reshape", "gg shape", "r"),
        node("Transpose", "r", "h", perm=[1, 0, 2]),
    ]),
    "scrambled": (1, [
        node("MatMul", "x w", "m"), node("Transpose", "m", "t", perm=[0, 2, 1]),
        node("Shape", "x", "shape"), node("Reshape", "t shape", "h"),
    ]),
    "attention": (1, [
        node("MatMul", "x w", "k"), node("Transpose", "k", "kt", perm=[0, 2, 1]),
        node("MatMul", "x kt", "s"), node("Softmax", "s", "p"), node("MatMul", "p x", "h"),
    ]),
    "mean_of_positions": (1, [
        node("MatMul", "x w", "m"), node("ReduceMean", "m", "mean"), node("Sub", "m mean", "h"),
    ]),
    "running_total": (1, [node("MatMul", "x w", "m"), node("CumSum", "m one", "h")]),
    "blocks": (0, [node("MatMulNBits", "x codes scales", "h", **NBITS)]),
    "dynamic": (0, [
        node("DynamicQuantizeLinear", "x", "q scale zero"),
        node("MatMulInteger", "q bytes zero", "i"), node("Cast", "i", "f", to=1),
        node("Mul", "f scale", "h"),
    ]),
}  # fmt: skip


def decoder(body, shapes=OPEN, outputs="logits"):
    nodes = [*BODIES[body][1], node("MatMul", "h w", "logits")]
    return model(nodes, X, WEIGHTS, outputs, shapes=shapes)


def expected(proto, feeds):
    results = run_onnxruntime(proto, feeds)
    return results | {"logits": results["logits"][:, -1:]}


def long_products(proto):
    graph = prepare.read(proto, Options(last_logits=True)).variants[-1].graph
    return sum(isinstance(n.op, MatMul) and n.output.shape[-2] > 2 for n in graph.nodes)


@pytest.mark.parametrize("body", BODIES)
def test_it_gives_the_last_position(body):
    fixed, built = decoder(body, None), graphsink.compile(decoder(body), last_logits=True)
    assert long_products(fixed) == BODIES[body][0]
    assert_close(run_interpreter(fixed, X, last_logits=True), expected(fixed, X), atol=1e-4)
    for feeds in X, {"x": random(3, 1, 32)}:
        assert_close(built.run(feeds), expected(decoder(body), feeds), atol=1e-4)


def test_other_outputs_keep_every_position():
    proto = decoder("residual", outputs="m logits")
    assert_close(graphsink.compile(proto, last_logits=True).run(X), expected(proto, X))


def test_with_a_state_the_only_other_output_is_cut():
    nodes = [node("Concat", "past x", "present", axis=1), node("CumSum", "present one", "y")]
    shapes = {"x": [2, "new", 32], "past": [2, "old", 32]}
    proto = model(nodes, X | {"past": X["x"]}, WEIGHTS, "present y", shapes=shapes)
    built = graphsink.compile(proto, state="auto", last_logits=True)
    state = built.new_state()
    for turn in 1, 2:
        assert_close(built.run(X, state=state), {"y": turn * X["x"].sum(1, keepdims=True)})
    assert state.length == 10


def test_a_run_needs_a_token():
    built = graphsink.compile(decoder("flattened"), last_logits=True)
    with pytest.raises(graphsink.RunError, match="last_logits needs at least one token"):
        built.run({"x": random(2, 0, 32)})


@pytest.mark.parametrize(
    ("outputs", "message"), [("g h", "needs an output 'logits'"), ("g", "finds no positions")]
)
def test_a_model_without_logits_is_refused(outputs, message):
    with pytest.raises(OptionError, match=message):
        graphsink.compile(decoder("flattened", outputs=outputs), last_logits=True)


def test_the_flag_takes_no_value(tmp_path):
    onnx.save(proto := decoder("residual"), source := tmp_path / "m.onnx")
    assert not main(["compile", "--last_logits", str(source), "-o", str(tmp_path / "m.om")])
    assert_close(graphsink.load(tmp_path / "m.om").run(X), expected(proto, X))


def test_a_torch_program():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layers = torch.nn.Linear(32, 16), torch.nn.GELU(), torch.nn.Linear(16, 9)
    net, x = torch.nn.Sequential(*layers), torch.from_numpy(X["x"])
    program = torch.export.export(net, (x,), dynamic_shapes=[{1: torch.export.Dim("length")}])
    built = graphsink.compile(program, last_logits=True)
    [got] = built.run({"input": X["x"]}).values()
    np.testing.assert_allclose(got, net(x)[:, -1:].detach(), atol=1e-5)
