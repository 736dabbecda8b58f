"""`graphsink compare` must find faults that are planted in a rewrite, a kernel and a precision."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import model, node, random, run_onnxruntime

import graphsink
from graphsink import frontends, passes
from graphsink.backends.cpu import generation
from graphsink.cli import main
from graphsink.passes.rewrite import Rule
from graphsink.schedule import kernels
from graphsink.schedule.scalars import Apply, transform
from graphsink.tools.compare.distance import distance
from graphsink.tools.compare.runs import Build

X = {"x": random(1, 4, 16, 16)}
WEIGHTS = {"w1": random(8, 4, 3, 3) / 6, "w2": random(8, 8, 1, 1) / 3, "w3": random(8, 5)}
WEIGHTS |= {name: random(8, seed=k) ** 2 + 0.5 for k, name in enumerate("gbmv")}
NODES = [
    node("Conv", "x w1", "first", name="conv1", pads=[1] * 4),
    node("Relu", "first", "active", name="relu"),
    node("Conv", "active w2", "second", name="conv2"),
    node("BatchNormalization", "second g b m v", "normal", name="norm"),
    node("Tanh", "normal", "bent", name="tanh"),
    node("GlobalAveragePool", "bent", "pooled", name="pool"),
    node("Flatten", "pooled", "flat", name="flatten"),
    node("MatMul", "flat w3", name="fc"),
]


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(flags="", proto=None, feeds=X):
        onnx.save(proto or model(NODES, X, WEIGHTS), "m.onnx")
        np.savez("in.npz", **feeds)
        status = main(f"compare m.onnx --input in.npz {flags}".split())
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--precision_mode force_fp16",
        "--jit_compile 0",
        "--multi_stream_parallel_mode cv",
        "--input_shape x:1~4,4,16,16",
    ],
)
def test_a_right_build_agrees_in_every_tensor(compare, flags):
    status, text = compare(f"{flags} --dump out --tensor *")
    assert status == 0 and "agrees" in text and "first" not in text
    names = " ".join(each.output[0] for each in NODES)
    expected = run_onnxruntime(model(NODES, X, WEIGHTS, names), X)
    for file, tolerance in ("source", 1e-5), ("build", 5e-3 if "fp16" in flags else 1e-5):
        dumped = np.load(f"out/{file}.npz")
        assert list(dumped) == list(expected)
        for name, array in expected.items():
            np.testing.assert_allclose(dumped[name], array, atol=tolerance * np.abs(array).max())


def test_the_graph_after_each_pass_is_dumped(compare):
    compare("--dump out --tensor norm")
    files = sorted(Path("out").glob("*.txt"))
    assert [file.stem[3:] for file in files] == ["source", *passes.PASSES, "decomposition"]
    assert files[0].read_text().count("Transpose") > files[-1].read_text().count("Transpose")
    assert list(np.load("out/build.npz")) == ["normal"]


def test_the_build_under_test_has_the_bytes_of_a_plain_one(tmp_path):
    proto = model(NODES, X, WEIGHTS)
    graphsink.compile(proto).save(tmp_path / "plain.om")
    Build(frontends.open_source(proto), {}, X, None).model.save(tmp_path / "watched.om")
    assert (tmp_path / "plain.om").read_bytes() == (tmp_path / "watched.om").read_bytes()


def test_a_fault_in_a_rewrite_is_traced_to_its_node_pass_and_rule(compare, monkeypatch):
    [right] = [rule for rule in passes.PASSES["weights"] if rule.name == "scale_weights"]

    def scale_weights(node, *inputs):
        result = right.replace(node, *inputs)
        return None if result is None else result + 0.05

    rules = [Rule(r.roots, scale_weights) if r is right else r for r in passes.PASSES["weights"]]
    monkeypatch.setitem(passes.PASSES, "weights", rules)
    status, text = compare()
    assert status == 1 and "BatchNormalization 'norm', whose result 'normal'" in text
    assert re.search("cause +the pass 'weights', where it applied 'scale_weights'", text)


@pytest.mark.parametrize("scopes", ["None:*", "all:*"])
def test_a_fault_in_a_kernel_is_traced_to_it(compare, monkeypatch, scopes):
    def as_sine(part):
        wrong = isinstance(part, Apply) and getattr(part.op, "name", None) == "tanh"
        return replace(part, op=replace(part.op, name="sin")) if wrong else part

    for kind in kernels.Map, kernels.Product:
        emit = generation.EMITTERS[kind]
        monkeypatch.setitem(
            generation.EMITTERS,
            kind,
            lambda fn, k, e=emit: e(fn, k.map(lambda x: transform(x, as_sine))),
        )
    status, text = compare(f"--super_kernel_scopes {scopes}")
    assert status == 1 and re.search("cause +the kernel .* it computes .*'tanh'", text)
    assert scopes != "None:*" or "Tanh 'tanh', whose" in text


def overflowing(name="square"):
    """A norm that squares numbers of about 1000, after a mask whose saturation does no harm."""
    nodes = [
        node("Add", "x mask", "masked", name="mask"),
        node("Softmax", "masked", "shares", name="softmax"),
        node("MatMul", "shares w", "large", name="fc"),
        node("Mul", "large large", "squares", name=name),
        node("MatMul", "squares mean", "power", name="mean"),
        node("Sqrt", "power", "size", name="root"),
        node("Div", "large size", name="scale"),
    ]
    feeds, mask = {"x": random(16, 32)}, np.float32([0, np.finfo("f").min] * 16)
    weights = {"mask": mask, "w": 3000 * random(32, 32), "mean": np.full((32, 32), 1 / 32, "f")}
    return model(nodes, feeds, weights), feeds


@pytest.mark.parametrize(("name", "line"), [("square", "square"), ("a #b", "OpType::Mul")])
def test_an_overflow_is_found_and_a_keep_dtype_file_cures_it(compare, name, line):
    proto, feeds = overflowing(name)
    status, text = compare("--precision_mode force_fp16 --write_keep_dtype keep", proto, feeds)
    assert status == 1 and re.search(f"first overflow +Mul '{name}'", text)
    assert Path("keep").read_text() == f"{line}\n"  # the mean stays in registers until its root
    cured = graphsink.compile(proto, precision_mode="force_fp16", keep_dtype="keep")
    np.testing.assert_allclose(cured.run(feeds)["y"], run_onnxruntime(proto, feeds)["y"], atol=0.01)


def test_an_underflow_is_cured_too_and_the_users_own_lines_stay(compare):
    nodes = [
        node("MatMul", "x w", "a", name="mine"),
        node("MatMul", "a w", "b", name="harmless"),
        node("MatMul", "b tiny", "c", name="shrink"),
        node("MatMul", "c huge", name="grow"),
    ]
    feeds, eye = {"x": random(16, 32)}, np.eye(32, dtype="f")
    proto = model(nodes, feeds, {"w": random(32, 32) / 6, "tiny": eye * 3e-8, "huge": eye * 1e4})
    Path("own").write_text("mine\n")
    flags = "--precision_mode force_fp16 --keep_dtype own --write_keep_dtype keep"
    assert "MatMul 'shrink'" in compare(flags, proto, feeds)[1]
    assert Path("keep").read_text() == "mine\nshrink\n"
    assert compare("--precision_mode force_fp16 --keep_dtype keep", proto, feeds)[0] == 0


def test_sizes_that_depend_on_data(compare):
    nodes = [node("NonZero", "x", "at"), node("Cast", "at", "real", to=1), node("Sqrt", "real")]
    feeds = {"x": np.float32([0, 3, 0, 0, 1])}
    assert compare("--dump out --tensor at", model(nodes, feeds), feeds)[0] == 0
    assert np.load("out/build.npz")["at"].tolist() == [[1, 4]]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--tensor y", "--tensor needs --dump"),
        ("--dump out --tensor normol", "did you mean 'normal'"),
        ("--write_keep_dtype m.onnx", "it is the model itself"),
        ("--tolerance 0 --write_keep_dtype keep", "no keep_dtype file brings"),
    ],
)
def test_refusals(compare, flags, message):
    status, text = compare(flags)
    assert status == 1 and message in text and not Path("keep").exists()


@pytest.mark.parametrize(
    ("got", "expected", "error"),
    [
        ([3.0, 4.5], [3.0, 4.0], 0.1),
        ([np.nan, np.inf, 1], [np.nan, np.inf, 1], 0),
        ([np.nan, 1], [1.0, 1], np.inf),
        ([1.0], [1.0, 1], np.inf),
        ([-1e30, 2], [-1e30, 1], 1),
        ([-65504.0, 1], [-1e30, 1], 0),
        ([2e300], [1e300], 1),
        ([2**60, 1], [2**60 + 1, 1], 0.5),
    ],
)
def test_distance(got, expected, error):
    assert distance(np.array(got), np.array(expected)) == pytest.approx(error)


def test_bfloat16_is_held_to_the_tolerance_of_low_precision(compare):
    flags = "--precision_mode_v2 mixed_bfloat16"
    status, text = compare(flags)
    assert status == 0 and "within 0.01" in text
    assert compare(f"{flags} --tolerance 1e-4 --write_keep_dtype keep.cfg")[0] == 1
    assert compare(f"{flags} --tolerance 1e-4 --keep_dtype keep.cfg")[0] == 0


@pytest.mark.parametrize("more", ["", "--activation_type int8"])
def test_it_finds_the_layer_that_quantisation_harms(compare, more):
    feeds = {"x": random(3, 64)}
    weights = {name: random(64, 64, seed=seed) / 8 for seed, name in enumerate("uvw")}
    weights["u"][:, 0], weights["v"][0] = 0, 40  # an idle row takes up its block's range
    layers = [("x u", "a"), ("a v", "b"), ("b w", "y")]
    nodes = [node("MatMul", *ports, name=f"fc{n}") for n, ports in enumerate(layers)]
    proto, flags = model(nodes, feeds, weights), f"--weight_type int8 --tolerance 0.02 {more}"
    status, text = compare(f"{flags} --write_keep_dtype keep.cfg", proto, feeds)
    assert status == 1 and "MatMul 'fc1'" in text and "'quantize_weights'" in text
    assert Path("keep.cfg").read_text() == "fc1\n"
    assert compare(f"{flags} --keep_dtype keep.cfg", proto, feeds)[0] == 0
