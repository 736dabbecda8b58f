from collections import Counter

import numpy as np
import onnx.parser
import pytest
from passes.graphs import scheduled
from support import assert_close, check, node, random, run_compiled

from graphsink import ir, ops, prepare
from graphsink.errors import InputError, ModelError, RunError, UnsupportedError
from graphsink.frontends.onnx import translate
from graphsink.frontends.onnx.translator import Subgraph
from graphsink.ir.verifier import verify
from graphsink.ops.sources import Constant
from graphsink.options import Options
from graphsink.schedule.program import Keep, Launch, walk

YES, NO = np.array(True), np.array(False)


def parse(text, opset=21):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}')


def test_nested_branches_read_outer_values():
    proto = parse("""g (bool a, bool[1] b, float[n, 3] x) => (float[?, 3] y, float[?, 3] z)
    <float[3] w = {1, 2, 3}> {
        e = Exp(x)
        y, z = If(a) <
            then_branch = t () => (p, q) {
                s = Mul(x, w)
                p = If(b) <
                    then_branch = tt () => (r) { r = Concat<axis = 0>(e, s) },
                    else_branch = te () => (r) { r = Identity(x) }>
                q = Neg(p)
            },
            else_branch = f () => (p, q) { p = Add(x, w) q = Identity(e) }>
    }""")
    cases = [(YES, YES, 2), (YES, NO, 5), (NO, YES, 1), (YES, YES, 0)]
    check(proto, *({"a": a, "b": b[None], "x": random(n, 3)} for a, b, n in cases))


def test_branches_write_their_results_into_the_outputs():
    proto = parse("""g (bool a, bool b, float[n, 3] x) => (y, z, v, later) {
        y, z, v = If(a) <
            then_branch = t () => (p, q, r) {
                p = If(b) <
                    then_branch = tt () => (s) { s = Relu(x) },
                    else_branch = te () => (s) { s = Identity(x) }>
                q = Identity(p)
                r = Neg(p)
            },
            else_branch = f () => (p, q, r) { p = Exp(x) q = Identity(x) r = Add(p, x) }>
        later = Mul(y, v)
    }""")
    check(proto, *({"a": a, "b": b, "x": random(4, 3)} for a in (YES, NO) for b in (YES, NO)))
    [routine] = scheduled(proto).routines
    outermost = [step.origins for step in routine.steps if isinstance(step, Launch)]
    assert outermost == [("later",)]


def test_sizes_computed_at_run_time_enter_and_leave_branches():
    proto = parse("""g (bool c, int64 n) => (int64[?] y, int64[1] z) <int64 one = {1}> {
        r = Range(one, n, one)
        s = Shape(r)
        y = If(c) <
            then_branch = t () => (p) { p = Expand(n, s) },
            else_branch = f () => (p) { m = Add(n, n) p = Range(n, m, one) }>
        z = Shape(y)
    }""")
    check(proto, *({"c": c, "n": np.array(n)} for c in (YES, NO) for n in (0, 4)))


SQUEEZE = """g (float[n, 3] x) => (float{} y) <int64[1] zero = {{0}}, int64[1] one = {{1}}> {{
    n = Shape<end = 1>(x)
    c = Equal(n, one)
    y = If(c) <
        then_branch = t () => (p) {{ p = Squeeze(x, zero) }},
        else_branch = f () => (p) {{ p = Identity(x) }}>
}}"""


@pytest.mark.parametrize(
    ("declared", "fits", "other", "error", "complaint"),
    [("[]", 1, 2, InputError, "is 2, but must be 1"), ("[?, 3]", 2, 1, RunError, "another rank")],
)
def test_squeeze_of_an_open_dim_takes_the_intended_branch(declared, fits, other, error, complaint):
    proto = parse(SQUEEZE.format(declared))
    check(proto, {"x": random(fits, 3)})
    with pytest.raises(error, match=complaint):
        run_compiled(proto, {"x": random(other, 3)})


def test_the_intended_branch_is_checked_though_only_its_shape_is_read():
    proto = parse(SQUEEZE.format("[]"))
    proto.graph.node.append(node("Shape", "y", "z"))
    proto.graph.output[0].CopyFrom(onnx.ValueInfoProto(name="z", type=onnx.TypeProto()))
    check(proto, {"x": random(1, 3)})
    with pytest.raises(RunError, match="another rank"):
        run_compiled(proto, {"x": random(2, 3)})


def test_a_rank_that_depends_on_data_is_refused():
    proto = parse("""g (bool c, float[2, 3] x) => (float[] y) {
        y = If(c) <
            then_branch = t () => (p) { p = ReduceMax<keepdims = 0>(x) },
            else_branch = f () => (p) { p = Identity(x) }>
    }""")
    with pytest.raises(UnsupportedError, match="differ in rank"):
        run_compiled(proto, {"c": YES, "x": random(2, 3)})


def test_a_branch_that_does_not_fit_fails_only_when_taken():
    proto = parse("""g (bool c, float[2, 3] x) => (float[2, 3] y) {
        y = If(c) <
            then_branch = t () => (p) { p = MatMul(x, x) },
            else_branch = f () => (p) { p = Neg(x) }>
    }""")
    x = random(2, 3)
    assert_close(run_compiled(proto, {"c": NO, "x": x}), {"y": -x})
    with pytest.raises(RunError, match=r"then branch.*cannot multiply"):
        run_compiled(proto, {"c": YES, "x": x})


def test_unsupported_nodes_are_listed_from_around_and_inside_both_branches():
    proto = parse("""g (bool c, float[2] x) => (float[2] y, float[2] z) {
        u = Outer(x)
        y = If(c) <
            then_branch = t () => (p) { p = Left(u) },
            else_branch = f () => (p) { p = Right(x) }>
        z = If(c) <
            then_branch = t () => (p) { p = Neg(u) },
            else_branch = f () => (p) { p = Neg(x) }>
    }""")
    with pytest.raises(UnsupportedError, match=r"(?s)3 nodes.*Outer.*Left.*Right"):
        run_compiled(proto, {"c": YES, "x": random(2)})


COUNTED = """g (int64 m, bool c, float[n] x) => (float[?] y, float[?, ?] z) {
    y, z = Loop(m, c, x) <body = b (int64 i, bool go, float[n] s) => (bool on, t, float[n] item) {
        on = Identity(go)
        f = Cast<to = 1>(i)
        item = Mul(s, f)
        t = Add(item, x)
    }>
}"""


def test_counted_loop():
    check(parse(COUNTED), *({"m": np.array(m), "c": YES, "x": random(3)} for m in (1, 4)))


def test_a_counted_loop_stacks_its_items_in_the_output():
    [routine] = scheduled(parse(COUNTED)).routines
    [stack] = [step.buffer for step in routine.steps if getattr(step, "position", None) == 1]
    writes = [step for step in walk(routine.steps) if isinstance(step, Keep) and not step.grows]
    assert [step.buffer for step in writes] == [stack]


@pytest.mark.parametrize(("turns", "start"), [(0, YES), (-2, YES), (3, NO)])
def test_loop_of_no_turns(turns, start):
    x = random(3)
    got = run_compiled(parse(COUNTED), {"m": np.array(turns), "c": start, "x": x})
    assert_close(got, {"y": x, "z": np.zeros((0, 3), np.float32)})


def test_a_condition_that_passes_through_gives_an_exact_count():
    n = ir.Symbol("n")
    x = ir.Parameter("x", ir.Type(np.dtype(np.float32), (n,)))()
    outputs = translate(parse(COUNTED)).build(
        [ops.as_value(n, ir.dtypes.INT64), ops.constant(YES), x]
    )
    assert outputs["z"].shape == (n, n)
    verify(ir.Graph.trace([x], list(outputs.values())))


def test_weights_stay_constant_inside_a_body():
    x = ir.Parameter("x", ir.Type(np.dtype(np.float32), (2, 2)))()
    weights = ops.transpose(ops.constant(random(2, 2)), (1, 0))
    [y], _ = ops.loop(3, True, [x], lambda _, s: (True, [ops.matmul(s[0], weights)], []))
    assert len(y.op.body.inputs) == 2
    assert any(isinstance(n.op, Constant) and n.output.rank == 2 for n in y.op.body.nodes)


def test_while_loop_with_a_growing_state_and_swapped_states():
    proto = parse("""g (int64 most, float[1] x, float[1] w) => (float[?] y, a, b, int64[?] z) {
        yes = Constant<value = bool {1}>()
        y, a, b, z = Loop(, yes, x, x, w) <
            body = b (int64 i, bool go, float[?] s, float[1] p, float[1] q)
            => (bool on, float[?] t, float[1] q2, float[1] p2, int64 size) {
            t = Concat<axis = 0>(s, p, s)
            size = Size(t)
            on = Less(size, most)
            q2 = Identity(q)
            p2 = Identity(p)
        }>
    }""")
    check(proto, *({"most": np.array(n), "x": random(1), "w": -random(1)} for n in (0, 7, 40)))


def test_loop_and_branch_inside_a_loop():
    proto = parse("""g (int64 m, float[2] x) => (float[2] y, float[?, 2] z) <int64 two = {2}> {
        y, z = Loop(m, , x) <body = b (int64 i, bool go, float[2] s) => (bool on, t, float[2] u) {
            on = Identity(go)
            t = Loop(i, go, s) <body = c (int64 j, bool go2, float[2] v) => (bool on2, w) {
                on2 = Less(j, two)
                w = Add(v, x)
            }>
            early = Less(i, two)
            u = If(early) <
                then_branch = p () => (r) { r = Neg(t) },
                else_branch = q () => (r) { r = Mul(s, x) }>
        }>
    }""")
    check(proto, *({"m": np.array(m), "x": random(2)} for m in (1, 6)))


def test_a_loop_without_a_condition_ignores_that_of_its_body():
    proto = parse("""g (int64 m) => (int64[?] y) {
        y = Loop(m, "") <body = b (int64 i, bool go) => (bool on, int64 j) {
            on = Not(go)
            j = Identity(i)
        }>
    }""")
    assert_close(run_compiled(proto, {"m": np.array(3)}), {"y": np.arange(3)})


def test_items_must_keep_their_shape():
    proto = parse("""g (int64 m) => (int64[?, ?] y) <int64 one = {1}> {
        y = Loop(m, "") <body = b (int64 i, bool go) => (bool on, r) {
            on = Identity(go)
            r = Range(one, i, one)
        }>
    }""")
    with pytest.raises(RunError, match="0 in one turn and 1 in another"):
        run_compiled(proto, {"m": np.array(4)})


SCAN_BODY = """body = b (float[2] s, float[2] p, float[2] q)
=> (float[2] t, float[2] u, float[2] v) {
    u = Mul(s, p)
    t = Add(u, q)
    v = Neg(t)
}"""


@pytest.mark.parametrize(("opset", "axis"), [(9, 1), (21, -1)])
def test_scan_axes_and_directions(opset, axis):
    text = f"""g (float[2] x, float[n, 2] a, float[2, m] b) => (y, z, w) {{
        y, z, w = Scan(x, a, b) <num_scan_inputs = 2, {SCAN_BODY},
            scan_input_axes = [0, {axis}], scan_input_directions = [1, 0],
            scan_output_axes = [{axis}, 0], scan_output_directions = [0, 1]>
    }}"""
    proto = parse(text, opset)
    check(proto, *({"x": random(2), "a": random(n, 2), "b": random(2, n)} for n in (1, 5)))
    with pytest.raises(InputError, match="input 'b' is 4, but must be 3"):
        run_compiled(proto, {"x": random(2), "a": random(3, 2), "b": random(2, 4)})


@pytest.mark.parametrize("lengths", ["lengths", '""'])
def test_batched_scan(lengths):
    text = f"""g (int64[k] lengths, float[k, 2] x, float[k, n, 2] a) => (y, z, w) {{
        y, z, w = Scan({lengths}, x, a, a) <num_scan_inputs = 2, directions = [1, 0], {SCAN_BODY}>
    }}"""
    check(parse(text, 8), {"lengths": np.array([4, 1, 3]), "x": random(3, 2), "a": random(3, 4, 2)})


@pytest.mark.parametrize("attributes", ["3", "0", "2, scan_input_directions = [2, 0]"])
def test_bad_scan_attributes(attributes):
    proto = parse(f"""g (float[2] x, float[3, 2] a) => (y, z, w) {{
        y, z, w = Scan(x, a, a) <{SCAN_BODY}, num_scan_inputs = {attributes}>
    }}""")
    with pytest.raises(ModelError, match="Scan"):
        run_compiled(proto, {"x": random(2), "a": random(3, 2)})


def nested(depth, kind):
    """Loops within loops, each of which makes its state longer."""
    text = "p0 = Identity(s1)"
    for level in range(1, depth + 1):
        grow = f"SequenceInsert(p{level - 1}, x)"
        if kind == "float[?]":
            grow = f"Concat<axis = 0>(p{level - 1}, x)"
        inputs = f"int64 i{level}, bool c{level}, {kind} s{level}"
        body = f"{text} d{level} = Identity(c{level}) q{level} = {grow}"
        text = f"""p{level} = Loop(m, "", s{level + 1}) <
            body = b ({inputs}) => (bool d{level}, q{level}) {{ {body} }}>"""
    first, last = "Identity(x)", f"Identity(p{depth})"
    if kind != "float[?]":
        first, last = "SequenceEmpty()", f"ConcatFromSequence<axis = 0>(p{depth})"
    return parse(f"g (int64 m, float[2] x) => (y) {{ s{depth + 1} = {first} {text} y = {last} }}")


def nested_maps(depth):
    text = "y0 = Neg(x0)"
    for level in range(1, depth + 1):
        text = f"""s{level} = SplitToSequence(x{level}, m)
            q{level} = SequenceMap(s{level}) <
                body = b (float[?] x{level - 1}) => (float[?] y{level - 1}) {{ {text} }}>
            y{level} = ConcatFromSequence<axis = 0>(q{level})"""
    return parse(f"g (int64 m, float[n] x{depth}) => (float[?] y{depth}) {{ {text} }}")


@pytest.mark.parametrize(
    "build",
    [
        lambda depth: nested(depth, "float[?]"),
        lambda depth: nested(depth, "seq(float[2])"),
        nested_maps,
    ],
    ids=["tensors", "sequences", "maps"],
)
def test_nested_loops_are_not_traced_exponentially_often(build, monkeypatch):
    traced, call = Counter(), Subgraph.__call__
    monkeypatch.setattr(
        Subgraph, "__call__", lambda body, *x: traced.update([body.scope.depth]) or call(body, *x)
    )
    prepare.read(build(8), Options())
    assert len(traced) == 8
    assert max(traced.values()) <= 4 * 8


@pytest.mark.parametrize("kind", ["float[?]", "seq(float[2])"])
def test_nested_loops_with_a_growing_state(kind):
    check(nested(3, kind), *({"m": np.array(m), "x": random(2)} for m in (1, 3)))


def test_nested_maps():
    """ONNX Runtime cannot load a SequenceMap within another."""
    x = random(5)
    for m in (1, 3):
        assert_close(run_compiled(nested_maps(3), {"m": np.array(m), "x3": x}), {"y3": -x})
