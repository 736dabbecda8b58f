import numpy as np
import pytest
from cpu.formulas import feed, op, to_onnx, weight

import graphsink

LEVEL_2 = {"deterministic": 1, "deterministic_level": 2}
BATCHES = (1, 2, 7, 16)


def images(x):
    for channels, filters in (24, 96), (96, 96):
        x = op("Conv", x, weight(filters, channels, 3, 3, scale=0.1), pads=[1] * 4)
        x = op("Tanh", op("InstanceNormalization", x, weight(filters), weight(filters)))
    return op("GlobalAveragePool", x).reshape(0, -1) @ weight(96, 5)


def tokens(x):
    x = op("LayerNormalization", op("Gelu", x @ weight(70, 70)), weight(70), weight(70))
    mixed = op("Softmax", x @ x.transpose(0, 2, 1) * 0.01) @ x
    return op("ReduceMean", mixed, [1]) @ weight(70, 1)


def batch_last(x):
    """The batch lies along the lanes, except at size 1."""
    columns = op("Sigmoid", weight(90, 100) @ x.transpose(1, 0))
    return op("ReduceSum", columns, [0]).reshape(-1)


MODELS = {images: (24, 7, 6), tokens: (9, 70), batch_last: (100,)}


def rows_that_differ(make, **options):
    shape, proto = MODELS[make], to_onnx({"y": make(feed("n", *MODELS[make]))})
    name, pool = proto.graph.input[0].name, np.random.default_rng(0).standard_normal((16, *shape))
    pool = pool.astype(np.float32)

    def build(batch, threads, **more):
        shapes = {name: (batch, *shape)}
        return graphsink.compile(proto, input_shape=shapes, threads=threads, **options, **more)

    alone, ranged = build(1, 1), build("1~16", 2)
    expected = np.concatenate([alone.run({name: sample[None]})["y"] for sample in pool])
    differing = 0
    for batch, threads, mode in zip(
        BATCHES, (5, 1, 2, 5), ("cv", None, "LoadBalance", None), strict=True
    ):
        for built in build(batch, threads, multi_stream_parallel_mode=mode), ranged:
            for shift in range(0, 16, 5):
                order = np.roll(np.arange(16), shift)[:batch]
                got = built.run({name: pool[order]})["y"]
                differing += sum(
                    a.tobytes() != b.tobytes() for a, b in zip(got, expected[order], strict=True)
                )
    return differing


@pytest.mark.parametrize("make", MODELS)
def test_level_2_gives_each_sample_the_same_bits(make):
    assert rows_that_differ(make, **LEVEL_2) == 0


def test_level_1_does_not():
    assert rows_that_differ(batch_last, deterministic=1, deterministic_level=1) > 0


@pytest.mark.parametrize(("switch", "level"), [(0, 1), (0, 2), (None, 2), (1, 0)])
def test_the_switch_and_the_level_must_agree(switch, level):
    proto = to_onnx({"y": op("Relu", feed(1))})
    with pytest.raises(graphsink.OptionError, match=f"deterministic_level={level} needs"):
        graphsink.compile(proto, deterministic=switch, deterministic_level=level)
