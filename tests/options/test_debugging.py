"""Logs, kernel files and the bounds check."""

import json
from dataclasses import replace

import numpy as np
import pytest
from passes.graphs import parse
from support import assert_close, random, run_onnxruntime

import graphsink
from graphsink.backends.cpu import generation
from graphsink.errors import RunError
from graphsink.schedule.kernels import Map
from graphsink.schedule.scalars import Load, Store, transform

X = {"x": random(4, 32)}
PROTO = parse("a = Softmax(x) fc = MatMul(a, w) y = Softmax(fc)", X, {"w": random(32, 16)})


@pytest.fixture
def config(tmp_path):
    def config(text):
        (path := tmp_path / "debug.cfg").write_text(text)
        return {"op_debug_config": path, "debug_dir": tmp_path}

    return config


def build(proto=PROTO, feeds=X, **options):
    built = graphsink.compile(proto, **options)
    assert_close(built.run(feeds), run_onnxruntime(proto, feeds), atol=1e-4)
    return built


def files_of(built, folder):
    """By the first node of each kernel, the endings of its files."""
    return {
        k["nodes"][0]: {p.name.removeprefix(k["name"]) for p in folder.glob(f"*/{k['name']}*")}
        for k in built.summary()["kernels"]
    }


@pytest.mark.parametrize(
    ("level", "shown"),
    [
        ("debug", "DEBUG INFO WARNING EVENT"),
        ("info", "INFO WARNING EVENT"),
        ("warning", "WARNING EVENT"),
        ("error", "EVENT"),
        ("null", ""),
    ],
)
def test_log_levels(level, shown, capfd, caplog):
    noisy = {"disable_optimizations": "NoSuchPass", "super_kernel_scopes": "a:no_such_node"}
    build(log=level, **noisy)
    out, err = capfd.readouterr()
    assert {line[1:].partition("]")[0] for line in err.splitlines()} == set(shown.split())
    assert (out, caplog.messages, err.count("[WARNING]")) == ("", [], 2 * ("WARNING" in shown))
    build(**noisy)
    assert (capfd.readouterr().err, len(caplog.messages)) == ("", 2)


def test_a_failure_is_logged(capfd):
    with pytest.raises(graphsink.Error):
        build(log="error", input_shape="x:4,5")
    assert capfd.readouterr().err.count("[ERROR]") == 1


@pytest.mark.parametrize(
    ("level", "endings"),
    [
        (0, ""),
        (1, ".o .json .cce _loc.json"),
        (2, ".o .json .cce _loc.json"),
        (3, ".o .json"),
        (4, ".o .json .cce _compute.json"),
    ],
)
def test_debug_levels(level, endings, tmp_path):
    built = build(op_debug_level=level, debug_dir=tmp_path)
    assert files_of(built, tmp_path) == {name: set(endings.split()) for name in ("a", "fc", "y")}
    for path in tmp_path.glob("kernel_meta/*.o"):
        code = path.read_bytes()
        assert (b".debug_line" in code, b"__asan_load" in code) == (level == 2, level in (1, 2))
    for kernel in built.summary()["kernels"]:
        for path in tmp_path.glob(f"kernel_meta/{kernel['name']}*.json"):
            facts = json.loads(path.read_text())
            assert facts.get("launches", [facts])[0]["nodes"] == kernel["nodes"]


def test_a_super_kernel_has_files_too(tmp_path):
    feeds = {"x": random(64, 32)}
    proto = parse("a = Softmax(x) fc = MatMul(a, w) y = Softmax(fc)", feeds, {"w": random(32, 16)})
    build(proto, feeds, op_debug_level=4, debug_dir=tmp_path, super_kernel_scopes="all:*")
    [path] = tmp_path.glob("kernel_meta/superkernel_*_compute.json")
    kinds = [kernel["kind"] for kernel in json.loads(path.read_text())["computes"]]
    assert kinds == ["Map", "Product", "Map"]


def test_the_computation_is_described(tmp_path):
    build(parse("t = Tanh(x) y = Neg(t)", X), op_debug_level=4, debug_dir=tmp_path)
    [path] = tmp_path.glob("kernel_meta/*_compute.json")
    [kernel] = json.loads(path.read_text())["computes"]
    steps = [step.get("op", step["is"]) for step in kernel["steps"]]
    assert (steps, list(kernel["extents"].values())) == (["Load", "tanh", "neg", "Store"], [4, 32])


def test_the_folder_defaults_to_the_variable_then_to_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ASCEND_WORK_PATH", str(tmp_path / "work"))
    assert files_of(build(op_debug_level=3), tmp_path / "work")["a"]
    assert not (tmp_path / "kernel_meta").exists()
    monkeypatch.delenv("ASCEND_WORK_PATH")
    assert files_of(build(op_debug_level=3), tmp_path)["a"]


def test_flags_apply_to_the_listed_nodes(config, tmp_path, caplog):
    text = "op_debug_config = dump_cce, dump_loc\r\nop_debug_list=y,OpType::MatMulV2,absent"
    both = {".cce", "_loc.json"}
    assert files_of(build(**config(text)), tmp_path) == {"a": set(), "fc": both, "y": both}
    assert caplog.messages == ["op_debug_list: no node matches 'absent'"]


def test_compiler_flags(config, tmp_path):
    def code(flags):
        built = build(**config(f"op_debug_config=dump_bin,{flags}"))
        return (
            tmp_path / "kernel_meta" / f"{built.summary()['kernels'][0]['name']}.o"
        ).read_bytes()

    plain, unoptimised, symbols = map(code, ("", "ccec_O0", "ccec_g"))
    assert len(unoptimised) > 2 * len(plain)
    assert [b".debug_line" in each for each in (plain, unoptimised, symbols)] == [
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("# flags\nop_debug_config=oom,ccec_o0", "line 2: 'ccec_o0' is not one of"),
        ("oom", "line 1: it must set op_debug_config"),
        ("op_debug_list=a", "op_debug_list needs op_debug_config"),
    ],
)
def test_a_bad_config(config, text, complaint):
    with pytest.raises(graphsink.Error, match=f"debug.cfg.*{complaint}"):
        build(**config(text))


@pytest.mark.parametrize(
    ("kind", "distance"), [(Load, 1), (Load, -1), (Store, 1), (Load, 2**44), (Store, 2**44)]
)
@pytest.mark.parametrize("columns", [16, 13])  # whole vectors, and masked ones
def test_oom_catches_a_planted_fault(config, monkeypatch, kind, distance, columns):
    """The faulty kernel lies between two products, so both of its buffers are in the arena."""
    emit = generation.EMITTERS[Map]

    def shifted(part):
        return replace(part, offset=part.offset + distance) if type(part) is kind else part

    def faulty(fn, kernel):
        return emit(fn, kernel.map(lambda scalar: transform(scalar, shifted)))

    monkeypatch.setitem(generation.EMITTERS, Map, faulty)
    weights = {"v": random(32, columns), "w": random(columns, 8)}
    proto = parse("a = MatMul(x, v) soft = LogSoftmax(a) y = MatMul(soft, w)", X, weights)
    built = graphsink.compile(proto, **config("op_debug_config=oom\nop_debug_list=soft"))
    names = "|".join(kernel["name"] for kernel in built.summary()["kernels"][1:-1])
    for _ in range(2):
        with pytest.raises(RunError, match=f"kernel ({names}) of 'soft': .* out of bounds"):
            built.run(X)


@pytest.mark.parametrize("options", [{}, {"super_kernel_scopes": "all:*"}, {"jit_compile": 0}])
def test_oom_raises_no_false_alarm(config, options):
    feeds = {"x": random(4, 19, 13, 13), "ids": np.array([3, -1, 0])}
    text = """
        conv = Conv<pads=[1,1,1,1]>(x, w)
        pool = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(conv)
        rows = Gather<axis=2>(pool, ids)
        keys = Transpose<perm=[0,1,3,2]>(pool)
        scores = MatMul(rows, keys)
        soft = Softmax(scores)
        y = MatMul(soft, pool)
    """
    proto = parse(text, feeds, {"w": random(21, 19, 3, 3) / 40})
    built = build(proto, feeds, threads=3, **options, **config("op_debug_config=oom"))
    assert built.summary()["debug_flags"] == ["oom"]
    with pytest.raises(RunError, match="node 'rows': index 13 is out of range"):
        built.run(feeds | {"ids": np.array([0, 13, 0])})
