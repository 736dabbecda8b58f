"""Matrix products and determinants."""

from graphsink import ops
from graphsink.errors import ModelError
from graphsink.frontends.onnx.registry import operator
from graphsink.ir import Value, dtypes
from graphsink.ops.composites import linear_algebra

operator("MatMul")(ops.matmul)
operator("Einsum")(linear_algebra.einsum)
operator("Det")(linear_algebra.determinant)


def stretched_to(x: Value, like: Value) -> Value:
    """`x`, checked to broadcast to the shape of `like`. Its axes of length 1 stay as they are."""
    wanted = like.shape[like.rank - x.rank :]
    if x.rank > like.rank:
        raise ModelError(f"cannot broadcast {list(x.shape)} to {list(like.shape)}")
    return ops.broadcast(x, [1 if n == 1 else m for n, m in zip(x.shape, wanted, strict=True)])


@operator("Gemm", since=7)
@ops.widened
def gemm(
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float,
    beta: float,
    transA: int,
    transB: int,
    opset: int,
) -> Value:
    if b.rank != 2 or (a.rank != 2 and opset < 29):
        raise ModelError(f"it multiplies matrices, not {list(a.shape)} by {list(b.shape)}")
    a = ops.move_axis(a, -1, -2) if transA and a.rank > 1 else a
    y = ops.matmul(a, ops.move_axis(b, 0, 1) if transB else b)
    terms = [(y, alpha)]
    if c is not None and beta != 0:
        terms.append((stretched_to(ops.as_value(c, y.dtype), y), beta))
    if dtypes.is_integer(y.dtype):
        if all(factor.is_integer() for _, factor in terms):  # exact, beyond what a double holds
            terms = [(x, int(factor)) for x, factor in terms]
        else:
            terms = [(ops.cast(x, dtypes.FLOAT64), factor) for x, factor in terms]
    first, *rest = (x if factor == 1 else x * factor for x, factor in terms)
    return ops.cast(sum(rest, first), y.dtype)


@operator("GroupedMatMul")
@ops.widened
def grouped_matmul(
    x: Value, weights: Value, groups: Value, bias: Value | None = None, *, transB: int
) -> Value:
    (tokens, _), (count, *_), (_, choices) = x.shape, weights.shape, groups.shape
    depth, width = weights.shape[:0:-1] if transB else weights.shape[1:]
    x = ops.expect_shape(x, (tokens, depth), "the input")
    groups = ops.expect_shape(groups, (tokens, choices), "group_indices")
    # Unlike a matmul, a reduction reads the chosen matrices in place, with no copy per token.
    products = ops.take(weights, groups) * ops.unsqueeze(x, 1, 2 if transB else 3)
    y = ops.reduce(products, "add", [3 if transB else 2], keep=False)
    if bias is None:
        return y
    return y + ops.take(ops.expect_shape(bias, (count, width), "the bias"), groups)
