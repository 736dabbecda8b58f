"""The gradients of convolution and pooling, for tensors shaped [n, c, *space]."""

from graphsink import ops
from graphsink.ir import Shape, Value, dims
from graphsink.ops.composites.pooling import Window


def spanning(window: Window, space: Shape, positions: Shape) -> Window:
    """`window` with the far pads, perhaps negative, that make its last position end exactly."""
    slides = (
        slide._replace(after=(count - 1) * slide.stride + slide.span - slide.before - extent)
        for slide, extent, count in zip(window, space, positions, strict=True)
    )
    return Window(tuple(slides))


def filter_gradient(x: Value, gradient: Value, window: Window, groups: int) -> Value:
    """The gradient of the weights that convolve `x`, as one product over all its patches."""
    rank, lengths = x.rank - 2, [slide.length for slide in window]
    batch, filters, *positions = gradient.shape
    depth, count = x.shape[1] // groups, batch * dims.product(positions)
    patches = ops.reshape(window.taps(x, 0), (batch, groups, depth, *positions, *lengths))
    patches = ops.transpose(patches, (1, 0, *range(3, 3 + 2 * rank), 2))
    patches = ops.reshape(patches, (groups, count, dims.product(lengths) * depth))
    rows = ops.reshape(ops.move_axis(gradient, 1, -1), (count, groups, filters // groups))
    total = ops.matmul(ops.move_axis(rows, 0, -1), patches)
    return ops.move_axis(ops.reshape(total, (filters, *lengths, depth)), -1, 1)


def sum_pool_gradient(gradient: Value, window: Window, space: Shape) -> Value:
    """Adds each element of `gradient` to all the places that its window covers."""
    size, planes = dims.product(space), gradient.shape[:2]
    places = window.taps(ops.reshape(ops.iota(size), (1, 1, *space)), size)  # padding: a spare row
    shares = ops.transpose(gradient, (*range(2, gradient.rank), 0, 1))
    shares = ops.reshape(shares, (*gradient.shape[2:], *[1] * len(space), *planes))
    total = ops.scatter(ops.full((size + 1, *planes), 0, gradient.dtype), places, shares, "add")
    total = ops.move_axis(ops.slice_axis(total, 0, 0, size), 0, -1)
    return ops.reshape(total, (*planes, *space))
