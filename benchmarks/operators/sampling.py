"""Cases for pooling, resampling and signal processing."""

import numpy as np

from benchmarks.operators.case import Data, each, fed, integers, node, normal, uniform, weights

IMAGE, FEATURES = normal(1, 64, 112, 112), normal(1, 64, 56, 56)
PHOTO, BYTES = normal(1, 3, 480, 640), integers(0, 256, 1, 480, 640, 3, dtype=np.uint8)
HALVING = {"kernel_shape": [2, 2], "strides": [2, 2]}
POOLS = "AveragePool LpPool MaxPool"


def _peaks(generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """A flat index into each 2x2 window of an image of twice the size."""
    rows, columns = np.indices((np.prod(shape[:-1]), shape[-1])).reshape(2, *shape) * 2
    down, across = generator.integers(0, 2, (2, *shape))
    return (rows + down) * 2 * shape[-1] + columns + across


POOLING = [
    *each(POOLS, IMAGE, **HALVING),
    *each(POOLS, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    node("AveragePool", FEATURES, kernel_shape=[3, 3], pads=[1] * 4),
    node("AveragePool", FEATURES, kernel_shape=[7, 7], strides=[7, 7]),
    node("MaxPool", normal(1, 256, 20, 20), kernel_shape=[13, 13], pads=[6] * 4),
    *each("AveragePool MaxPool", normal(1, 128, 4000), kernel_shape=[3], strides=[3]),
    node("MaxPool", normal(1, 16, 16, 56, 56), kernel_shape=[2] * 3, strides=[2] * 3),
    node("MaxPool", integers(0, 256, *IMAGE.shape, dtype=np.uint8), **HALVING),
    node("MaxPool", IMAGE, **HALVING, outputs=2, note="(with indices)"),
    node("MaxUnpool", FEATURES, Data(FEATURES.shape, np.int64, _peaks), **HALVING),
    node("Col2Im", normal(1, 32 * 9, 56 * 56), [56, 56], [3, 3], pads=[1] * 4),
    node("Col2Im", normal(1, 3 * 256, 32 * 32), [512, 512], [16, 16], strides=[16, 16]),
]

MODES = "nearest", "linear", "cubic"
TWICE, SMALLER = [1.0, 1.0, 2.0, 2.0], [1, 3, 224, 224]
RESIZING = [
    *(node("Resize", FEATURES, None, TWICE, mode=mode) for mode in MODES),
    *(node("Resize", PHOTO, None, None, SMALLER, mode=mode) for mode in MODES),
    *(node("Resize", PHOTO, None, None, SMALLER, mode=mode, antialias=1) for mode in MODES[1:]),
    node("Resize", FEATURES, None, None, [1, 64, 100, 100], mode="nearest"),
    node(
        "Resize",
        *(normal(1, 21, 65, 65), None, None, [1, 21, 257, 257]),
        mode="linear",
        coordinate_transformation_mode="align_corners",
    ),
    node("Resize", normal(1, 480, 640, 3), None, None, [1, 224, 224, 3], mode="linear"),
    node("Resize", BYTES, None, None, [1, 224, 224, 3], mode="linear", agreement="truncated"),
    node("Resize", normal(1, 8, 16, 32, 32), None, [*TWICE, 2.0], mode="linear"),
    *(node("Upsample", FEATURES, TWICE, mode=mode, opset=9) for mode in MODES[:2]),
]


def _regions(generator: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Boxes within 56x56 pixels, after the number of their image if there is a column for it."""
    corners = generator.uniform(0, 30, (shape[0], 2))
    ends = corners + generator.uniform(4, 25, corners.shape)
    return np.hstack([np.zeros((shape[0], shape[1] - 4)), corners, ends])


GRID, PYRAMID = uniform(-1.05, 1.05, 1, 56, 56, 2), normal(1, 256, 56, 56)
REGIONS = PYRAMID, Data((100, 4), np.float32, _regions), integers(0, 1, 100)
BINS = {"output_height": 7, "output_width": 7}
SAMPLING = [
    *(node("GridSample", FEATURES, GRID, mode=mode) for mode in MODES),
    node("GridSample", PHOTO, uniform(-1.05, 1.05, 1, 480, 640, 2), padding_mode="border"),
    node("GridSample", normal(1, 4, 32, 32, 32), uniform(-1, 1, 1, 32, 32, 32, 3)),
    node("AffineGrid", normal(4, 2, 3), [4, 3, 224, 224]),
    *(node("RoiAlign", *REGIONS, **BINS, sampling_ratio=ratio) for ratio in (0, 2)),
    node("RoiAlign", *REGIONS, **BINS, sampling_ratio=2, mode="max"),
    node("MaxRoiPool", PYRAMID, Data((100, 5), np.float32, _regions), pooled_shape=[7, 7]),
]

SIGNALS = [
    node("DFT", normal(256, 1024, 1), onesided=1),
    node("DFT", normal(256, 1024, 2)),
    node("DFT", normal(256, 1024, 2), inverse=1),
    node("DFT", normal(1, 256, 256, 2), None, 1),
    node("DFT", normal(256, 400, 1), onesided=1),
    node("DFT", normal(1, 65536, 2)),
    *(node("STFT", normal(1, 80_000, 1), 160, weights(length)) for length in (400, 512)),
    *each("BlackmanWindow HammingWindow HannWindow", fed(4096)),
    node("MelWeightMatrix", *map(fed, (128, 2048, 16000, 0.0, 8000.0))),
]

CASES = [*POOLING, *RESIZING, *SAMPLING, *SIGNALS]
