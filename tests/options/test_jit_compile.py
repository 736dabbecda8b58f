"""jit_compile: generic kernels, and the driver that is data."""

import ctypes
import itertools

import numpy as np
import pytest
from passes.graphs import parse
from support import assert_close, random, run_onnxruntime

import graphsink
from graphsink.backends.cpu.toolchain import clang
from graphsink.runtime import om


@pytest.fixture
def build(monkeypatch):
    """Gives a model that agrees with ONNX Runtime, and the number of files compiled for it."""
    calls, zig = [], clang.zig
    monkeypatch.setattr(clang, "zig", lambda *a, **k: calls.append(a[0]) or zig(*a, **k))

    def build(proto, *feed_sets, jit_compile=0, **options):
        calls.clear()
        built = graphsink.compile(proto, jit_compile=jit_compile, **options)
        for feeds in feed_sets:
            assert_close(built.run(feeds), run_onnxruntime(proto, feeds), atol=1e-4)
        return built, calls.count("clang")

    return build


def convolutional(batch, channels, height, width, filters, window, stride, **keywords):
    pad = window // 2
    text = f"""
        conv = Conv<pads=[{pad},{pad},{pad},{pad}], strides=[{stride},1]>(x, w, b)
        leaky = LeakyRelu<alpha={0.1 * window}>(conv)
        depthwise = Conv<group={filters}, pads=[0,0,1,1]>(leaky, d)
        sum = Add(depthwise, b3)
        pool = MaxPool<kernel_shape=[2,{1 + stride}], strides=[{stride},2]>(sum)
        mean = GlobalAveragePool(pool)
        flat = Flatten(mean)
        fc = Gemm<transB=1>(flat, v, c)
        y = Softmax(fc)
    """
    weights = {"w": random(filters, channels, window, window) / 8, "b": random(filters)}
    weights |= {"d": random(filters, 1, 2, window + 1), "b3": random(filters, 1, 1)}
    weights |= {"v": random(height, filters) / 8, "c": random(height)}
    feeds = {"x": random(batch, channels, height, width)}
    return parse(text, feeds, weights, **keywords), feeds


def transformer(batch, length, heads, size, **keywords):
    text = """
        rows = Gather(table, ids)
        norm = LayerNormalization(rows, scale, shift)
        q = MatMul(norm, w)
        split = Reshape(q, shape)
        heads = Transpose<perm=[0,2,1,3]>(split)
        keys = Transpose<perm=[0,2,3,1]>(split)
        scores = MatMul(heads, keys)
        scaled = Div(scores, root)
        weights = Softmax(scaled)
        mixed = MatMul(weights, heads)
        gelu = Gelu(mixed)
        both = Concat<axis=3>(gelu, heads)
        y = CumSum(both, last)
    """
    width = heads * size
    weights = {"table": random(20 + size, width), "w": random(width, width) / 8}
    weights |= {"scale": random(width), "shift": random(width, seed=1), "root": size**0.5}
    weights |= {"shape": np.array([0, 0, heads, size]), "last": np.array(3)}
    feeds = {"ids": np.random.default_rng(0).integers(-20, 20, (batch, length))}
    return parse(text, feeds, weights, **keywords), feeds


@pytest.mark.parametrize(
    ("network", "first", "others"),
    [
        (
            convolutional,
            (2, 3, 12, 11, 8, 3, 2),
            [(1, 20, 9, 30, 70, 5, 1), (3, 1, 33, 8, 5, 3, 3), (1, 64, 7, 7, 16, 1, 1)],
        ),
        (transformer, (2, 5, 3, 8), [(1, 37, 4, 17), (3, 2, 2, 64)]),
    ],
)
def test_other_shapes_need_no_compiler(build, tmp_path, network, first, others):
    cache = {"op_compiler_cache_dir": tmp_path}
    built, compiled = build(*network(*first), **cache)
    assert compiled > 5
    kernels = built.summary()["kernels"]
    assert all(kernel["generic"] and not kernel["super_kernel"] for kernel in kernels)
    assert sum(kernel["engine"] == "AiCore" for kernel in kernels) == 3
    assert [build(*network(*sizes), **cache)[1] for sizes in others] == [0] * len(others)


def test_1_fuses_and_compiles_for_the_shapes(build):
    case = convolutional(2, 3, 12, 11, 8, 3, 2)
    fused, generic = (build(*case, jit_compile=n)[0].summary()["kernels"] for n in (1, 0))
    assert not any(kernel["generic"] for kernel in fused)
    assert [{"conv", "leaky"} <= set(k["nodes"]) for k in fused].count(True) == 1
    assert not any({"conv", "leaky"} <= set(kernel["nodes"]) for kernel in generic)


@pytest.mark.parametrize(
    ("options", "generic"),
    [({"input_shape": "x:3,5"}, False), ({"dynamic_batch_size": "1,3"}, False), ({}, True)],
)
def test_2_is_generic_only_for_open_dims(build, options, generic):
    feeds = {"x": random(3, 5)}
    proto = parse("y = Tanh(x)", feeds, shapes={"x": ("n", 5)})
    built, _ = build(proto, feeds, jit_compile=2, **options)
    assert [kernel["generic"] for kernel in built.summary()["kernels"]] == [generic]


def test_open_dims_survive_saving(build, tmp_path):
    proto, _ = convolutional(2, 3, 12, 11, 8, 3, 2, shapes={"x": ("n", 3, "h", "w")})
    feed_sets = [{"x": random(*shape)} for shape in ((1, 3, 9, 9), (4, 3, 20, 35))]
    build(proto, *feed_sets)[0].save(tmp_path / "model.om")
    loaded = graphsink.load(tmp_path / "model.om", threads=3)
    assert_close(loaded.run(feed_sets[1]), run_onnxruntime(proto, feed_sets[1]))
    with pytest.raises(graphsink.Error, match="dim 1 of input 'x' is 4, but must be 3"):
        loaded.run({"x": random(1, 4, 9, 9)})


def test_the_interpreter_runs_loops_branches_and_streams(build):
    text = """
        state, items = Loop(turns, "", x) <body = body (int64 i, bool on, float[3] s)
                                                  => (bool more, float[3] next, float[3] item) {
            more = Identity(on)
            early = Less(i, two)
            next = If(early) <then_branch = a () => (float[3] p) { p = Tanh(s) },
                              else_branch = b () => (float[3] q) { q = Add(s, x) }>
            item = Neg(next)
        }>
        left = Exp(state)
        right = Sin(state)
        y = Add(left, right)
    """
    feed_sets = [{"x": random(3), "turns": np.array(turns)} for turns in (1, 5)]
    proto = parse(text, feed_sets[0], {"two": np.array(2)}, "y items")
    build(proto, *feed_sets, multi_stream_parallel_mode="LoadBalance:2")


def test_a_fault_names_its_node(build):
    proto, feeds = transformer(2, 5, 3, 8)
    with pytest.raises(graphsink.Error, match=r"node 'rows': index 99 is out of range .* of 28"):
        build(proto)[0].run({"ids": feeds["ids"] * 0 + 99})


def test_a_kernel_with_no_generic_form_is_compiled(build):
    feeds = {"x": random(2, 3, 4, 5)}
    proto = parse("y = MatMul(x, w)", feeds, {"w": random(1, 3, 5, 6)})
    assert [kernel["generic"] for kernel in build(proto, feeds)[0].summary()["kernels"]] == [False]


def test_both_drivers_describe_a_model_alike(monkeypatch, tmp_path):
    def keep(file, variants, *others):
        (tmp_path / f"{len(built)}.so").write_bytes(variants[0].code)
        write(file, variants, *others)

    write, built = om.write_container, []
    monkeypatch.setattr(om, "write_container", keep)
    proto = parse("y = Tanh(x)", {"x": random(3, 5)}, shapes={"x": ("n", 5)})
    for mode in (0, 1):
        built.append(graphsink.compile(proto, dynamic_batch_size="2,3", jit_compile=mode))
        program = (ctypes.c_int64 * 14).in_dll(
            ctypes.CDLL(tmp_path / f"{mode}.so"), "graphsink_program"
        )
        gears = ctypes.cast(program[8], ctypes.POINTER(ctypes.c_int64))[: program[6]]
        texts = ctypes.cast(program[13], ctypes.POINTER(ctypes.c_char_p))
        facts = [text.decode() for text in itertools.takewhile(bool, texts)]
        assert gears == [2, 3]
        assert dict(zip(facts[::2], facts[1::2], strict=True)) == built[-1].summary()["facts"] != {}
        with pytest.raises(graphsink.Error, match="not one of the gears: 2; 3"):
            built[-1].run({"x": random(4, 5)})
