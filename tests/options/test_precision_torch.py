"""The precision options on a front end other than ONNX."""

import numpy as np
import pytest

import graphsink

torch = pytest.importorskip("torch")
nn = torch.nn


def run(module, x, **options):
    compiled = graphsink.compile(torch.export.export(module.eval(), (x,)), **options)
    summary = compiled.summary()
    [y] = compiled.run({summary["inputs"][0]["name"]: x.numpy()}).values()
    return y, {kernel["dtype"] for kernel in summary["kernels"]}


def test_every_layer_of_a_network_has_a_float16_kernel():
    torch.manual_seed(0)
    net = nn.Sequential(
        *(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.SiLU(), nn.MaxPool2d(2), nn.Flatten(2)),
        nn.TransformerEncoderLayer(16, 2, 32, activation="gelu", batch_first=True),
        *(nn.Hardswish(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Softmax(1)),
    )
    got, dtypes = run(net, x := torch.randn(2, 3, 10, 10), precision_mode="force_fp16")
    assert dtypes == {"float16"}
    np.testing.assert_allclose(got, net(x).detach(), rtol=3e-3)


def test_force_fp32_hands_on_float32():
    class Length(nn.Module):
        def forward(self, x):
            return (x * x).t().sqrt()

    x = torch.tensor([[300, 3]], dtype=torch.float16)
    assert run(Length(), x)[0].tolist() == [[np.inf], [3]]
    assert run(Length(), x, precision_mode="force_fp32")[0].tolist() == [[300], [3]]


@pytest.mark.parametrize(
    ("options", "bytes_each"),
    [({"weight_type": "int8"}, 1.2), ({"precision_mode_v2": "mixed_bfloat16"}, 2.2)],
)
def test_weights_that_torch_expands_for_bmm_are_stored_once(options, bytes_each):
    class Net(nn.Linear):
        def forward(self, x):
            return torch.bmm(x, self.weight.T.expand(len(x), -1, -1))

    torch.manual_seed(0)
    net, x = Net(64, 128, bias=False), torch.randn(5, 3, 64)
    compiled = graphsink.compile(torch.export.export(net, (x,)), **options)
    assert compiled.summary()["weight_bytes"] < net.weight.numel() * bytes_each
    [got] = compiled.run({"x": x.numpy()}).values()
    np.testing.assert_allclose(got, net(x).detach(), atol=0.02)
