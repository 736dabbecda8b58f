"""A table that is also a product's weights is stored once, and both still give right answers."""

import ml_dtypes
import numpy as np
import pytest
from support import assert_close, model, node, random, run_onnxruntime

import graphsink

WORDS, WIDTH = 1003, 96  # the last panel and the last strip are partial
TABLE = random(WORDS, WIDTH)
IDS = {"ids": np.array([[0, 1, 15, 16, 63, 64, 500, 959, 960, 991, 992, 1000, WORDS - 1, -2]])}
OPEN = {"ids": [1, "length"]}
MICROSOFT = {"domain": "com.microsoft", "block_size": 32}


def exported(table=TABLE, head="transposed", shapes=OPEN, other=None):
    weights = {"table": table, "copy": np.ascontiguousarray((table if other is None else other).T)}
    weights["flat"] = np.array([-1, WIDTH])
    nodes = {
        "transposed": [node("Transpose", "table", "t"), node("MatMul", "rows t")],
        "copy": [node("MatMul", "rows copy")],
        "gemm": [node("Reshape", "rows flat", "f"), node("Gemm", "f table", transB=1)],
    }[head]
    return model(
        [node("Gather", "table ids", "rows"), *nodes], IDS, weights, "rows y", shapes=shapes
    )


def assert_once(built, size):
    assert size <= built.summary()["weight_bytes"] < 1.05 * size + 8192


def assert_tied(results, table, tolerance=1e-5):
    rows = table[IDS["ids"]].astype(np.float64)
    np.testing.assert_array_equal(results["rows"].astype(np.float64), rows)
    y = (rows @ table.T.astype(np.float64)).reshape(results["y"].shape)
    np.testing.assert_allclose(results["y"].astype(np.float64), y, atol=tolerance * y.max())


@pytest.mark.parametrize(
    ("head", "dtype", "tolerance"),
    [
        ("transposed", np.float32, 1e-5),
        ("copy", np.float32, 1e-5),
        ("gemm", np.float32, 1e-5),
        ("transposed", np.float16, 1e-3),
        ("copy", np.float16, 1e-3),
        ("gemm", ml_dtypes.bfloat16, 8e-3),
    ],
)
def test_float_exports(head, dtype, tolerance):
    built = graphsink.compile(exported(table := TABLE.astype(dtype), head))
    assert_once(built, table.nbytes)
    assert_tied(built.run(IDS), table, tolerance)


@pytest.mark.parametrize(
    ("options", "dtype"),
    [
        ({"precision_mode": "force_fp16"}, np.float16),
        ({"precision_mode_v2": "mixed_bfloat16"}, ml_dtypes.bfloat16),
    ],
)
def test_precision_modes(options, dtype):
    table = TABLE.astype(dtype).astype(np.float32)
    assert_tied(graphsink.compile(exported(table), **options).run(IDS), table, 8e-3)


def test_one_token_whose_weights_lie_in_strips():
    table = random(4001, WIDTH)
    built = graphsink.compile(exported(table, shapes={"ids": [1, 1]}))
    assert_once(built, table.nbytes)
    for word in 0, 9, 4000:
        np.testing.assert_array_equal(
            built.run({"ids": np.array([[word]])})["rows"][0, 0], table[word]
        )


def test_a_head_that_differs_in_one_number_is_not_tied():
    other = TABLE.copy()
    other[500, 7] += 1
    proto = exported(head="copy", other=other)
    built = graphsink.compile(proto)
    assert_once(built, 2 * TABLE.nbytes)
    assert_close(built.run(IDS), run_onnxruntime(proto, IDS), atol=1e-4)


def test_it_can_be_switched_off():
    built = graphsink.compile(exported(), disable_optimizations="RemoveSameConstPass")
    assert_once(built, 2 * TABLE.nbytes)


@pytest.mark.parametrize(
    ("bits", "level", "zeros"), [(4, 4, False), (4, 0, True), (8, 4, False), (8, 0, True)]
)
def test_genais_blocks(bits, level, zeros):
    generator, blocks = np.random.default_rng(bits), WIDTH // 32
    weights = {
        "codes": generator.integers(0, 256, (WORDS, blocks, 4 * bits), np.uint8),
        "scales": random(WORDS, blocks) / 2**bits,
        "zeros": generator.integers(0, 256, (WORDS, -(-blocks * bits // 8)), np.uint8),
        "flat": np.array([WORDS, -1]),
    }
    more, shared = " zeros" * zeros, MICROSOFT | {"bits": bits}
    head = {"K": WIDTH, "N": WORDS, "accuracy_level": level}
    nodes = [
        node("Reshape", "codes flat", "table"),
        node("GatherBlockQuantized", "table ids scales" + more, "rows", **shared),
        node("MatMulNBits", "rows codes scales" + more, **head, **shared),
    ]
    built = graphsink.compile(model(nodes, IDS, weights, "rows y", shapes=OPEN))
    assert_once(built, weights["codes"].nbytes + weights["scales"].size * (4 + zeros))
    codes, points = (
        np.stack([weights[name] >> shift & 2**bits - 1 for shift in range(0, 8, bits)], -1)
        for name in ("codes", "zeros")
    )
    points = points.reshape(WORDS, -1, 1)[:, :blocks] if zeros else 2 ** (bits - 1)
    table = (codes.reshape(WORDS, blocks, 32).astype(np.float32) - points) * weights["scales"][
        ..., None
    ]
    assert_tied(built.run(IDS), table.reshape(WORDS, WIDTH), 1e-2 if level else 1e-5)


@pytest.mark.parametrize(
    ("bits", "dtype", "activations"),
    [(4, np.float32, "int8"), (8, np.float32, None), (8, np.float16, "int8")],
)
def test_weight_type_quantises_both_alike(bits, dtype, activations):
    proto = exported(TABLE.astype(dtype))
    built = graphsink.compile(proto, weight_type=f"int{bits}", activation_type=activations)
    assert_once(built, TABLE.size * (bits / 8 + 2 / 32))
    table = built.run({"ids": np.arange(WORDS)[None]})["rows"][0]
    assert np.abs(table - TABLE).max() < 2 * np.abs(TABLE).max() / 2 ** (bits - 1)
    assert_tied(built.run(IDS), table, 1e-2 if activations else 1e-5)


@pytest.mark.parametrize("options", [{}, {"external_weight": 1}])
def test_each_target_of_a_fleet_reads_one_copy(options, tmp_path):
    targets = "native,x86-64-v4,aarch64"
    graphsink.compile(exported(), target=targets, **options).save(tmp_path / "m.om")
    built = graphsink.load(tmp_path / "m.om")
    assert_once(built, TABLE.nbytes)
    assert_tied(built.run(IDS), TABLE)


def test_a_torch_program():
    torch = pytest.importorskip("torch")

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = torch.nn.Embedding.from_pretrained(torch.from_numpy(TABLE))
            self.head = torch.nn.Linear(WIDTH, WORDS, bias=False)
            self.head.weight = self.embed.weight

        def forward(self, ids):
            return (rows := self.embed(ids)), self.head(rows)

    ids = IDS["ids"] % WORDS
    built = graphsink.compile(torch.export.export(Net(), (torch.from_numpy(ids),)))
    assert_once(built, TABLE.nbytes)
    assert_tied(dict(zip(("rows", "y"), built.run({"ids": ids}).values(), strict=True)), TABLE)
