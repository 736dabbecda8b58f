"""Every plan that tuning can pick is right, not only the default one."""

import numpy as np
import pytest
from cpu.formulas import feed, op, weight

from graphsink.backends.cpu.codegen.function import Function
from graphsink.backends.cpu.plans.tiles import WinogradPlan

SAME = [1, 1, 1, 1]


def conv(x, channels, filters, pads=SAME):
    return op("Relu", op("Conv", x, weight(filters, channels, 3, 3), weight(filters), pads=pads))


def with_specials(generator, shape):
    x = generator.standard_normal(shape, np.float32)
    x.put([31, 331, 574], [np.nan, np.inf, -np.inf], mode="wrap")
    return x


@pytest.fixture
def picking(monkeypatch):
    """Has builds take the plans that `pick(plans)` gives, and lists them."""

    def picking(pick):
        picked = []
        monkeypatch.setattr(
            Function, "choose", lambda fn, problem, plans: picked.append(pick(plans)) or picked[-1]
        )
        return picked

    return picking


@pytest.mark.parametrize("rank", [0, 1, -1])
def test_winograd(check, picking, rank):
    picked = picking(lambda plans: [p for p in plans if isinstance(p, WinogradPlan)][rank])
    outputs = {
        "ragged": conv(feed(2, 19, 13, 10), 19, 35),
        "unpadded": conv(feed(1, 32, 12, 21), 32, 16, pads=[0, 2, 0, 0]),
        "not_finite": op("Conv", feed(1, 16, 14, 14, fill=with_specials), weight(20, 16, 3, 3)),
        "open": conv(feed("n", 24, "h", "w"), 24, 24),
    }
    sizes = [(1, 1, 1), (2, 5, 4), (1, 30, 33)]
    check(outputs, [dict(zip("nhw", row, strict=True)) for row in sizes])
    assert len(picked) == len(outputs)


@pytest.mark.parametrize("rank", [1, -3, -2, -1])
def test_other_product_plans(check, picking, rank):
    picked = picking(lambda plans: plans[rank % len(plans)])
    scores = op("Softmax", feed(2, 21, 24) @ feed(2, 24, 70))
    check(
        {
            "deep": feed(50, 1500) @ weight(1500, 90),
            "run_time": feed(2, 33, 700) @ feed(2, 700, 41),
            "attention": scores @ feed(2, 70, 40),
        }
    )
    assert len(picked) == 3


def test_few_rows_read_large_weights_as_strips(check, picking):
    picked = picking(lambda plans: plans[0])
    outputs = {
        "ragged": feed(1, 1500) @ weight(1500, 403),
        "batched": feed(2, 2, 700) @ weight(2, 700, 450),
        "taps": op("Conv", feed(1, 130, 1), weight(470, 130, 5), pads=[2, 2]),
    }
    check(outputs)
    assert [plan.strips for plan in picked] == [True] * 3
