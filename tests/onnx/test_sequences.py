import numpy as np
import onnx.parser
import pytest
from support import assert_close, random, run_compiled, run_onnxruntime

from graphsink.errors import InputError, ModelError, RunError, UnsupportedError

YES, NO = np.array(True), np.array(False)


def parse(text):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {text}')


def spread(results):
    """Only arrays, under names that also tell what held them."""
    arrays = {}
    for name, result in results.items():
        if isinstance(result, list):
            arrays[f"len({name})"] = np.array(len(result))
            arrays |= {f"{name}[{i}]": item for i, item in enumerate(result)}
        else:
            arrays |= {f"no {name}": YES} if result is None else {name: result}
    return arrays


def check(proto, *feed_sets):
    for feeds in feed_sets:
        assert_close(spread(run_compiled(proto, feeds)), spread(run_onnxruntime(proto, feeds)))


def test_sequence_of_known_length():
    proto = parse("""g (float[n, 2] a, float[3, 2] b) => (seq(float[?, 2]) s, y, z, int64 n)
    <int64 back = {-1}, int32 first = {0}> {
        e = SequenceEmpty()
        p = SequenceInsert(e, a)
        q = SequenceInsert(p, b, back)
        r = SequenceInsert(q, a)
        s = SequenceErase(r, first)
        y = ConcatFromSequence<axis = 0>(r)
        t = SequenceErase(r)
        z = SequenceAt(t, back)
        n = SequenceLength(t)
    }""")
    check(proto, *({"a": random(n, 2), "b": random(3, 2)} for n in (1, 4)))


EDITS = """g (seq(float[?, ?]) s, float[2, 2] x, int64 p)
=> (seq(float[?, ?]) more, y, seq(float[?, ?]) fewer) {
    more = SequenceInsert(s, x, p)
    y = SequenceAt(s, p)
    fewer = SequenceErase(s, p)
}"""


def test_positions_at_run_time():
    feeds = {"s": [random(1, 3), random(0, 2), random(4, 1)], "x": random(2, 2)}
    check(parse(EDITS), *(feeds | {"p": np.array(p)} for p in (-3, -1, 0, 1, 2)))
    for p in (-4, 3):
        with pytest.raises(RunError, match="outside the sequence"):
            run_compiled(parse(EDITS), feeds | {"p": np.array(p)})


def test_known_items_at_a_position_at_run_time():
    proto = parse("""g (float[n] a, float[2] b, int64 p) => (y, z) {
        s = SequenceConstruct(a, b, a)
        y = SequenceAt(s, p)
        c = Neg(a)
        t = SequenceConstruct(a, c)
        z = SequenceAt(t, p)
    }""")
    check(proto, *({"a": random(3), "b": random(2), "p": np.array(p)} for p in (-2, 0, 1)))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize(("declared", "splits"), [("", [1, 2, 9]), ("[k]", [[5], [2, 0, 3]])])
def test_split_at_run_time_and_join_again(axis, declared, splits):
    proto = parse(f"""g (float[a, b, c] x, int64{declared} split) => (seq(float[]) s, y) {{
        s = SplitToSequence<axis = {axis}>(x, split)
        y = ConcatFromSequence<axis = {axis}>(s)
    }}""")
    check(proto, *({"x": random(5, 5, 5), "split": np.array(split)} for split in splits))


@pytest.mark.parametrize("length", ["n", "3", "70"])
def test_split_into_slices(length):
    proto = parse(f"""g (float[2, {length}, 3] x) => (seq(float[]) s, seq(float[]) u, y, z, w)
    <int64 two = {{2}}> {{
        s = SplitToSequence<axis = 1, keepdims = 0>(x)
        t = SplitToSequence<axis = 1>(x)
        u = SplitToSequence<axis = 1>(x, two)
        y = ConcatFromSequence<axis = -1, new_axis = 1>(s)
        z = ConcatFromSequence<axis = 2>(t)
        w = SequenceAt(t, two)
    }}""")
    check(proto, {"x": random(2, 5 if length == "n" else int(length), 3)})


def test_split_must_add_up():
    proto = parse("""g (float[4] x, int64[2] split) => (seq(float[]) s) {
        s = SplitToSequence(x, split)
    }""")
    with pytest.raises(RunError, match="add up"):
        run_compiled(proto, {"x": random(4), "split": np.array([1, 2])})


def test_joined_items_must_fit():
    proto = parse("g (seq(float[?, ?]) s) => (y) { y = ConcatFromSequence<axis = 1>(s) }")
    check(proto, {"s": [random(2, 3), random(2, 0), random(2, 1)]}, {"s": [random(0, 2)]})
    with pytest.raises(RunError, match="do not fit"):
        run_compiled(proto, {"s": [random(2, 3), random(3, 2)]})
    with pytest.raises(RunError, match="empty"):
        run_compiled(proto, {"s": []})


def test_sequence_grows_in_a_loop_that_reads_it():
    proto = parse("""g (int64 m, float[n] x) => (seq(float[?]) s, y)
    <int64 zero = {0}, int64 last = {-1}> {
        e = SequenceEmpty()
        s = Loop(m, "", e) <body = b (int64 i, bool go, seq(float[?]) old)
            => (bool on, seq(float[?]) new) {
            on = Identity(go)
            later = Greater(i, zero)
            item = If(later) <
                then_branch = t () => (r) { p = SequenceAt(old, last) r = Concat<axis = 0>(p, x) },
                else_branch = f () => (r) { r = Neg(x) }>
            new = SequenceInsert(old, item)
        }>
        y = ConcatFromSequence<axis = 0>(s)
    }""")
    check(proto, *({"m": np.array(m), "x": random(2)} for m in (1, 4)))


def test_sequences_and_optionals_differ_between_branches():
    proto = parse("""g (bool c, float[n, 2] a, float[3] b)
    => (seq(float[]) s, seq(float[]) t, optional(float[?, 2]) o, bool has) {
        s, t, o = If(c) <
            then_branch = x () => (seq(float[]) p, seq(float[]) q, optional(float[?, 2]) r) {
                p = SequenceConstruct(a, b) q = SequenceConstruct(b) r = Optional(a) },
            else_branch = y () => (seq(float[]) p, seq(float[]) q, optional(float[?, 2]) r) {
                p = SequenceEmpty() d = Neg(b) q = SequenceConstruct(d)
                r = Optional<type = float[?, 2]>() }>
        has = OptionalHasElement(o)
    }""")
    check(proto, *({"c": c, "a": random(4, 2), "b": random(3)} for c in (YES, NO)))


def test_map():
    proto = parse("""g (seq(float[?]) s, seq(float[?]) t, float[1] x)
    => (seq(float[?]) y, seq(float) z, seq(float[?]) w) {
        y = SequenceMap(s, t, x) <body = b (float[?] p, float[?] q, float[1] k) => (float[?] r) {
            r = Concat<axis = 0>(p, k, q)
        }>
        z = SequenceMap(s) <body = c (float[?] p) => (float r) { r = ReduceSum<keepdims = 0>(p) }>
        pair = SequenceConstruct(x, x)
        w = SequenceMap(pair) <body = d (float[?] p) => (float[?] r) { r = Add(p, x) }>
    }""")
    s, t, x = [random(2), random(5), random(1)], [random(3), random(0), random(4)], random(1)
    check(proto, {"s": s, "t": t, "x": x}, {"s": [], "t": [], "x": x})
    with pytest.raises(InputError, match=r"is 3, but must be 2, which is s\.length"):
        run_compiled(proto, {"s": s[:2], "t": t, "x": x})


def test_optional_input():
    proto = parse("""g (optional(float[n]) o, float[n] x) => (float[n] y) {
        has = OptionalHasElement(o)
        y = If(has) <
            then_branch = t () => (r) { e = OptionalGetElement(o) r = Add(e, x) },
            else_branch = f () => (r) { r = Neg(x) }>
    }""")
    x = random(3)
    check(proto, {"o": x * 2, "x": x}, {"x": x})
    assert_close(run_compiled(proto, {"o": None, "x": x}), {"y": -x})


def test_an_absent_element_is_an_error():
    proto = parse("g (optional(float[2]) o) => (float[2] y) { y = OptionalGetElement(o) }")
    with pytest.raises(RunError, match="no element"):
        run_compiled(proto, {"o": None})


@pytest.mark.parametrize("feed", [None, random(2, 2), [random(3)], [random(2, dtype=np.float64)]])
def test_bad_feeds(feed):
    proto = parse("g (seq(float[2]) s) => (int64 n) { n = SequenceLength(s) }")
    with pytest.raises(InputError, match="'s'"):
        run_compiled(proto, {"s": feed})


@pytest.mark.parametrize(
    ("text", "error", "complaint"),
    [
        ("(seq(float[]) s) => (y) { y = SequenceLength(s) }", UnsupportedError, "rank"),
        ("(seq(float[2]) s) => (y) { y = Neg(s) }", ModelError, "must be a tensor"),
        ("(seq(float[2]) s) => (float[2] y) { y = Identity(s) }", ModelError, "not declared"),
        ("(float[2] s) => (y) { y = SequenceLength(s) }", ModelError, "must be a sequence"),
    ],
)
def test_bad_models(text, error, complaint):
    with pytest.raises(error, match=complaint):
        run_compiled(parse("g " + text), {"s": [random(2)]})
