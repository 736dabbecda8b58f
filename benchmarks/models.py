"""The benchmark models. Each is downloaded or exported once, into a cache outside the checkout.

Both of torch's exporters are used, since they spell the same layers differently.
"""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

CACHE = Path(os.environ.get("GRAPHSINK_BENCH_CACHE", "~/.cache/graphsink-bench")).expanduser()

Feeds = dict[str, np.ndarray]


def image() -> Feeds:
    return {"pixel_values": np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)}


def tokens(length: int, *names: str) -> Feeds:
    position = np.arange(length)[None]
    feeds = {
        "input_ids": np.random.default_rng(0).integers(1000, 20000, (1, length)),
        "attention_mask": (position < length - 9).astype(np.int64),
        "token_type_ids": (position >= length // 2).astype(np.int64),
    }
    return {name: feeds[name] for name in names or feeds}


def export(module, feeds: Feeds, outputs: list[str], path: Path, *, dynamo: bool) -> Feeds:
    import torch

    class Positional(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = module

        def forward(self, *arguments):
            result = self.model(**dict(zip(feeds, arguments, strict=True)))
            return tuple(result[name] for name in outputs)

    arguments = tuple(torch.from_numpy(array) for array in feeds.values())
    with torch.no_grad():
        torch.onnx.export(
            Positional().eval(),
            arguments,
            path,
            input_names=list(feeds),
            output_names=outputs,
            dynamo=dynamo,
            opset_version=None if dynamo else 17,
        )
    return feeds


def resnet50(path: Path) -> Feeds:
    from transformers import ResNetForImageClassification

    model = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    return export(model, image(), ["logits"], path, dynamo=False)


def mobilenetv2(path: Path) -> Feeds:
    import torch
    from transformers import MobileNetV2Config, MobileNetV2ForImageClassification

    torch.manual_seed(0)
    model = MobileNetV2ForImageClassification(MobileNetV2Config(num_labels=1001))
    # Batch statistics of a seeded batch become the running ones, so activations stay near 1.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.8, 1.2)
            torch.nn.init.uniform_(layer.bias, 0.0, 0.5)
    with torch.no_grad():
        model.train()(torch.randn(8, 3, 224, 224))
    return export(model, image(), ["logits"], path, dynamo=True)


def vit(path: Path) -> Feeds:
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return export(model, image(), ["logits"], path, dynamo=True)


def minilm(path: Path) -> Feeds:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)
    return tokens(128)


def bert(path: Path) -> Feeds:
    from transformers import BertModel

    model = BertModel.from_pretrained("google-bert/bert-base-uncased")
    return export(model, tokens(128), ["last_hidden_state", "pooler_output"], path, dynamo=False)


def distilgpt2(path: Path) -> Feeds:
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2", use_cache=False)
    return export(model, tokens(64, "input_ids"), ["logits"], path, dynamo=True)


def dlrm(path: Path) -> Feeds:
    import torch
    from torch import nn

    tables, rows, width, batch = 26, 10000, 16, 16

    def mlp(*sizes: int) -> list[nn.Module]:
        pairs = zip(sizes, sizes[1:], strict=False)
        return [layer for pair in pairs for layer in (nn.Linear(*pair), nn.ReLU())]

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
    return export(Dlrm(), feeds, ["click"], path, dynamo=False)


MODELS: dict[str, Callable[[Path], Feeds]] = {
    make.__name__: make for make in (resnet50, mobilenetv2, vit, minilm, bert, distilgpt2, dlrm)
}


def fetch(name: str) -> tuple[Path, Path]:
    """The paths of a model and of its inputs, made on first use."""
    model, inputs = CACHE / name / "model.onnx", CACHE / name / "inputs.npz"
    if not inputs.exists():  # written last, so an interrupted export starts again
        model.parent.mkdir(parents=True, exist_ok=True)
        np.savez(inputs, **MODELS[name](model))
    return model, inputs


if __name__ == "__main__":
    for model_name in sys.argv[1:] or MODELS:
        print(*fetch(model_name))
