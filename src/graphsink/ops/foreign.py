"""A call of a user's own C code."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphsink.errors import ModelError, RunError
from graphsink.ir import Array, Dim, Expr, Op, Operand, Type, Value, dtypes
from graphsink.ops.views import checked_shape

RESERVED = ("out", "begin", "end")


@dataclass(frozen=True)
class Foreign(Op):
    body: str
    dtype: Any
    shape: tuple[Dim, ...]
    tiles: Dim
    tensors: tuple[str, ...]  # the names of the inputs
    integers: tuple[tuple[str, Dim], ...]
    reals: tuple[tuple[str, str], ...]  # as text, in which 0.0 and -0.0 differ

    def infer(self, *inputs: Value) -> Type:
        return Type(self.dtype, self.shape)

    def reference(self, *inputs: Array) -> Array:
        raise RunError("an operator that is written in C runs only in a compiled model")


def call_c(body: str, dtype: Any, shape: Any, /, *, tiles: Dim = 1, **operands: Operand) -> Value:
    """A tensor of this dtype and shape, which the C statements in `body` write to `out`.

    Each operand becomes a C variable: a tensor a `const` pointer, a whole number or a dim an `i64`,
    and a float an `f64`. The body does the tiles from `begin` to below `end`, out of `tiles`.
    """
    if not isinstance(body, str) or np.dtype(dtype) not in dtypes.ALL:
        raise ModelError("call_c takes C statements, then the result's dtype and shape")
    if not all(isinstance(dim, int | Expr) for dim in (*shape, tiles)):
        raise ModelError(f"the shape {list(shape)} and tiles={tiles} must be whole numbers or dims")
    if isinstance(tiles, int) and tiles < 1 and 0 not in shape:
        raise ModelError(f"tiles={tiles} would leave the result unwritten")
    tensors, integers, reals = {}, list[tuple[str, Dim]](), []
    for name, item in operands.items():
        if name in RESERVED or not re.fullmatch(r"(?!gs_)[A-Za-z]\w*", name, re.ASCII):
            raise ModelError(f"'{name}' cannot name an operand of C code")
        if isinstance(item, Value):
            tensors[name] = item
        elif isinstance(item, int | np.integer | Expr):
            integers.append((name, item if isinstance(item, Expr) else int(item)))
        elif isinstance(item, float | np.floating):
            reals.append((name, repr(float(item))))
        else:
            raise ModelError(f"the operand '{name}' must be a tensor, a number or a dim")
    names = tuple(tensors), tuple(integers), tuple(reals)
    return Foreign(body, np.dtype(dtype), checked_shape(shape), tiles, *names)(*tensors.values())
