"""The kernel for a user's own C code. It reads and writes whole buffers, and fuses with nothing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphsink.ir import Node, Value
from graphsink.ops.foreign import Foreign
from graphsink.schedule.kernels import Kernel
from graphsink.schedule.scalars import Buffer, Literal, Load, Scalar, Store, Variable


@dataclass(frozen=True, eq=False)
class ForeignCall(Kernel):
    """`store` and `loads` only say which memory the code may touch."""

    op: Foreign
    loads: tuple[Load, ...]

    @classmethod
    def of(cls, node: Node, buffer: Callable[[Value], Buffer]) -> ForeignCall:
        assert isinstance(node.op, Foreign)
        y = node.output
        store = Store(y.dtype, buffer(y), Variable(y.size), Literal(y.dtype, np.zeros((), y.dtype)))
        loads = tuple(Load(x.dtype, buffer(x), Variable(x.size)) for x in node.inputs)
        return cls(store, node.op, loads)

    @property
    def operands(self) -> list[Scalar]:
        return list(self.loads)

    def map(self, change: Callable[[Scalar], Scalar]) -> Self:
        return self
