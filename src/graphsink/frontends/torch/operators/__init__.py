"""Importing this fills the table."""

from graphsink.frontends.torch.operators import (  # noqa: F401
    convolution,
    indexing,
    layers,
    pointwise,
    quantization,
    reductions,
    shapes,
)  # fmt: skip
