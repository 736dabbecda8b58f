"""Models that PT2E quantisation and torchao wrote, against eager mode."""

import subprocess
import sys

import pytest

import graphsink

torch = pytest.importorskip("torch")
pytest.importorskip("torchao")

from torch import nn  # noqa: E402
from torch.ao.quantization.fx import _decomposed  # noqa: E402, F401  (defines the operators)
from torchao import quantization  # noqa: E402
from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e  # noqa: E402
from torchao.quantization.pt2e.quantizer import x86_inductor_quantizer as x86  # noqa: E402

decomposed = torch.ops.quantized_decomposed


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


class Function(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.forward = forward


def checked(model, x, tolerance=1e-5, **export):
    """The summary of its build."""
    built = graphsink.compile(torch.export.export(model, (x,), **export))
    [name] = (port["name"] for port in built.summary()["inputs"])
    ours, theirs = built.run({name: x.numpy()}).values(), model(x)
    for got, want in zip(ours, theirs if isinstance(theirs, list) else [theirs], strict=True):
        bound = tolerance * want.double().abs().max().item()
        torch.testing.assert_close(torch.from_numpy(got), want, rtol=0, atol=bound)
    return built.summary()


def integer_kernels(summary):
    return sum("byteproduct" in kernel["name"] for kernel in summary["kernels"])


def through_pt2e(model, x, **settings):
    quantizer = x86.X86InductorQuantizer()
    quantizer.set_global(x86.get_default_x86_inductor_quantization_config(**settings))
    prepared = prepare_pt2e(torch.export.export(model.eval(), (x,)).module(), quantizer)
    prepared(x)
    return convert_pt2e(prepared)


def perceptron():
    return nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 128))


def test_static_quantisation():
    layers = nn.Conv2d(32, 64, 3), nn.BatchNorm2d(64), nn.ReLU(), nn.Flatten(), nn.Linear(576, 64)
    x = torch.randn(2, 32, 5, 5)
    summary = checked(through_pt2e(nn.Sequential(*layers), x), x, 2e-3)
    assert integer_kernels(summary) == 2
    assert summary["weight_bytes"] < 1.1 * (64 * 288 + 576 * 64)


def test_dynamic_quantisation():
    x = torch.randn(2, 3, 256)
    summary = checked(through_pt2e(perceptron(), x, is_dynamic=True), x, 2e-3)
    assert integer_kernels(summary) == 2
    assert summary["weight_bytes"] < 1.1 * 256 * 384


@pytest.mark.parametrize(
    "configuration",
    [quantization.IntxWeightOnlyConfig, quantization.Int8DynamicActivationIntxWeightConfig],
)
def test_groups_of_4_bits_are_packed(configuration):
    model, x = perceptron(), torch.randn(2, 3, 256)
    quantization.quantize_(model, configuration(torch.int4, quantization.PerGroup(64)))
    summary = checked(model, x, 2e-3, dynamic_shapes=({1: torch.export.Dim("n", max=64)},))
    assert summary["weight_bytes"] < 0.65 * 256 * 384


def test_a_scale_for_each_token_reaches_an_integer_kernel():
    codes, scales = torch.randint(-128, 128, (24, 32), dtype=torch.int8), torch.rand(24)
    full = -128, 127, torch.int8

    def forward(x):
        chosen = decomposed.choose_qparams_per_token_asymmetric(x, torch.int8)
        x = decomposed.quantize_per_token(x, *chosen, *full)
        x = decomposed.dequantize_per_token(x, *chosen, *full, torch.float32)
        weights = decomposed.dequantize_per_channel(codes, scales, None, 0, *full)
        return nn.functional.linear(x, weights)

    shapes = ({1: torch.export.Dim("n", max=64)},)
    summary = checked(Function(forward), torch.randn(2, 3, 32), dynamic_shapes=shapes)
    assert integer_kernels(summary) == 1


def test_each_granularity():
    scales, zeros = torch.rand(6, 4) / 20 + 0.01, torch.randint(-5, 5, (6, 4))
    full, narrow = (-128, 127, torch.int8), (-8, 7, torch.int8)

    def round_trip(name, x, *arguments, last=()):
        codes = getattr(decomposed, f"quantize_per_{name}")(x, *arguments)
        return [codes, getattr(decomposed, f"dequantize_per_{name}")(codes, *arguments, *last)]

    def forward(x):
        by_token = decomposed.choose_qparams_per_token(x, torch.int8)
        asymmetric = decomposed.choose_qparams_per_token_asymmetric(x, torch.int8)
        symmetric = decomposed.choose_qparams_symmetric.tensor(x, 0, 255, 1e-7, torch.uint8)
        tiles = [3, 8], scales[:2].clone(), zeros[:2].clone(), torch.int8, -20, 20
        affine = torch.ops.torchao.quantize_affine(x, *tiles)
        return [
            *round_trip("tensor", x, 0.02, 3, 0, 127, torch.uint8),
            *round_trip("tensor", x, 0.02, 300, *full),
            *round_trip("tensor", x, 0.001, -7, -32768, 32767, torch.int16),
            *round_trip("tensor", x, *symmetric, 0, 255, torch.uint8),
            *round_trip("channel", x, scales[:, 0].clone(), zeros[:, 0].clone(), 0, *narrow),
            *round_trip("token", x, *by_token, *full, last=[torch.float32]),
            *round_trip("token", x, *asymmetric, *full, last=[torch.float32]),
            *round_trip("channel_group", x, scales, zeros, *narrow, 8, last=[torch.float32]),
            *(affine, torch.ops.torchao.dequantize_affine(affine, *tiles)),
        ]

    checked(Function(forward), torch.randn(6, 32))


@pytest.mark.parametrize(
    ("scales", "message"),
    [(torch.ones(3), "the scale has shape"), (torch.full((4,), torch.nan), "must be finite")],
)
def test_malformed_scales_are_named(scales, message):
    def forward(x):
        return decomposed.dequantize_per_channel(x, scales, None, 0, -128, 127, torch.int8)

    program = torch.export.export(Function(forward), (torch.ones(4, 4, dtype=torch.int8),))
    with pytest.raises(graphsink.ModelError, match=f"dequantize_per_channel.*: .*{message}"):
        graphsink.compile(program)


def test_a_saved_program_loads_in_a_fresh_process(tmp_path):
    def forward(x):
        return decomposed.quantize_per_tensor(x, 0.5, 3, 0, 255, torch.uint8)

    path = tmp_path / "model.pt2"
    torch.export.save(torch.export.export(Function(forward), (torch.ones(1),)), path)
    run = f"graphsink.compile({str(path)!r}).run({{'x': numpy.float32([2])}})"
    script = f"import graphsink, numpy; print({run}['output'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[7]\n"
