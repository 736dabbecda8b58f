"""Cases for the operators of ONNX Runtime's own domain."""

import numpy as np

from benchmarks.operators.case import each, fixed, node, normal, uniform
from benchmarks.operators.products import codes, weight_codes

INPUT, OUTPUT = (0.02, np.uint8(128)), (0.0317, np.uint8(120))  # a scale and a zero point
IMAGE = (codes(1, 64, 56, 56), *INPUT)
MATRIX = (weight_codes(768, 768), 0.002, np.int8(0))


def _scales(*shape: int):
    return fixed(uniform(0.001, 0.01, *shape))


CASES = [
    *each("QLinearAdd QLinearMul", *IMAGE, *IMAGE, *OUTPUT),
    node("QGemm", codes(128, 768), *INPUT, *MATRIX, None, *OUTPUT, transB=1),
    *(
        node(
            "MatMulNBits",
            *(normal(rows, 2048), fixed(codes(2048, 64, 16)), _scales(2048, 64)),
            K=2048,
            N=2048,
            block_size=32,
        )
        for rows in (1, 128)
    ),
]
