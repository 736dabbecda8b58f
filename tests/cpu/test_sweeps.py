"""Running totals, sorts and suppression, around the sizes at which their algorithms change."""

import numpy as np
import pytest
from cpu.formulas import feed, op

SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45]


@pytest.fixture(params=[{}, {"jit_compile": 0}], ids=["compiled", "generic"])
def options(request, tmp_path):
    """The bounds check also watches the scratch, which has no guard page."""
    (config := tmp_path / "debug.cfg").write_text("op_debug_config=oom")
    return request.param and request.param | {"op_debug_config": config}


def tied(dtype):
    def fill(generator, shape):
        x = generator.standard_normal(shape).round(1)
        return np.where(abs(x) > 1.5, generator.choice(SPECIAL, shape), x).astype(dtype)

    return fill


def between(low, high, dtype):
    return lambda generator, shape: generator.integers(low, high, shape, dtype, endpoint=True)


def rising(generator, shape):
    return np.sort(generator.standard_normal(shape, np.float32))


def test_top_k(check, options):
    k = feed("k", fill=lambda _, shape: np.zeros(shape, np.float32))
    fills = {
        "floats": tied(np.float32),
        "doubles": tied(np.float64),
        "rising": rising,
        "bytes": between(-128, 127, np.int8),
        "unsigned": between(0, 2**32 - 1, np.uint32),
        "close": between(-300, 300, np.int64),
        "far": between(-(2**63), 2**63 - 1, np.int64),
    }
    outputs = {
        name: op("TopK", feed(3, "n", fill=fill), op("Shape", k), largest=i % 2 or name == "rising")
        for i, (name, fill) in enumerate(fills.items())
    }
    outputs["largest"] = op("TopK", feed(2, "n", 3, fill=tied(np.float32)), op("Shape", k), axis=1)
    counts = [(n, n) for n in (1, 9, 16, 17, 255, 256)]
    counts += [(64, 5), (65, 5), (70, 0), (700, 400), (5000, 1), (5000, 300)]
    check(outputs, [{"n": n, "k": k} for n, k in counts], **options)


def test_running_sums(check, options):
    outputs = {
        f"sums_{axis}{flag}": op("CumSum", feed(2, "m", "n"), axis, exclusive=flag, reverse=flag)
        for axis in (1, 2)
        for flag in (0, 1)
    }
    outputs["integers"] = op("CumSum", feed("m", "n", fill=between(-99, 99, np.int32)), 0)
    sizes = [(1, 1), (7, 3), (3, 1023), (2, 1024), (3, 1025), (2, 2100), (0, 4), (4, 0)]
    check(outputs, [{"m": m, "n": n} for m, n in sizes], **options)


def test_true_positions(check, options):
    def sparse(share):
        return feed("n", fill=lambda generator, shape: generator.random(shape) < share)

    outputs = {f"share_{i}": op("NonZero", sparse(p)) for i, p in enumerate((0, 0.02, 0.5, 1))}
    check(outputs, [{"n": n} for n in (0, 1, 63, 64, 65, 1000)], **options)


def test_non_max_suppression(check, options):
    def corners(generator, shape):
        low = generator.integers(0, 40, (*shape[:2], 2))
        return np.concatenate([low, low + generator.integers(0, 25, low.shape)], 2, dtype="f")

    boxes, scores = feed("b", "n", 4, fill=corners), feed("b", "c", "n", fill=tied(np.float32))
    outputs = {
        f"kept_{most}": op("NonMaxSuppression", boxes, scores, [most], [overlap], [lowest])
        for most, overlap, lowest in [(2**62, 0.5, -9.0), (17, 0.0625, 0.0), (3, 0.25, 1.25)]
    }
    sizes = [(2, 3, n) for n in (0, 1, 16, 65, 400)] + [(0, 3, 5), (2, 0, 5)]
    check(outputs, [{"b": b, "c": c, "n": n} for b, c, n in sizes], **options)
