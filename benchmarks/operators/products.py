"""Cases for matrix products, convolutions, attention and recurrent layers."""

import numpy as np

from benchmarks.operators.case import each, fixed, flags, integers, node, normal, uniform, weights

TOKENS, IMAGE = normal(128, 768), normal(1, 64, 56, 56)
HEADS = normal(1, 12, 256, 64)
SAME = {"pads": [1, 1, 1, 1]}


def codes(*shape: int):
    return integers(0, 256, *shape, dtype=np.uint8)


def weight_codes(*shape: int):
    """Of 7 bits: without VNNI, ONNX Runtime's sums of two products saturate at 16 bits."""
    return fixed(integers(-64, 64, *shape, dtype=np.int8))


MATRICES = [
    node("MatMul", TOKENS, weights(768, 3072)),
    node("MatMul", normal(1, 2048), weights(2048, 2048)),
    node("MatMul", normal(512, 512), normal(512, 512)),
    node("MatMul", normal(2048, 768), normal(768)),
    node("MatMul", normal(1, 2048), normal(2048, 2048)),
    node("MatMul", HEADS, normal(1, 12, 64, 256)),
    node("MatMul", normal(10_000, 4, 4), normal(10_000, 4, 4)),
    node("MatMul", normal(100_000, 3), weights(3, 3)),
    node("MatMul", normal(128, 768, dtype=np.float16), fixed(normal(768, 768, dtype=np.float16))),
    node("MatMul", *[normal(256, 256, dtype=np.float64)] * 2),
    node("MatMul", *[integers(0, 100, 256, 256, dtype=np.int32)] * 2),
    node("Gemm", TOKENS, weights(768, 768), weights(768), transB=1),
    node("Gemm", normal(1, 2048), weights(1000, 2048), weights(1000), transB=1),
    node("Gemm", normal(1, 768), normal(4096, 768), transB=1),
    node("Gemm", TOKENS, TOKENS, transA=1),
    node("Einsum", HEADS, HEADS, equation="bhqd,bhkd->bhqk"),
    node("Einsum", normal(1, 100, 256), normal(1, 256, 64, 64), equation="bqc,bchw->bqhw"),
    node("Einsum", normal(1024, 768), normal(1024, 768), equation="nd,nd->n"),
    node("GroupedMatMul", normal(64, 256), weights(8, 256, 512), integers(0, 8, 64, 2)),
    node("Det", normal(10_000, 3, 3)),
    node("Det", normal(16, 64, 64, scale=0.2)),
    node("MatMulInteger", codes(128, 768), weight_codes(768, 768), np.uint8(128)),
    node("MatMulInteger", codes(1, 2048), weight_codes(2048, 2048), np.uint8(128)),
    node(
        "QLinearMatMul",
        *(codes(128, 768), 0.02, np.uint8(128)),
        *(weight_codes(768, 768), 0.002, np.int8(0)),
        *(0.1, np.uint8(128)),
    ),
]

CONVOLUTIONS = [
    node("Conv", IMAGE, weights(64, 64, 3, 3), weights(64), **SAME),
    node("Conv", IMAGE, weights(128, 64, 3, 3), strides=[2, 2], **SAME),
    node("Conv", IMAGE, weights(256, 64, 1, 1)),
    node("Conv", IMAGE, weights(64, 64, 3, 3), dilations=[2, 2]),
    node("Conv", IMAGE, normal(64, 64, 3, 3), note="(weights fed)", **SAME),
    node("Conv", normal(1, 3, 224, 224), weights(64, 3, 7, 7), strides=[2, 2], pads=[3] * 4),
    node("Conv", normal(1, 3, 224, 224), weights(768, 3, 16, 16), strides=[16, 16]),
    node("Conv", normal(1, 32, 128, 128), weights(3, 32, 3, 3), **SAME),
    node("Conv", normal(1, 1, 512, 512), weights(1, 1, 5, 5)),
    node("Conv", normal(1, 128, 56, 56), weights(128, 4, 3, 3), group=32, **SAME),
    node("Conv", normal(1, 144, 56, 56), weights(144, 1, 3, 3), group=144, **SAME),
    node("Conv", normal(1, 96, 56, 56), weights(96, 1, 7, 7), group=96, pads=[3] * 4),
    node("Conv", normal(1, 80, 3000), weights(384, 80, 3), pads=[1, 1]),
    node("Conv", normal(1, 256, 1000), weights(256, 1, 31), group=256, pads=[15, 15]),
    node("Conv", normal(1, 16, 16, 32, 32), weights(32, 16, 3, 3, 3), pads=[1] * 6),
    node("ConvTranspose", IMAGE, weights(64, 32, 2, 2), strides=[2, 2]),
    node("ConvTranspose", IMAGE, weights(64, 32, 4, 4), strides=[2, 2], **SAME),
    node("ConvTranspose", IMAGE, weights(64, 1, 4, 4), group=64, strides=[2, 2], **SAME),
    node("ConvTranspose", normal(1, 256, 200), weights(256, 128, 16), strides=[8], pads=[4, 4]),
    node("DeformConv", IMAGE, weights(64, 64, 3, 3), normal(1, 18, 56, 56), **SAME),
    node("CausalConvWithState", normal(1, 1536, 256), weights(1536, 1, 4), outputs=2),
    node("ConvInteger", codes(1, 64, 56, 56), weight_codes(64, 64, 3, 3), np.uint8(128), **SAME),
    *(
        node(
            "QLinearConv",
            *(codes(1, 64, 56, 56), 0.02, np.uint8(128)),
            *(weight_codes(64, 64 // group, 3, 3), 0.002, np.int8(0)),
            *(0.1, np.uint8(128)),
            group=group,
        )
        for group in (1, 64)
    ),
]

CACHE, STEP = normal(1, 8, 1023, 128), normal(1, 8, 1, 128)
ANGLES = fixed(uniform(-1, 1, 2048, 32))
PACKED = normal(1, 256, 512, scale=0.1)
ATTENTION = [
    *each("Attention FlexAttention", HEADS, HEADS, HEADS),
    node("Attention", HEADS, HEADS, HEADS, is_causal=1),
    node("Attention", HEADS, HEADS, HEADS, flags(256, 256, share=0.9)),
    node("Attention", normal(1, 32, 1, 128), STEP, STEP, None, CACHE, CACHE, outputs=3),
    node(
        "LinearAttention",
        *(PACKED, PACKED, PACKED, None, uniform(-1, 0, 1, 256, 8), uniform(0, 1, 1, 256, 8)),
        q_num_heads=8,
        kv_num_heads=8,
        outputs=2,
    ),
    *(
        node("RotaryEmbedding", HEADS, ANGLES, ANGLES, integers(0, 2048, 1, 256), interleaved=i)
        for i in (0, 1)
    ),
]


def _recurrent(operator: str, gates: int, batch: int, ways: int = 1, **attributes):
    matrix, bias = weights(ways, gates * 256, 256), weights(ways, gates * 512)
    x = normal(100, batch, 256)
    return node(operator, x, matrix, matrix, bias, hidden_size=256, outputs=2, **attributes)


RECURRENT = [
    *(_recurrent("RNN", 1, batch) for batch in (1, 16)),
    *(_recurrent("GRU", 3, batch, linear_before_reset=1) for batch in (1, 16)),
    _recurrent("GRU", 3, 1),
    *(_recurrent("LSTM", 4, batch) for batch in (1, 16)),
    _recurrent("LSTM", 4, 1, 2, direction="bidirectional"),
]

CASES = [*MATRICES, *CONVOLUTIONS, *ATTENTION, *RECURRENT]
