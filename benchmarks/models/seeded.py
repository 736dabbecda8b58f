"""Models that are defined here, with seeded weights."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.models.sources import Feeds, export, noise


def dlrm(path: Path, open_dims=None) -> Feeds:
    import torch
    from torch import nn

    tables, rows, width, batch = 26, 10000, 16, 16

    def mlp(*sizes: int) -> list[nn.Module]:
        return [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]

    class Dlrm(nn.Module):
        def __init__(self):
            super().__init__()
            self.tables = nn.ModuleList(nn.Embedding(rows, width) for _ in range(tables))
            self.bottom = nn.Sequential(*mlp(13, 512, 256, 64, width))
            self.register_buffer("pairs", torch.tril_indices(tables + 1, tables + 1, -1))
            self.top = nn.Sequential(*mlp(width + self.pairs.shape[1], 512, 256, 1)[:-1])

        def forward(self, dense, sparse):
            bottom = self.bottom(dense)
            looked_up = [table(sparse[:, i]) for i, table in enumerate(self.tables)]
            features = torch.stack([bottom, *looked_up], dim=1)
            dots = torch.bmm(features, features.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
            return {"click": torch.sigmoid(self.top(torch.cat([bottom, dots], dim=1)))}

    torch.manual_seed(0)
    random = np.random.default_rng(0)
    feeds = {
        "dense": random.standard_normal((batch, 13), np.float32),
        "sparse": random.integers(0, rows, (batch, tables)),
    }
    return export(Dlrm(), feeds, ["click"], path, dynamo=False, open_dims=open_dims)


def dlrm_any_batch(path: Path) -> Feeds:
    return dlrm(path, {name: {0: "batch"} for name in ("dense", "sparse")})


def towers(path: Path) -> Feeds:
    """A multi-task recommender that scores one request: 32 small towers on shared features."""
    import torch
    from torch import nn

    def tower() -> nn.Module:
        sizes = pairwise((96, 96, 64, 64, 32))
        return nn.Sequential(*(part for pair in sizes for part in (nn.Linear(*pair), nn.ReLU())))

    class Towers(nn.Module):
        def __init__(self):
            super().__init__()
            self.shared = nn.Sequential(nn.Linear(64, 96), nn.ReLU())
            self.towers = nn.ModuleList(tower() for _ in range(32))
            self.head = nn.Linear(32 * 32, 8)

        def forward(self, features):
            shared = self.shared(features)
            return {"scores": self.head(torch.cat([each(shared) for each in self.towers], dim=1))}

    torch.manual_seed(0)
    return export(Towers(), {"features": noise(4, 64)}, ["scores"], path, dynamo=False)


def lstm(path: Path) -> Feeds:
    import torch

    def run(model, x):
        y, (hidden, cell) = model(x)
        return {"y": y, "hidden": hidden, "cell": cell}

    torch.manual_seed(0)
    model = torch.nn.LSTM(256, 512, num_layers=2, batch_first=True)
    feeds = {"x": noise(1, 100, 256)}
    return export(model, feeds, ["y", "hidden", "cell"], path, dynamo=False, call=run)


def unet(path: Path) -> Feeds:
    import torch
    from torch import nn

    widths = [32, 64, 128, 256]

    def block(inputs: int, outputs: int) -> nn.Module:
        first, second = (nn.Conv2d(size, outputs, 3, padding=1) for size in (inputs, outputs))
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            rising = list(pairwise(reversed(widths)))
            self.down = nn.ModuleList(block(*pair) for pair in pairwise([3, *widths]))
            self.enlarge = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in rising)
            self.up = nn.ModuleList(block(*pair) for pair in rising)
            self.head = nn.Conv2d(widths[0], 2, 1)

        def forward(self, x):
            x, skipped = self.down[0](x), []
            for down in self.down[1:]:
                skipped.append(x)
                x = down(nn.functional.max_pool2d(x, 2))
            for enlarge, up in zip(self.enlarge, self.up, strict=True):
                x = up(torch.cat([skipped.pop(), enlarge(x)], dim=1))
            return self.head(x)

    return _export_convolutions(UNet(), noise(1, 3, 256, 256), path, dynamo=True)


def conv1d(path: Path) -> Feeds:
    """Strided and dilated 1-D convolutions over a second of sound."""
    from torch import nn

    convolutions = [
        nn.Conv1d(1, 64, 10, stride=5),
        nn.Conv1d(64, 128, 7, stride=2, padding=3),
        nn.Conv1d(128, 256, 5, stride=2, padding=2),
        *(nn.Conv1d(256, 256, 3, dilation=gap, padding=gap) for gap in (1, 2, 4, 8, 16)),
    ]
    layers = [layer for convolution in convolutions for layer in (convolution, nn.LeakyReLU(0.1))]
    model = nn.Sequential(*layers, nn.Conv1d(256, 32, 1))
    return _export_convolutions(model, noise(1, 1, 16000), path, dynamo=False)


def odd_channels(path: Path) -> Feeds:
    """No channel count, and no side of a map, is a multiple of a vector's width."""
    from torch import nn

    layers = []
    for inputs, outputs in pairwise([3, 19, 37, 75, 149]):
        wide = 3 * outputs
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.ReLU()]
        layers += [nn.Conv2d(outputs, outputs, 3, padding=1), nn.ReLU()]
        layers += [nn.Conv2d(outputs, wide, 1), nn.ReLU()]
        layers += [nn.Conv2d(wide, wide, 3, padding=1, groups=wide), nn.ReLU()]
        layers += [nn.Conv2d(wide, outputs, 1)]
    return _export_convolutions(nn.Sequential(*layers), noise(1, 3, 201, 233), path, dynamo=True)


def _export_convolutions(model, x: np.ndarray, path: Path, *, dynamo: bool) -> Feeds:
    import torch

    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.uniform_(parameter, -0.1, 0.1)
        else:  # under torch's default the signal fades, and the output is little but biases
            torch.nn.init.kaiming_normal_(parameter)
    return export(
        model, {"x": x}, ["y"], path, dynamo=dynamo, call=lambda model, x: {"y": model(x)}
    )


def large(path: Path) -> Feeds:
    """Dense layers with 2.7 GB of external data, so that some offsets do not fit 31 bits."""
    import onnx
    from onnx import TensorProto, helper

    width, depth, batch = 8192, 10, 4
    data = path.with_suffix(".onnx.data")
    nodes, weights = [], []
    with data.open("wb") as file:
        for i in range(depth):
            values = noise(width, width, seed=i + 1) * np.float32(width**-0.5)
            weight = TensorProto(name=f"w{i}", data_type=TensorProto.FLOAT, dims=values.shape)
            weight.data_location = TensorProto.EXTERNAL
            place = {"location": data.name, "offset": file.tell(), "length": values.nbytes}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            file.write(values)
            weights.append(weight)
            nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"product{i}"]))
            nodes.append(helper.make_node("Tanh", [f"product{i}"], [f"x{i + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"x{i}", TensorProto.FLOAT, (batch, width))
        for i in (0, depth)
    )
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    opsets = [helper.make_opsetid("", 21)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    return {"x0": noise(batch, width)}
