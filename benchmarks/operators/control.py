"""Cases for control flow, sequences and optionals."""

from benchmarks.operators.case import each, fed, graph, node, normal, sequence

X, ROWS, ITEM = normal(512, 768), normal(2000, 256), normal(64, 768)
ITEMS = sequence(16, ITEM)


def _loop(label: str, state: str, start: str, turn: str, end: str = "y = Identity(last)"):
    """A turn for each `row` of x, which makes the `next` state from `s`."""
    text = f"""(float[2000,256] x, int64 n) => (float[?,256] y) <int64[1] zero = {{0}}> {{
        {start}
        last = Loop(n, "", first) <body = b (int64 i, bool c, {state} s)
            => (bool d, {state} next) {{
            d = Identity(c)
            at = Unsqueeze(i, zero)
            row = Gather(x, at)
            {turn}
        }}>
        {end}
    }}"""
    return graph("Loop", f"of 2000 turns that {label}", text, ROWS, fed(2000))


CONTROL_FLOW = [
    graph(
        "If",
        "Relu or Neg of [512,768]",
        """(bool c, float[512,768] x) => (float[512,768] y) {
            y = If(c) <then_branch = t () => (float[512,768] a) { a = Relu(x) },
                       else_branch = e () => (float[512,768] b) { b = Neg(x) }>
        }""",
        fed(True),
        X,
    ),
    _loop("adds a row", "float[1,256]", "first = Gather(x, zero)", "next = Add(s, row)"),
    _loop(
        "scatters a row",
        "float[2000,256]",
        "first = Neg(x)",
        "place = Unsqueeze(at, zero)  next = ScatterND(s, place, row)",
    ),
    _loop(
        "appends a row by Concat",
        "float[?,256]",
        "first = Gather(x, zero)",
        "next = Concat<axis = 0>(s, row)",
    ),
    _loop(
        "appends a row by SequenceInsert",
        "seq(float[1,256])",
        "first = SequenceEmpty()",
        "next = SequenceInsert(s, row)",
        "y = ConcatFromSequence<axis = 0>(last)",
    ),
    *(
        graph(
            "Scan",
            f"running total along axis {axis} of [2000,256]",
            f"""(float[{width}] first, float[2000,256] x) => (float[{width}] last, float[?,?] y) {{
                last, y = Scan(first, x) <num_scan_inputs = 1, scan_input_axes = [{axis}],
                    body = b (float[{width}] s, float[{width}] row)
                        => (float[{width}] next, float[{width}] out) {{
                        next = Add(s, row)
                        out = Identity(next)
                    }}>
            }}""",
            normal(width),
            ROWS,
        )
        for axis, width in enumerate((256, 2000))
    ),
]

SEQUENCES = [
    node("SequenceEmpty"),
    node("SequenceConstruct", *[ITEM] * 16),
    *each("SequenceErase SequenceLength", ITEMS),
    node("SequenceAt", ITEMS, fed(5)),
    node("SequenceInsert", ITEMS, ITEM),
    *(node("SplitToSequence", X, 32, axis=axis) for axis in (0, 1)),
    *(node("ConcatFromSequence", ITEMS, axis=axis) for axis in (0, 1)),
    graph(
        "SequenceMap",
        "Relu of 16 of [64,768]",
        """(seq(float[64,768]) x) => (seq(float[64,768]) y) {
            y = SequenceMap(x) <body = b (float[64,768] a) => (float[64,768] r) { r = Relu(a) }>
        }""",
        ITEMS,
    ),
    *each("Optional OptionalGetElement OptionalHasElement", X),
]

CASES = [*CONTROL_FLOW, *SEQUENCES]
