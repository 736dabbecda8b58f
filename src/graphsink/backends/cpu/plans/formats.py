"""The number format of a product. Plans, packing and emitters take every type and size from it."""

from __future__ import annotations

from dataclasses import dataclass

from graphsink.ir import DType
from graphsink.ir.dtypes import FLOAT32
from graphsink.schedule.kernels import Weights
from graphsink.schedule.scalars import Guard, Load, Scalar


@dataclass(frozen=True)
class ProductFormat:
    """`left` and `right` are the stored types. Either is converted if it is not `operand`."""

    left: DType
    right: DType
    instruction: str = "vf_fma"  # of vector.h; the remaining fields describe it
    operand: DType = FLOAT32
    accumulator: DType = FLOAT32
    depth_group: int = 1  # consecutive terms that it sums in each lane

    @classmethod
    def of(cls, left: Scalar, right: Scalar | Weights) -> ProductFormat:
        return cls(_stored_type(left), _stored_type(right))


def _stored_type(operand: Scalar | Weights) -> DType:
    if isinstance(operand, Guard):
        return _stored_type(operand.inside)
    return operand.buffer.dtype if isinstance(operand, Load) else operand.dtype
