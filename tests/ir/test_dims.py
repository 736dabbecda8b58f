"""The algebra of dims against plain integers, at every value of a few small symbols."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphsink.ir import Symbol, dims

N, M = Symbol("n", 0, 6), Symbol("m", 1, 4)
# Loop variables: ROW and COLUMN have symbolic limits.
ROW, COLUMN, LANE = Symbol("row", 0, N), Symbol("column", 0, M - 1), Symbol("lane", 0, 3)
SYMBOLS = [N, M, ROW, COLUMN, LANE]
_POINTS = [
    p
    for p in itertools.product(range(7), range(1, 5), range(7), range(4), range(4))
    if p[2] <= p[0] and p[3] < p[1]
]
VALUES = dict(zip(SYMBOLS, np.array(_POINTS).T, strict=True))

INTEGER = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: a // (b + (b == 0)) * (b != 0),
    "mod": lambda a, b: a % (b + (b == 0)),
    "min": np.minimum,
    "max": np.maximum,
}
SYMBOLIC = INTEGER | dims.FUNCTIONS

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
formulas = st.recursive(
    st.sampled_from(SYMBOLS) | st.integers(-3, 8),
    lambda inner: st.tuples(
        st.sampled_from(["add", "add", "sub", "mul", "mul", "div", "mod", "min", "max"]),
        inner,
        inner,
    ),
    max_leaves=8,
)


def simplified(formula):
    if not isinstance(formula, tuple):
        return formula
    name, a, b = formula
    return SYMBOLIC[name](simplified(a), simplified(b))


def computed(formula, values=VALUES):
    """The formula's value at each point, and where none of its divisors is zero."""
    if not isinstance(formula, tuple):
        return spelled(formula, values), np.ones(len(_POINTS), bool)
    (a, a_defined), (b, b_defined) = (computed(part, values) for part in formula[1:])
    defined = a_defined & b_defined & ((b != 0) | (formula[0] not in ("div", "mod")))
    return INTEGER[formula[0]](a, b), defined


def spelled(dim, values=VALUES):
    """A dim's value at each point, from its printed form, as generated code would compute it."""
    names = {symbol.name: column for symbol, column in values.items()}
    return eval(str(dim), INTEGER | names) + np.zeros(len(_POINTS), int)


@quick
@given(formulas)
def test_simplifying_keeps_the_value(formula):
    expected, defined = computed(formula)
    assert (spelled(simplified(formula)) == expected)[defined].all()


@quick
@given(formulas)
def test_bounds_hold(formula):
    low, high = dims.bounds(dim := simplified(formula))
    assert low <= spelled(dim).min() and spelled(dim).max() <= high


@quick
@given(formulas, formulas)
def test_at_most_proves_nothing_false(a, b):
    a, b = simplified(a), simplified(b)
    gap = (spelled(b) - spelled(a)).min()
    assert not dims.at_most(a + int(gap) + 1, b)  # the nearest claim that is false


@quick
@given(
    formulas,
    st.sampled_from([N, M * 2, N * M, M + 1, 3, 4, 8]),
    formulas,
    st.sampled_from([2, 4, M, N]),
)
def test_index_arithmetic_keeps_the_value(outer, extent, inner, divisor):
    offset = ("add", ("mul", outer, extent), ("mod", inner, extent))
    for first, second in itertools.product(["div", "mod"], repeat=2):
        formula = (second, (first, offset, ("mul", extent, divisor)), divisor)
        expected, defined = computed(formula)
        assert (spelled(dims.recombine(simplified(formula))) == expected)[defined].all()


@quick
@given(formulas, st.integers(0, len(_POINTS) - 1))
def test_evaluate_agrees_with_the_printed_form(formula, point):
    dim = simplified(formula)
    assert (
        dims.evaluate(dim, dict(zip(SYMBOLS, _POINTS[point], strict=True))) == spelled(dim)[point]
    )


@quick
@given(formulas)
def test_a_slope_is_the_step_between_neighbours(formula):
    dim = simplified(formula)
    if (slope := dims.slope(dim, LANE)) is not None:
        step = spelled(dim, VALUES | {LANE: VALUES[LANE] + 1}) - spelled(dim)
        assert (step == spelled(slope)).all()


@quick
@given(st.lists(st.sampled_from([1, 2, 3, 4, N, M, M + 1, 2 * N]), min_size=1, max_size=4))
def test_flatten_and_unflatten_undo_each_other(shape):
    index = tuple(0 if dim == 1 else Symbol("i", 0, dim - 1) for dim in shape)
    recovered = dims.unflatten(dims.flatten(index, shape), tuple(shape))
    sizes = {N: 2, M: 3}
    fixed = [dims.evaluate(dim, sizes) for dim in shape]
    for offset, place in itertools.islice(enumerate(np.ndindex(*fixed)), 0, None, 7):
        values = sizes | {i: p for i, p in zip(index, place, strict=True) if i != 0}
        assert dims.evaluate(dims.flatten(index, shape), values) == offset
        assert tuple(dims.evaluate(i, values) for i in recovered) == place


@pytest.mark.parametrize(
    ("dim", "simplest"),
    [
        ((N + 1) * (N - 1) - N * N, -1),
        ((ROW * M + COLUMN) // M, ROW),
        ((ROW * M + COLUMN) % M, COLUMN),
        ((ROW * 4 + LANE) // 8, ROW // 2),
        (N // 2 // 2, N // 4),
        (dims.recombine(N // 4 * 4 + N % 4), N),
        (dims.minimum(COLUMN, M), COLUMN),
        (dims.maximum(N // 2, N), N),
        (dims.either(dims.either(N, M), M), dims.either(N, M)),
        (N // 0, 0),
    ],
    ids=str,
)
def test_known_simplifications(dim, simplest):
    assert dim == simplest


@pytest.mark.parametrize(("n", "m", "broadcast"), [(1, 3, 3), (3, 1, 3), (3, 3, 3), (0, 1, 0)])
def test_either_is_the_dim_of_a_broadcast(n, m, broadcast):
    dim = dims.either(M, dims.either(N, M))
    assert dims.evaluate(dim, {N: n, M: m}) == broadcast
    assert dims.bounds(dim)[0] <= broadcast <= dims.bounds(dim)[1]


def test_a_divisor_that_is_zero_at_run_time_gives_zero():
    assert [dims.evaluate(dim, {N: 0, M: 3}) for dim in (M // N, M % N)] == [0, 0]


def test_symbols_of_the_same_name_are_distinct():
    assert Symbol("n") - Symbol("n") != 0


def test_sums_and_multiples_of_numbers_keep_the_canonical_form():
    a, b, other = Symbol("a"), Symbol("b"), Symbol("other")
    for dim in a, -a, a - 3, 3 - a, a * b + 2 * a + 1, a // 4, b % 3 - 2 * a:
        for number in -3, -1, 1, 2, 3:
            for quick, general in [
                (dim + number, dim + (other + number) - other),
                (dim * number, dim * (other + number) - dim * other),
            ]:
                assert (type(quick), quick, repr(quick)) == (type(general), general, repr(general))
