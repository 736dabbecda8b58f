"""Switching optimisations off: each switch shows in the summary, and keeps the answers."""

import numpy as np
import pytest
from passes.graphs import parse, read
from support import assert_close, random, run_onnxruntime

import graphsink
from graphsink import ops, passes
from graphsink.ops.interpreter import interpret
from graphsink.options import Options
from graphsink.options.switches import GROUPS
from graphsink.passes import custom
from graphsink.passes.rewrite import rule

X = {"x": random(1, 8, 6, 6)}
NETWORK = parse(
    """
    conv = Conv<pads=[1,1,1,1]>(x, w)
    norm = BatchNormalization(conv, scale, shift, shift, variance)
    relu = Relu(norm)
    pool = MaxPool<kernel_shape=[2,2], strides=[2,2]>(relu)
    flat = Flatten(pool)
    fc = MatMul(flat, v)
    tanh = Tanh(fc)
    soft = Softplus(x)
    sine = Sin(soft)
    """,
    X,
    {"w": random(16, 8, 3, 3) / 8, "scale": random(16), "shift": random(16, seed=2)}
    | {"variance": random(16) ** 2 + 1, "v": random(144, 32) / 32},
    "tanh sine",
)


def summary(proto, feeds, **options):
    built = graphsink.compile(proto, **options)
    assert_close(built.run(feeds), run_onnxruntime(proto, feeds))
    return built.summary()


def together(facts, *names):
    return any(set(names) <= set(kernel["nodes"]) for kernel in facts["kernels"])


def off(**keywords):
    return Options.parse(keywords).optimizations_off


@pytest.mark.parametrize(
    ("options", "fused"),
    [
        ({}, [True, True, True]),
        ({"oo_level": "O1"}, [False, False, False]),
        ({"optimization_switch": "TbeConvCommonRules0FusionPass:off"}, [False, True, True]),
        ({"optimization_switch": {"matmul_epilogue": False}}, [True, False, True]),
        ({"oo_level": "O1", "optimization_switch": "loop_fusion:on"}, [False, False, True]),
    ],
)
def test_kernel_fusion(options, fused):
    facts = summary(NETWORK, X, **options)
    tiled = {"kernels": [kernel for kernel in facts["kernels"] if kernel["engine"] == "AiCore"]}
    found = [together(tiled, "relu"), together(tiled, "tanh"), together(facts, "soft", "sine")]
    assert found == fused
    assert bool(facts["optimizations_off"]) == bool(options)


def test_a_graph_fusion_by_its_name_in_ge(tmp_path):
    (path := tmp_path / "switch.cfg").write_text("ConvBatchnormFusionPass:off")
    usual, switched = summary(NETWORK, X), summary(NETWORK, X, fusion_switch_file=path)
    assert switched["optimizations_off"] == ["scale_weights"]
    before, after = (sum(k["weight_bytes"] for k in s["kernels"]) for s in (usual, switched))
    assert after > before  # the scales are no longer part of `w`


def test_o1_has_no_super_kernels():
    feeds = {"x": random(4096, 64)}
    proto = parse("a = MatMul(x, w) b = Relu(a) y = MatMul(b, w)", feeds, {"w": random(64, 64)})
    ways = {}, {"oo_level": "O1"}, {"optimization_switch": "super_kernels:off"}
    built = (graphsink.compile(proto, **options).summary() for options in ways)
    assert [any(k["super_kernel"] for k in s["kernels"]) for s in built] == [True, False, False]


@pytest.mark.parametrize(
    ("options", "folded"),
    [
        ({"oo_level": "O1"}, True),
        ({"oo_constant_folding": "false"}, False),
        ({"oo_constant_folding": True, "disable_optimizations": " ConstantFoldingPass ,"}, False),
    ],
)
def test_constant_folding(options, folded):
    proto = parse("e = Exp(w) y = Add(x, e)", X, {"w": random(6)})
    assert together(summary(proto, X, **options), "e") != folded


def test_a_network_without_folding():
    assert "constant_folding" in summary(NETWORK, X, oo_constant_folding=False)["optimizations_off"]


def branching(taken, other="Sin(x)"):
    text = f"""y = If(c) <then_branch = a () => (float[1,8,6,6] p) {{ [live] p = Tanh(x) }},
                          else_branch = b () => (float[1,8,6,6] q) {{ [dead] q = {other} }}>"""
    return parse(text, X, {"c": np.array(taken), "five": random(5)})


@pytest.mark.parametrize("taken", [True, False])
def test_dead_code_elimination(taken):
    ways = {}, {"oo_level": "O1"}, {"oo_dead_code_elimination": "false"}
    kernels = [summary(branching(taken), X, **options)["kernels"] for options in ways]
    nodes = [{node.rpartition("/")[2] for k in each for node in k["nodes"]} for each in kernels]
    assert [len(each & {"live", "dead"}) for each in nodes] == [1, 1, 2]


def test_a_dead_branch_that_cannot_be_kept_is_refused():
    with pytest.raises(graphsink.Error, match="leave oo_dead_code_elimination on"):
        graphsink.compile(branching(False, "Add(x, five)"), oo_dead_code_elimination=False)


def test_equal_constants_stay_apart():
    feeds, w = {"x": random(4, 32), "z": random(5, 32)}, random(32, 32)
    proto = parse("a = MatMul(x, v) b = MatMul(z, w)", feeds, {"v": w, "w": w.copy()}, "a b")
    ways = None, "RemoveSameConstPass"
    sizes = [summary(proto, feeds, disable_optimizations=way)["weight_bytes"] for way in ways]
    assert sizes == [w.nbytes, 2 * w.nbytes]


def test_casts_and_transposes_no_longer_cancel():
    text = "a = Cast<to=11>(x) b = Cast<to=1>(a) c = Transpose(b) d = Transpose(c) y = Relu(d)"
    options = {"disable_optimizations": ["TransOpWithoutReshapeFusionPass"]}
    assert not together(summary(parse(text, X), X), "a")
    assert together(summary(parse(text, X), X, **options), "a", "b", "c", "d")


def test_precedence(tmp_path):
    text = '{"Switch": {"GraphFusion": {"gelu": "on", "ALL": "off", "attention": "on"}}}'
    (path := tmp_path / "switch.json").write_text(text)
    assert off(fusion_switch_file=path) == GROUPS["GraphFusion"].keys() - {"gelu", "attention"}
    switched = off(
        fusion_switch_file=path,
        optimization_switch="GeluFusionPass:off; layer_norm:on; merge_casts:on;",
        disable_optimizations="TransOpWithoutReshapeFusionPass",
    )
    assert switched & {"gelu", "layer_norm", "merge_casts"} == {"gelu", "merge_casts"}


def test_every_rule_has_a_switch():
    names = {each.name for rules in passes.PASSES.values() for each in rules}
    assert names | {"winograd"} == GROUPS["GraphFusion"].keys()


def test_unknown_names_warn(caplog):
    assert not off(disable_optimizations="gelu", optimization_switch="SameInputConv2dPass:off")
    assert [message.split("'")[1] for message in caplog.messages] == ["gelu", "SameInputConv2dPass"]


def test_a_switch_file_as_people_save_it(tmp_path):
    text = "\ufeff gelu : off \r\n\r\n".encode() + "# 融合\r\n".encode("gbk") + b"attention:off"
    (path := tmp_path / "switch.cfg").write_bytes(text)
    assert off(fusion_switch_file=path) == {"gelu", "attention"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("gelu:off\nattention=off", "line 2: 'attention=off' needs"),
        ("gelu:off\n\ngelu:on", "line 3: 'gelu' is both on and off"),
        ('{"Switch": {\n"UBFusion": {"ALL": "on",}}}', "line 2: "),
        ('{"Switch": {"UbFusion": {}}}', "'UbFusion' is not an object named"),
        ('{"GraphFusion": {}}', 'there is no object "Switch"'),
    ],
)
def test_a_bad_switch_file(tmp_path, text, complaint):
    (path := tmp_path / "switch.cfg").write_text(text)
    with pytest.raises(graphsink.Error, match=f"switch.cfg.*{complaint}"):
        off(fusion_switch_file=path)


def test_custom_rules_run_in_the_order_of_their_stages(monkeypatch):
    steps = [("sin", ops.tanh), ("tanh", ops.exp), ("exp", ops.absolute), ("abs", lambda x: -x)]
    for stage, (root, change) in zip(custom.RULES, steps, strict=True):
        monkeypatch.setitem(custom.RULES, stage, [rule(root)(lambda _, x, f=change: f(x))])
    graph = read(parse("y = Sin(x)", X)).variants[-1].graph
    [result] = interpret(passes.optimize(graph, Options(oo_level="O1")), [X["x"]])
    np.testing.assert_array_equal(result, -X["x"])
