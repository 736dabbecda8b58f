"""The pieces of attention, on tensors shaped [batch, heads, length, width]."""

from collections.abc import Callable, Sequence

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.ir import Dim, Graph, Operand, Parameter, Requirement, Type, Value, dims, dtypes
from graphsink.ops.composites import slicing
from graphsink.ops.elementwise import Cast
from graphsink.ops.products import Attention
from graphsink.ops.sources import Require
from graphsink.ops.views import Slice, replaced


def split_heads(x: Value, heads: Dim) -> Value:
    """From [batch, length, heads * width]."""
    if x.rank != 3 or dims.at_most(heads, 0) or dims.at_most(1, x.shape[2] % heads):
        raise ModelError(f"cannot split {list(x.shape)} into {heads} heads")
    return ops.move_axis(ops.reshape(x, (*x.shape[:2], heads, x.shape[2] // heads)), 2, 1)


def merge_heads(x: Value) -> Value:
    batch, heads, length, width = x.shape
    return ops.reshape(ops.move_axis(x, 1, 2), (batch, length, heads * width))


def repeat_heads(x: Value, heads: Dim) -> Value:
    """A view with `heads` heads, in which neighbours share one of those of `x`."""
    batch, distinct, *rest = x.shape
    if distinct == heads:
        return x
    if dims.at_most(1, heads % distinct):
        raise ModelError(f"{heads} heads cannot share {distinct} heads equally")
    shared = ops.broadcast(ops.unsqueeze(x, 2), (batch, distinct, heads // distinct, *rest))
    return ops.reshape(shared, replaced(x.shape, 1, heads))


def scaled(x: Value, scale: float | None, width: Dim) -> Value:
    """The scale defaults to 1 / sqrt(width)."""
    return x * (1 / ops.sqrt(ops.as_value(width, x.dtype)) if scale is None else scale)


def scores_of(q: Value, k: Value, scale: float | None) -> Value:
    """The scaled product of each query with each key, in the arithmetic type."""
    keys = ops.move_axis(repeat_heads(ops.widen(k), q.shape[1]), 2, 3)
    return scaled(ops.matmul(ops.widen(q), keys), scale, q.shape[3])


def attend(
    q: Value,
    k: Value,
    v: Value,
    first: Value,
    end: Value,
    score: Callable[..., Value],
    *extras: Value,
) -> Value:
    """Attention in which a query sees only the keys from `first` to below `end`, and at least one.

    Those two are int64, and broadcast to [batch, heads, queries, 1]. Heads may share keys and
    values. `score(products, *extras)` is elementwise, and its only constants are scalars.
    """
    (batch, heads, rows, _), keys = q.shape, k.shape[2]
    q, k, v = (repeat_heads(ops.widen(x), heads) for x in (q, k, v))
    end = ops.minimum(ops.maximum(end, 1), keys)
    first = ops.maximum(ops.minimum(first, end - 1), 0)
    shape = (*ops.with_rank(first, 4).shape[:2], rows, 1)
    spans = ops.concat([ops.broadcast(x, shape) for x in (first, end)], -1)
    products = Parameter("scores", Type(q.dtype, (batch, heads, rows, keys)))()
    parameters = (products, *(Parameter("extra", x.type)() for x in extras))
    op = Attention(Graph(parameters, (score(*parameters),)), zero_nan=False, spans="limits")
    return op(q, ops.move_axis(k, 2, 3), v, spans, *extras)


def is_state(cache: Value) -> bool:
    while isinstance(cache.op, Cast | Require | Slice):
        cache = cache.inputs[0]
    return isinstance(cache.op, Parameter) and cache.op.is_state


def checked(index: Value, length: Operand) -> Value:
    """`index` as int64. It is an error unless it lies from 0 to below `length`."""
    return ops.wrap_index(index, ops.where(index < 0, 0, ops.as_value(length, dtypes.INT64)))


def write_cache(cache: Value, new: Value, starts: Value, length: Dim) -> Value:
    """`cache` with zeros up to `length` positions, and with `new` from each sample's start on.

    A growing state has its positions outermost in memory, so that both steps are made in place.
    """
    (batch, heads, count, width), old = new.shape, cache.shape[2]
    cache = ops.require(cache, Requirement(length - old, "{} positions exceed {}", (old, length)))
    zeros = ops.full((batch, heads, length - old, width), 0, cache.dtype)
    places = checked(ops.reshape(starts, (batch, 1)) + ops.iota(count), length)
    lasts = is_state(cache)
    if lasts and not isinstance(old, int):
        cache, zeros = (ops.move_axis(x, 2, 0) for x in (cache, zeros))
        rows = places * batch + ops.reshape(ops.iota(batch), (batch, 1))
        matrix = ops.reshape(ops.concat([cache, zeros], 0), (length * batch, heads, width))
        written = ops.scatter(matrix, rows, ops.move_axis(new, 2, 1))
        return ops.move_axis(ops.reshape(written, (length, batch, heads, width)), 0, 2)
    if not lasts:
        kept = ops.unsqueeze(ops.iota(old), 1) < ops.reshape(starts, (batch, 1, 1, 1))
        cache = ops.where(kept, cache, ops.as_value(0, cache.dtype))  # the rest may be garbage
    firsts = ops.reshape(ops.iota(batch * heads), (batch, heads, 1)) * length
    matrix = ops.reshape(ops.concat([cache, zeros], 2), (batch * heads * length, width))
    written = ops.scatter(matrix, firsts + ops.unsqueeze(places, 1), new)
    return ops.reshape(written, (batch, heads, length, width))


def angles(cos: Value, sin: Value, positions: Value, width: Dim) -> list[Value]:
    """The rows of two tables at positions [batch, length], for heads of this width."""
    if cos.rank != 2 or dims.at_most(width + 1, 2 * cos.shape[1]):
        raise ModelError(f"a table of angles {list(cos.shape)} does not fit heads of {width}")
    tables = cos, ops.expect_shape(sin, cos.shape, "the table of sines")
    rows = checked(positions, cos.shape[0])
    return [ops.unsqueeze(ops.widen(ops.take(table, rows)), 1) for table in tables]


def rotate(x: Value, cos: Value, sin: Value, *, interleaved: bool) -> Value:
    """Turns a pair of the last axis by each angle, and leaves the elements beyond those pairs.

    A pair is two neighbours if `interleaved`, else one element from each half.
    """
    *leading, width = x.shape
    half = cos.shape[-1]
    y = ops.slice_axis(x, -1, 0, 2 * half)
    if interleaved:  # shifted rows fill whole vectors, which an axis of 2 would not
        padded = ops.pad(y, [(0, 0)] * len(leading) + [(1, 1)])
        before, after = (ops.slice_axis(padded, -1, start, 2 * half) for start in (0, 2))
        is_first = slicing.repeat(ops.constant([True, False]), 0, half, each=False)
        cos, sin = (slicing.repeat(t, t.rank - 1, 2, each=True) for t in (cos, sin))
        turned = y * cos + ops.where(is_first, -after, before) * sin
    else:
        pairs, signs = ops.reshape(y, (*leading, 2, half)), ops.constant([[-1], [1]], x.dtype)
        cos, sin = ops.unsqueeze(cos, -2), ops.unsqueeze(sin, -2)
        turned = pairs * cos + ops.flip(pairs, -2) * (sin * signs)
    rest = ops.slice_axis(x, -1, 2 * half, width - 2 * half)
    return ops.concat([ops.reshape(turned, y.shape), rest], -1)


def linear_attention(
    q: Value,
    k: Value,
    v: Value,
    state: Value,
    decay: Value | None,
    rate: Value | None,
    *,
    keep_states: bool,
) -> tuple[Value, Sequence[Value]]:
    """Steps a state [batch, heads, key width, value width] through the tokens.

    `decay` is the log of the share of the state that survives a token, and `rate` turns on the
    delta rule. Gives the last state, then the outputs and, on request, all states, tokens first.
    """
    batch, heads, depth, width = state.shape
    readers, length = q.shape[1:3]

    def step(turn: Value, states: Sequence[Value]) -> tuple[bool, list[Value], list[Value]]:
        def token(x: Value) -> Value:
            if length == 0:  # a loop that never turns is built too
                x = ops.pad_axis(x, 2, 0, 1)
            return ops.take(x, ops.reshape(turn, (1,)), 2)

        [memory], key, update = states, ops.move_axis(token(k), 2, 3), token(v)
        if decay is not None:
            memory *= ops.move_axis(ops.exp(token(decay)), 2, 3)
        if rate is not None:
            update = token(rate) * (update - ops.reduce(memory * key, "add", [2]))
        memory += key * update
        query = ops.reshape(token(q), (batch, heads, readers // heads, depth, 1))
        read = ops.reduce(query * ops.unsqueeze(memory, 2), "add", [3])
        output = ops.reshape(read, (batch, readers, width))
        return True, [memory], [output, memory] if keep_states else [output]

    if length == 1:  # decoding needs no loop
        _, [last], items = step(ops.constant(0), [state])
        return last, [ops.unsqueeze(item, 0) for item in items]
    [last], stacked = ops.loop(length, True, [state], step)
    return last, stacked
