"""Which kernels are joined, and why not. tests/cpu checks the results."""

import logging

import numpy as np
import onnx
import pytest
from onnx import helper
from passes.graphs import parse
from support import assert_close, random, run_onnxruntime

import graphsink
from graphsink.cli import main

FEEDS = {"x": random(256, 64)}
WEIGHTS = {"w": random(64, 64) / 8}
LAYERS = "a = MatMul(x, w) b = MatMul(a, w) c = MatMul(b, w) d = MatMul(c, w) y = MatMul(d, w)"


def joined(text=LAYERS, **options):
    """Each kernel's SuperKernel. The results must be right."""
    proto = parse(text, FEEDS, WEIGHTS)
    built = graphsink.compile(proto, threads=3, **options)
    assert_close(built.run(FEEDS), run_onnxruntime(proto, FEEDS))
    return [kernel["super_kernel"] for kernel in built.summary()["kernels"]]


def test_they_form_by_themselves_and_need_no_arena():
    proto = parse(LAYERS, FEEDS, WEIGHTS)
    forbidden = {"super_kernel_scopes": {None: ["*"]}}
    auto, apart = (graphsink.compile(proto, **options).summary() for options in ({}, forbidden))
    assert (auto["barriers"], auto["arena_bytes"]) == (1, 0)
    assert (apart["barriers"], apart["arena_bytes"]) == (5, 2 * 256 * 64 * 4)


@pytest.mark.parametrize(
    ("scopes", "expected"),
    [
        ({"s": ["[abc]"]}, ["s", "s", "s", None, None]),
        ("s:a,b;t:d,y", ["s", "s", None, "t", "t"]),
        ({"outer": "*", "inner": ["c", "d"]}, ["outer", "outer", *["inner+outer"] * 2, None]),
        ({"s": ["[a-d]"], "t": ["[cdy]"]}, ["s", "s", "s+t", "s+t", None]),
        ({"s": ["*"], None: ["c"]}, ["s", "s", None, "s#2", "s#2"]),
        ("None:a", [None] * 5),
    ],
    ids=["one", "two", "nested", "interleaved", "null", "only_null"],
)
def test_scopes(scopes, expected):
    assert joined(super_kernel_scopes=scopes) == expected


def test_the_node_attribute_marks_a_scope():
    proto = parse(LAYERS, FEEDS, WEIGHTS)
    for node, name in zip(proto.graph.node, ["s", "s", "", "s", "s"], strict=True):
        node.attribute.append(helper.make_attribute("_super_kernel_scope", name))
    kernels = graphsink.compile(proto).summary()["kernels"]
    assert [kernel["super_kernel"] for kernel in kernels] == ["s", "s", None, "s#2", "s#2"]


def test_inspect_says_why_a_scope_is_split(tmp_path, capsys):
    text = "a = MatMul(x, w) b = MatMul(a, w) t = Transpose(b) s = MatMul(b, t) y = Softmax(s)"
    assert joined(text, super_kernel_scopes="s:*") == ["s", "s", "s#2", "s#2"]
    onnx.save(parse(text, FEEDS, WEIGHTS), tmp_path / "m.onnx")
    assert main(["inspect", str(tmp_path / "m.onnx"), "--super_kernel_scopes=s:*"]) == 0
    assert "split before kernel 2: its band would need rows" in capsys.readouterr().out


def test_tiny_kernels_join_whatever_they_read():
    feeds = {"x": random(1, 64)}
    proto = parse(LAYERS, feeds, WEIGHTS)
    built = graphsink.compile(proto, super_kernel_scopes="s:*")
    assert built.summary()["barriers"] == 1
    assert_close(built.run(feeds), run_onnxruntime(proto, feeds))


def test_a_fault_inside_names_its_node():
    feeds = {"i": np.arange(64)}
    proto = parse("g = Gather(w, i) a = MatMul(g, w) y = MatMul(a, w)", feeds, WEIGHTS)
    built = graphsink.compile(proto, super_kernel_scopes="s:*")
    assert built.summary()["barriers"] == 1
    with pytest.raises(graphsink.RunError, match="node 'g': index 64 is out of range"):
        built.run({"i": np.arange(64) + 1})


@pytest.mark.parametrize("name", ["", "x" * 256, "名" * 86, 7])
def test_bad_names_are_refused(name):
    with pytest.raises(graphsink.OptionError, match="1 to 255 bytes"):
        joined(super_kernel_scopes={name: ["*"]})


def test_warnings(caplog):
    scopes = {f"s{i:03}": ["a"] for i in range(256)} | {"last": ["[dy]", "missing"]}
    with caplog.at_level(logging.WARNING):
        assert joined(super_kernel_scopes=scopes) == [None] * 5
    assert "no node matches 'missing'" in caplog.text
    assert "over 256 scopes; those from 'last' on" in caplog.text
