"""Cases for operators that rearrange, index or generate elements."""

import numpy as np
from onnx import numpy_helper

from benchmarks.operators.case import distinct, each, fed, integers, node, normal, weights

X, IMAGE, PHOTO = normal(1024, 768), normal(1, 64, 112, 112), normal(1, 480, 640, 3)
AXES = 0, 1

SHAPES = [
    *each("Flatten Identity Shape Size Squeeze", IMAGE),
    node("Reshape", X, [1024, 12, 64]),
    node("Unsqueeze", X, [0]),
    node("Transpose", X),
    node("Transpose", normal(1, 512, 12, 64), perm=[0, 2, 1, 3]),
    node("Transpose", normal(1, 512, 12, 64), perm=[0, 2, 3, 1]),
    *(node("Transpose", IMAGE, perm=perm) for perm in ([0, 2, 3, 1], [0, 1, 3, 2])),
    node("Transpose", PHOTO, perm=[0, 3, 1, 2]),
    node("Transpose", normal(1, 3, 480, 640), perm=[0, 2, 3, 1]),
    node("Transpose", integers(0, 256, 1, 480, 640, 3, dtype=np.uint8), perm=[0, 3, 1, 2]),
    *(node("Concat", X, X, axis=axis) for axis in AXES),
    node("Concat", *[normal(100_000, 1)] * 4, axis=1),
    node("Concat", *[normal(1024, 16)] * 27, axis=1),
    node("Concat", normal(1, 8, 1023, 128), normal(1, 8, 1, 128), axis=2),
    *(node("Split", X, axis=axis, num_outputs=4, outputs=4) for axis in AXES),
    node("Split", normal(100_000, 4), axis=1, num_outputs=4, outputs=4),
    *(node("Slice", X, [100], [700], [axis]) for axis in AXES),
    *(node("Slice", X, [0], [1024], [axis], [2]) for axis in AXES),
    *(node("Slice", X, [-1], [-2000], [axis], [-1]) for axis in AXES),
    *(node("Expand", normal(*shape), [1024, 768]) for shape in ([1, 768], [1024, 1])),
    *(node("Tile", normal(512, 384), repeats) for repeats in ([4, 1], [1, 4])),
    *(
        node("Pad", IMAGE, [0, 0, 3, 3, 0, 0, 3, 3], mode=mode)
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    node("Pad", X, [8, 0, 8, 0]),
    node("Pad", normal(1, 480_000), [0, 200, 0, 200], mode="reflect"),
    node("CenterCropPad", normal(480, 640, 3), [512, 512], axes=[0, 1]),
    *(node("DepthToSpace", IMAGE, blocksize=2, mode=mode) for mode in ("DCR", "CRD")),
    node("SpaceToDepth", IMAGE, blocksize=2),
    node("Trilu", X),
    node("ReverseSequence", normal(128, 16, 256), integers(1, 129, 16)),
    node("ReverseSequence", normal(256, 2048), integers(1, 2049, 256), batch_axis=0, time_axis=1),
]

POINTS = integers(0, 768, 100_000, 2)
INDEXING = [
    node("Gather", weights(30522, 384), integers(0, 30522, 8, 256)),
    *(node("Gather", X, integers(0, 768, 512), axis=axis) for axis in AXES),
    node("Gather", normal(50_000), integers(0, 50_000, 200_000)),
    *(node("GatherElements", X, integers(0, 768, 1024, 768), axis=axis) for axis in AXES),
    node("GatherND", X, integers(0, 1024, 1024, 1)),
    node("GatherND", X, POINTS),
    node("GatherND", normal(8, 512, 256), integers(0, 512, 8, 300, 1), batch_dims=1),
    node("ArrayFeatureExtractor", X, integers(0, 768, 256)),
    node("Scatter", X, distinct(1024, 256, 768), normal(256, 768), opset=10),
    node("ScatterElements", X, distinct(1024, 256, 768), normal(256, 768), axis=0),
    node("ScatterElements", X, distinct(768, 1024, 256, axis=1), normal(1024, 256), axis=1),
    *(
        node("ScatterElements", X, integers(0, 768, 1024, 768), X, axis=axis, reduction="add")
        for axis in AXES
    ),
    node("ScatterND", X, distinct(1024, 256, 1), normal(256, 768)),
    *(
        node("ScatterND", normal(5000, 64), integers(0, 5000, 20_000, 1), normal(20_000, 64), **how)
        for how in ({"reduction": name} for name in ("add", "mul", "max", "min"))
    ),
    node("ScatterND", X, POINTS, normal(100_000), reduction="add"),
    node("TensorScatter", normal(2, 8, 512, 128), normal(2, 8, 1, 128), integers(0, 512, 2)),
    *(node("OneHot", integers(0, 1000, 512), 1000, [0.0, 1.0], axis=axis) for axis in AXES),
    node(
        "TfIdfVectorizer",
        integers(0, 1000, 32, 256),
        mode="TF",
        min_gram_length=1,
        max_gram_length=2,
        max_skip_count=0,
        ngram_counts=[0, 1000],
        ngram_indexes=list(range(2000)),
        pool_int64s=[*range(1000), *(t for i in range(1000) for t in (i, i * 7 % 1000))],
    ),
]

SOURCES = [
    node("Constant", value=numpy_helper.from_array(np.tri(512, dtype=np.float32))),
    node("ConstantOfShape", fed([1024, 768])),
    node("EyeLike", X),
    node("Range", fed(0), fed(500_000), fed(1)),
    node("Range", fed(0.0), fed(100_000.0), fed(0.25)),
]

CASES = [*SHAPES, *INDEXING, *SOURCES]
