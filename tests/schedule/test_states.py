"""A loop updates its state in place, unless something still needs the old value."""

import itertools
import random as randoms

import numpy as np
import pytest
from passes.graphs import parse, scheduled
from support import assert_close, random, run_onnxruntime

import graphsink
from graphsink.ir import dims
from graphsink.schedule.kernels import Update
from graphsink.schedule.program import Keep, Launch, Repeat, walk

WEIGHTS = {
    "w": random(6, 3),
    "zero": [0],
    "one": [1],
    "last": [-1],
    "ends": [0, -1],
    "pair": [[-1], [0]],
    "two": np.array(2),
    "cell": [1, 1],
}
PUT = "ScatterND({}, at, row)"
TURN = (
    "d = Identity(c) at = Reshape(i, cell) k = Mod(i, two) f = Cast<to = 1>(i) row = Add(r, f) "
    "odd = Cast<to = 9>(k)"
)


def branch(then, otherwise, condition="odd", result="p"):
    arms = (f"g () => ({result}) {{ {text} }}" for text in (then, otherwise))
    return "If({}) <then_branch = {}, else_branch = {}>".format(condition, *arms)


def inner_loop(start, text):
    body = f"g (int64 j, bool c2, float[?, 3] v) => (bool d2, p) {{ d2 = Identity(c2) {text} }}"
    return f'Loop(two, "", {start}) <body = {body}>'


# Each makes the new state `t` and the item `u` from the old state `s`.
LINEAR = {
    "scatter": f"t = {PUT.format('s')} u = Identity(row)",
    "sum": 't = ScatterND<reduction = "add">(s, at, row) u = Gather(t, i)',
    "swap_rows": "u = Gather(s, ends) t = ScatterND(s, pair, u)",
    "read_on_both_sides": f"a = Gather(s, i) t = {PUT.format('s')} b = Gather(t, i) u = Sub(a, b)",
    "append": "t = Concat<axis = 0>(s, row, r) u = Gather(s, last)",
    "append_and_scatter": (
        "a = Concat<axis = 0>(s, row) b = Gather(s, i) t = ScatterND(a, at, r) u = Neg(b)"
    ),
    "replace_last": (
        "u = Gather(s, last) a = Slice(s, zero, last, zero) t = Concat<axis = 0>(a, row, u)"
    ),
    "sometimes": (
        f"t = {branch('p = Concat<axis = 0>(s, row)', 'p = Identity(s)')} u = Gather(t, last)"
    ),
    "nested_branches": (
        "t = "
        + branch(
            "p = " + branch(f"q = {PUT.format('s')}", "q = Identity(s)", "c", "q"),
            "p = Concat<axis = 0>(s, row)",
        )
        + " u = Gather(t, i)"
    ),
    "nested_loop": f"t = {inner_loop('s', 'p = Concat<axis = 0>(v, row)')} u = Gather(t, last)",
}
ALIASED = {
    "old_is_the_item": f"t = {PUT.format('s')} u = Identity(s)",
    "new_is_the_item": f"t = {PUT.format('s')} u = Identity(t)",
    "old_is_read_later": f"t = {PUT.format('s')} u = Gather(s, i)",
    "old_is_viewed": f"a = Transpose(s) t = {PUT.format('s')} u = Gather<axis = 1>(a, zero)",
    "two_updates": f"a = ScatterND(s, at, r) t = {PUT.format('s')} u = Sub(a, t)",
    "two_appends": ("a = Concat<axis = 0>(s, r) t = Concat<axis = 0>(s, row) u = Gather(a, last)"),
    "cut_off_and_read": (
        "a = Slice(s, zero, last, zero) t = Concat<axis = 0>(a, row) u = Gather(s, last)"
    ),
    "appends_itself": "t = Concat<axis = 0>(s, row, s) u = Gather(t, last)",
    "old_is_read_after_a_branch": (
        f"t = {branch('p = ' + PUT.format('s'), 'p = Identity(s)')} u = Gather(s, i)"
    ),
    "old_leaves_a_branch": "t, u = "
    + branch(f"p = {PUT.format('s')} q = Identity(s)", "p = Neg(s) q = Identity(s)", result="p, q"),
    "new_leaves_a_branch_twice": "a, u = "
    + branch(f"p = {PUT.format('s')} q = Identity(p)", "p = Identity(s) q = Neg(s)", result="p, q")
    + " t = ScatterND(a, at, r)",
    "a_branch_starts_anew": (
        f"t = {branch('p = Identity(w)', 'p = ' + PUT.format('s'))} u = Gather(t, i)"
    ),
    "old_is_read_in_a_loop": (
        "t = " + inner_loop("s", "a = Gather(s, ends) p = ScatterND(v, pair, a)") + " u = Neg(t)"
    ),
}


def looping(body, start="x", tag=""):
    signature = "(int64 i, bool c, float[?, 3] s) => (bool d, t, u)"
    return f'y{tag}, z{tag} = Loop(m, "", {start}) <body = g {signature} {{ {TURN} {body} }}> '


def feeds(turns, rows=6):
    return {"m": np.array(turns), "x": random(rows, 3), "r": random(1, 3)}


def proto_of(text, outputs):
    return parse(text, feeds(0), WEIGHTS, outputs, shapes={"x": ["n", 3]})


def check(proto, turns, **options):
    compiled = graphsink.compile(proto, **options)
    for count in turns:
        given = feeds(count)
        assert_close(compiled.run(given), run_onnxruntime(proto, feeds(count)))
        assert_close(given, feeds(count))


def most_written_in_a_turn(proto, **options):
    """By one step, in elements, with every open size at a million."""
    loops = [step for step in scheduled(proto, **options).steps if isinstance(step, Repeat)]
    sizes = []
    for step in walk(loops[0].body):
        if isinstance(step, Keep):
            sizes.append(step.source.size)
        elif isinstance(step, Launch) and isinstance(step.kernel, Update):
            sizes.append(step.kernel.row.extent * step.kernel.position.extent)
        elif isinstance(step, Launch):
            sizes.append(step.kernel.store.buffer.size)
    return max(dims.evaluate(size, dict.fromkeys(dims.symbols(size), 10**6)) for size in sizes)


@pytest.mark.parametrize("jit_compile", [0, 1])
@pytest.mark.parametrize("name", LINEAR)
def test_a_turn_does_not_copy_the_state(name, jit_compile):
    proto = proto_of(looping(LINEAR[name]), "y z")
    assert most_written_in_a_turn(proto, jit_compile=jit_compile) < 10


@pytest.mark.parametrize(
    "options",
    [{}, {"jit_compile": 0}, {"disable_reuse_memory": 1}],
    ids=["compiled", "generic", "unshared"],
)
def test_updates_spare_what_is_still_needed(options):
    """The first state is an input or a weight, and is also read after the loop."""
    cases = list(itertools.product((LINEAR | ALIASED).items(), "xw"))
    text = "".join(looping(body, start, f"_{name}_{start}") for (name, body), start in cases)
    outputs = [f"{y}_{name}_{start}" for (name, _), start in cases for y in "yz"]
    text += "later = Add(x, w)"
    check(proto_of(text, " ".join([*outputs, "later"])), [5, 1, 6], **options)


SEQUENCE = f"""e = SequenceEmpty()
    q = Loop(m, "", e) <body = g (int64 i, bool c, seq(float[1, 3]) s) => (bool d, t) {{{{
        {TURN} {{}}
    }}}}>
    y = ConcatFromSequence<axis = 0>(q)"""
COLUMNS = f"""a = Transpose(x)
    y = Loop(m, "", a) <body = g (int64 i, bool c, float[3, ?] s) => (bool d, t) {{
        {TURN} b = Transpose(row) e = Gather<axis = 1>(s, last) h = Sub(b, e)
        t = Concat<axis = 1>(s, h)
    }}>"""


@pytest.mark.parametrize("jit_compile", [0, 1])
@pytest.mark.parametrize(
    "text",
    [
        SEQUENCE.format("t = SequenceInsert(s, row)"),
        SEQUENCE.format("l = SequenceLength(s) t = SequenceInsert(s, row, l)"),
        SEQUENCE.format("t = " + branch("p = Identity(s)", "p = SequenceInsert(s, row)")),
        SEQUENCE.format(
            "a = SequenceInsert(s, row) b = SequenceAt(a, k) h = Neg(b) "
            "l = SequenceErase(a) o = SequenceInsert(l, h) t = SequenceInsert(o, r)"
        ),
        COLUMNS,
    ],
    ids=["insert", "insert_at_length", "sometimes", "erase", "columns"],
)
def test_sequences_and_inner_axes_grow_in_place(text, jit_compile):
    proto = proto_of(text, "y")
    assert most_written_in_a_turn(proto, jit_compile=jit_compile) < 10
    check(proto, [1, 300, 7], jit_compile=jit_compile)


class RandomBody:
    """Updates and reads of two states and of all their earlier versions, at any depth."""

    def __init__(self, seed):
        self.random, self.numbers = randoms.Random(seed), itertools.count()

    def name(self):
        return f"v{next(self.numbers)}"

    def pick(self, values):
        return values[-1] if self.random.random() < 0.8 else self.random.choice(values)

    def block(self, states, rows, depth):
        """The text, and the names of two states and a row."""
        states, rows, lines = [list(each) for each in states], list(rows), []
        for _ in range(self.random.randint(1, 5)):
            own, new, row = self.random.choice(states), self.name(), self.pick(rows)
            old, kind = self.pick(own), self.random.randrange(7 if depth else 5)
            if kind < 2:
                lines.append(f"{new}_ = Gather({old}, {self.random.choice(['zero', 'last'])})")
                lines.append(f"{new} = Sub({new}_, {row})")
                rows.append(new)
                continue
            if kind == 2:
                lines.append(f"{new}_ = Concat<axis = 0>({row}, r)")
                lines.append(f"{new} = ScatterND({old}, pair, {new}_)")
            elif kind == 3:
                lines.append(f"{new} = Concat<axis = 0>({old}, {row})")
            elif kind == 4:
                lines.append(f"{new}_ = Slice({old}, zero, last, zero)")
                lines.append(f"{new} = Concat<axis = 0>({new}_, {row})")
            else:
                results = [self.name() for _ in range(3)]
                nested = self.branch if kind == 5 else self.loop
                lines.append(f"{', '.join(results)} = {nested(states, rows, depth - 1)}")
                for values, result in zip((*states, rows), results, strict=True):
                    values.append(result)
                continue
            own.append(new)
        if self.random.random() < 0.1:
            states.reverse()
        results = [self.name() for _ in range(3)]
        for values, result in zip((*states, rows), results, strict=True):
            lines.append(f"{result} = Identity({self.pick(values)})")
        return " ".join(lines), ", ".join(results)

    def branch(self, states, rows, depth):
        arms = (self.block(states, rows, depth) for _ in range(2))
        graphs = (f"g () => ({results}) {{ {text} }}" for text, results in arms)
        return "If(odd) <then_branch = {}, else_branch = {}>".format(*graphs)

    def loop(self, states, rows, depth, turns="two"):
        outermost = turns == "m"
        turn, going, on = "icd" if outermost else (self.name() for _ in range(3))
        a, b, row = (self.name() for _ in range(3))
        starts = ", ".join(map(self.pick, (*states, rows)))
        rows = [*rows, row, *["row"] * outermost]
        text, results = self.block([[*states[0], a], [*states[1], b]], rows, depth)
        inputs = f"int64 {turn}, bool {going}, float[?, 3] {a}, float[?, 3] {b}, float[1, 3] {row}"
        first = TURN if outermost else f"{on} = Identity({going})"
        body = f"g ({inputs}) => (bool {on}, {results}) {{ {first} {text} }}"
        return f'Loop({turns}, "", {starts}) <body = {body}>'


def random_loops(seeds):
    outputs = [f"a{seed}, b{seed}, c{seed}" for seed in seeds]
    loops = (RandomBody(seed).loop([["x"], ["w"]], ["r"], 2, "m") for seed in seeds)
    text = " ".join(f"{names} = {loop}" for names, loop in zip(outputs, loops, strict=True))
    return proto_of(text, " ".join(outputs).replace(",", ""))


@pytest.mark.long
@pytest.mark.parametrize("jit_compile", [0, 1])
def test_random_loops(jit_compile):
    check(random_loops(range(20)), [4, 0, 1], jit_compile=jit_compile)
