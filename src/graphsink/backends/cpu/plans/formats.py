"""The number format of a product. Plans, packing and emitters take every type and size from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from graphsink.backends.cpu.plans.targets import Target
from graphsink.ir import DType
from graphsink.ir.dtypes import BFLOAT16, FLOAT32, INT8, INT32, UINT8
from graphsink.schedule.kernels import Weights
from graphsink.schedule.scalars import Guard, Load, Scalar

DOT, PAIRS, SIGNED_DOT = "vi_dot", "vi_dot_pairs", "vi_dot_signed"
DOT_FEATURES = frozenset(("vnni", "i8mm", "dotprod"))  # each sums four products in one instruction


@dataclass(frozen=True)
class ProductFormat:
    """`left` and `right` are the stored types. Either is converted if it is not `operand`."""

    left: DType
    right: DType
    instruction: str = "vf_fma"  # of the headers; the remaining fields describe it
    operand: DType = FLOAT32
    accumulator: DType = FLOAT32
    depth_group: int = 1  # consecutive terms that it sums in each lane
    spare_registers: int = 1  # that it needs beside the accumulators and the right operands

    @classmethod
    def of(cls, left: Scalar, right: Scalar | Weights) -> ProductFormat:
        return cls(_stored_type(left), _stored_type(right))

    def left_operand(self, words: str) -> str:
        """Arm's signed instruction takes unsigned bytes less 128."""
        return f"vi_signed_bytes({words})" if self.instruction == SIGNED_DOT else words

    def adding(self, left: str, right: str, total: str) -> str:
        return f"{total} = {self.instruction}({left}, {right}, {total});"


BYTE_FORMAT = ProductFormat(UINT8, INT8, DOT, UINT8, INT32, 4)


def byte_format(target: Target, uses: Callable[[str], bool]) -> ProductFormat:
    """For uint8 by int8, with the best instruction of codes.h among the features that it `uses`."""
    if uses("vnni") or uses("i8mm"):
        instruction, spare = DOT, 1
    elif target.instruction_set.startswith("x86"):
        instruction, spare = PAIRS, 3
    else:
        instruction, spare = SIGNED_DOT, 2 if uses("dotprod") else 8
    return replace(BYTE_FORMAT, instruction=instruction, spare_registers=spare)


def pair_format(*, native: bool) -> ProductFormat:
    """For bfloat16. The portable definition holds both terms of each operand in registers."""
    return ProductFormat(BFLOAT16, BFLOAT16, "vf_dot", BFLOAT16, FLOAT32, 2, 1 if native else 7)


def _stored_type(operand: Scalar | Weights) -> DType:
    if isinstance(operand, Guard):
        return _stored_type(operand.inside)
    return operand.buffer.dtype if isinstance(operand, Load) else operand.dtype
