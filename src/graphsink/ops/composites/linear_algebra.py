"""Einstein summation, determinants and inverses."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Dim, Value, dims
from graphsink.ops.composites.gathering import positions
from graphsink.ops.composites.ranking import arg_extreme
from graphsink.ops.control import Turn, guard
from graphsink.ops.indexing import Take

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class _Term(NamedTuple):
    """A tensor with a label for each axis. The axes of an ellipsis are labelled by number."""

    value: Value
    labels: list[str]

    def arranged(self, *groups: Sequence[str]) -> Value:
        """One axis for each group of labels. A label that this term lacks has length 1."""
        sizes = dict(zip(self.labels, self.value.shape, strict=True))
        order = [self.labels.index(x) for group in groups for x in group if x in sizes]
        shape = [dims.product(sizes.get(x, 1) for x in group) for group in groups]
        return ops.reshape(ops.transpose(self.value, order), shape)

    def summed_to(self, kept: set[str]) -> _Term:
        axes = [axis for axis, label in enumerate(self.labels) if label not in kept]
        total = ops.reduce(self.value, "add", axes, keep=False)
        return _Term(total, [label for label in self.labels if label in kept])


def einsum(*operands: Value, equation: str) -> Value:
    """NumPy's `einsum`. Operands are contracted in pairs, the smallest result first."""
    inputs, result = _parse(equation, [x.rank for x in operands])
    dtype = operands[0].dtype
    sizes: dict[str, Dim] = {}
    for x, labels in zip(operands, inputs, strict=True):
        for label, dim in zip(labels, x.shape, strict=True):
            [sizes[label]] = ops.broadcast_shapes((sizes.get(label, 1),), (dim,))
    wide = [ops.widen(ops.as_value(x, dtype)) for x in operands]
    terms = [_distinct(x, labels, sizes) for x, labels in zip(wide, inputs, strict=True)]

    def needed(pair: tuple[int, int]) -> set[str]:
        return set(result).union(*(t.labels for i, t in enumerate(terms) if i not in pair))

    def cost(pair: tuple[int, int]) -> int:
        labels = needed(pair) & {label for i in pair for label in terms[i].labels}
        return dims.typical(dims.product(sizes[label] for label in labels))

    while len(terms) > 1:
        i, j = min(itertools.combinations(range(len(terms)), 2), key=cost)
        terms[i] = _contract(terms[i], terms[j], needed((i, j)), sizes)
        del terms[j]
    return ops.cast(terms[0].summed_to(set(result)).arranged(*([x] for x in result)), dtype)


def _parse(equation: str, ranks: list[int]) -> tuple[list[list[str]], list[str]]:
    """The labels of each operand, and of the result."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    matches = [_TERM.fullmatch(text) for text in (*left.split(","), right)]
    *terms, last = [match.groups("") for match in matches if match] or [("", "", "")]
    if not all(matches) or len(terms) != len(ranks):
        raise ModelError(f"'{equation}' is not an equation for {len(ranks)} operands")
    inputs = []
    for (head, dots, tail), rank in zip(terms, ranks, strict=True):
        spare = rank - len(head + tail)
        if spare < 0 or (spare and not dots):
            raise ModelError(f"the term '{head}{dots}{tail}' does not fit rank {rank}")
        inputs.append([*head, *map(str, range(-spare, 0)), *tail])
    used = [label for labels in inputs for label in labels]
    ellipsis = sorted({label for label in used if not label.isalpha()}, key=int)
    if not arrow:
        return inputs, ellipsis + sorted(x for x in used if x.isalpha() and used.count(x) == 1)
    head, dots, tail = last
    result = [*head, *(ellipsis if dots else []), *tail]
    if len(set(result) & set(used)) < len(result):
        raise ModelError(f"the result '{right}' repeats a label, or has one that no operand has")
    return inputs, result


def _distinct(x: Value, labels: list[str], sizes: dict[str, Dim]) -> _Term:
    """The term at full size, with each repeated label reduced to its diagonal."""
    term = _Term(ops.broadcast(x, [sizes[label] for label in labels]), labels)
    for label in dict.fromkeys(labels):
        if (count := term.labels.count(label)) > 1:
            size, others = sizes[label], [other for other in term.labels if other != label]
            order = sorted(
                range(len(term.labels)), key=[x == label for x in term.labels].__getitem__
            )
            shape = [*(sizes[other] for other in others), dims.product([size] * count)]
            flat = ops.reshape(ops.transpose(term.value, order), shape)
            step = sum(dims.product([size] * power) for power in range(count))
            term = _Term(ops.slice_axis(flat, -1, 0, size, step), [*others, label])
    return term


def _contract(a: _Term, b: _Term, kept: set[str], sizes: dict[str, Dim]) -> _Term:
    a, b = a.summed_to(kept | set(b.labels)), b.summed_to(kept | set(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in kept]
    inner = [label for label in a.labels if label not in kept]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    labels = batch + rows + columns
    if not inner:
        axes = [[label] for label in labels]
        return _Term(a.arranged(*axes) * b.arranged(*axes), labels)
    axes = [[label] for label in batch]
    product = ops.matmul(a.arranged(*axes, rows, inner), b.arranged(*axes, inner, columns))
    return _Term(ops.reshape(product, [sizes[label] for label in labels]), labels)


def _square(x: Value) -> Value:
    if x.rank < 2:
        raise ModelError(f"the input must hold square matrices, but has shape {list(x.shape)}")
    return ops.expect_shape(x, (*x.shape[:-1], x.shape[-2]), "the input")


@ops.widened
def determinant(x: Value) -> Value:
    """Of each matrix in [..., n, n], by Gaussian elimination with partial pivoting."""
    x = _square(x)
    *batch, size, _ = x.shape
    count = dims.product(batch)

    def eliminate(_: Value, states: Sequence[Value]) -> Turn:
        """Clears the first column, and goes on without it and the pivot's row."""
        matrices, product = states
        side = matrices.shape[1]
        rest = dims.maximum(side - 1, 0)
        rows = ops.reshape(matrices, (count * side, matrices.shape[2]))
        first = positions((count, 1), 0) * side
        chosen = arg_extreme(ops.absolute(ops.select(matrices, 2, 0)), "max", 1)
        others = ops.iota(rest) + 1
        others = first + ops.where(ops.equal(others, chosen), 0, others)  # swapped with the first
        heads, tails = ops.slice_axis(rows, 1, 0, 1), ops.slice_axis(rows, 1, 1, rest)
        pivot = Take(0)(heads, first + chosen)
        factors = ops.where(ops.equal(pivot, 0), 0, Take(0)(heads, others) / pivot)
        matrices = Take(0)(tails, others) - factors * Take(0)(tails, first + chosen)
        signed = ops.where(ops.equal(ops.unsqueeze(chosen, 2), 0), pivot, -pivot)
        return True, [matrices, product * ops.reshape(signed, batch)], []

    one = ops.full(tuple(batch), 1, x.dtype)
    if x.size == 0:
        return one
    return ops.loop(size, True, [ops.reshape(x, (count, size, size)), one], eliminate)[0][1]


@ops.widened
def inverse(x: Value) -> Value:
    """Of each matrix in [..., n, n], by Gauss-Jordan elimination with partial pivoting.

    A pivot that is 0 or NaN stops the run.
    """
    x = _square(x)
    size = x.shape[-1]
    if x.size == 0:
        return x
    rows = ops.reshape(ops.iota(size), (size, 1))
    unit = ops.broadcast(ops.cast(ops.equal(rows, ops.iota(size)), x.dtype), x.shape)

    def eliminate(turn: Value, states: Sequence[Value]) -> Turn:
        both, regular = states
        here = ops.reshape(turn, (1,))
        heights = ops.where(rows >= turn, ops.absolute(ops.take(both, here, -1)), -1)
        chosen = ops.equal(rows, arg_extreme(heights, "max", -2))
        pivot_row = ops.reduce(ops.where(chosen, both, 0), "add", [-2])
        pivot = ops.take(pivot_row, here, -1)
        both = ops.where(chosen, ops.take(both, here, -2), both)
        reduced = both - ops.take(both, here, -1) / pivot * pivot_row
        usable = ops.reduce(ops.absolute(pivot) > 0, "min", range(x.rank), keep=False)
        both = ops.where(ops.equal(rows, turn), pivot_row / pivot, reduced)
        return True, [both, regular & usable], []

    first = [ops.concat([x, unit], -1), ops.constant(True)]
    (both, regular), _ = ops.loop(size, True, first, eliminate)
    return guard(ops.slice_axis(both, -1, size, size), regular, "the matrix is singular")
