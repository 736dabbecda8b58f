"""Cases for reductions, normalisations, losses, running totals and selection."""

import numpy as np

from benchmarks.operators.case import Data, each, flags, integers, node, normal, uniform, weights

X, NEAR_ONE = normal(1024, 768), uniform(0.99, 1.01, 1024, 768)
IMAGE, LOGITS, CLASS_MAP = normal(1, 64, 112, 112), normal(8, 32000), normal(1, 21, 256, 256)
CHANNELS = weights(64), weights(64)
STATISTICS = weights(64), uniform(0.5, 2, 64)
AXES = 0, 1

SUMS = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceSum ReduceSumSquare"
REDUCTIONS = [
    *(case for axis in AXES for case in each(SUMS, X, [axis])),
    *(case for axis in AXES for case in each("ReduceLogSum ReduceProd", NEAR_ONE, [axis])),
    *each("ReduceMax ReduceSum", X),
    *each("ReduceMax ReduceSum", normal(100_000, 4), [1]),
    *each("ReduceMax ReduceSum", normal(100_000, 4), [0]),
    *(node("ReduceMean", IMAGE, axes) for axes in ([1], [2, 3])),
    node("ReduceSum", integers(0, 100, 1024, 768), [1]),
    *(case for axis in AXES for case in each("ArgMax ArgMin", X, axis=axis)),
    node("ArgMax", LOGITS, axis=1),
    node("ArgMax", CLASS_MAP, axis=1),
    *each("GlobalAveragePool GlobalLpPool GlobalMaxPool", IMAGE),
    *each("GlobalAveragePool GlobalMaxPool", normal(8, 2048, 7, 7)),
]

NORMALISATIONS = [
    *(
        case
        for axis in AXES
        for case in each("Hardmax LogSoftmax LpNormalization Softmax", X, axis=axis)
    ),
    node("Softmax", LOGITS),
    node("Softmax", normal(12, 197, 197)),
    node("Softmax", normal(100_000, 2)),
    node("Softmax", CLASS_MAP, axis=1),
    node("LayerNormalization", X, weights(768), weights(768)),
    node("LayerNormalization", IMAGE, weights(64, 112, 112), axis=1),
    node("RMSNormalization", X, weights(768)),
    node("BatchNormalization", IMAGE, *CHANNELS, *STATISTICS),
    node("BatchNormalization", IMAGE, *CHANNELS, *STATISTICS, training_mode=1, outputs=3),
    node("InstanceNormalization", IMAGE, *CHANNELS),
    node("GroupNormalization", IMAGE, *CHANNELS, num_groups=32),
    node("MeanVarianceNormalization", IMAGE),
    node("LRN", normal(1, 96, 55, 55), size=5),
]

LOSSES = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"
CLASSIFICATION = [
    *each(LOSSES, normal(128, 32000), integers(0, 32000, 128)),
    *each(LOSSES, CLASS_MAP, integers(0, 21, 1, 256, 256)),
]

RUNNING_TOTALS = [
    *(node("CumSum", normal(2000, 1024), axis) for axis in AXES),
    node("CumSum", normal(2000, 1024), 1, exclusive=1, reverse=1),
    node("CumSum", integers(0, 2, 64, 4096), 1),
    *(node("CumProd", NEAR_ONE, axis) for axis in AXES),
    *(node("LogCumSumExp", X, axis=axis) for axis in AXES),
]


def _boxes(generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    corners = generator.uniform(0, 600, (*shape[:-1], 2))
    return np.concatenate([corners, corners + generator.uniform(20, 120, corners.shape)], -1)


DETECTIONS = Data((1, 8400, 4), np.float32, _boxes), uniform(0, 1, 1, 80, 8400)
SELECTION = [
    *(node("TopK", normal(1, 150_000), [k], outputs=2) for k in (5, 100, 5000)),
    *(node("TopK", X, [10], axis=axis, outputs=2) for axis in AXES),
    node("TopK", normal(4096, 64), [2], outputs=2),
    node("TopK", normal(1, 32000), [32000], outputs=2),
    node("NonMaxSuppression", *DETECTIONS, [100], [0.5], [0.999], note="(few pass)"),
    node("NonMaxSuppression", *DETECTIONS, [100], [0.5], [0.7], note="(many pass)"),
    node("NonZero", flags(1024, 768), note="(half)"),
    node("NonZero", flags(1024, 768, share=0.01), note="(1%)"),
    node("Compress", X, flags(1024), axis=0),
    node("Compress", X, flags(768), axis=1),
    node("Compress", X, flags(1024 * 768)),
    node("Unique", integers(0, 5000, 100_000), outputs=4),
    node("Unique", integers(0, 30, 20_000, 3), axis=0, outputs=4),
]

CASES = [*REDUCTIONS, *NORMALISATIONS, *CLASSIFICATION, *RUNNING_TOTALS, *SELECTION]
