"""The two ways to get an ONNX file: download it, or export it from torch."""

import shutil
from pathlib import Path

import numpy as np

Feeds = dict[str, np.ndarray]


def noise(*shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def similar(feeds: Feeds, seed: int) -> Feeds:
    """Other inputs of the same kind: noise as strong, indices no larger, the same masks."""
    random = np.random.default_rng(seed)

    def draw(array: np.ndarray) -> np.ndarray:
        if array.dtype.kind == "f":
            return random.normal(0, array.std(), array.shape).astype(array.dtype)
        if array.max() <= 1:
            return array
        return random.integers(array.max() // 2, array.max(), array.shape, array.dtype)

    return {name: draw(array) for name, array in feeds.items()}


def download(repository: str, file: str, path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download(repository, file), path)


def export(
    module,
    feeds: Feeds,
    outputs: list[str],
    path: Path,
    *,
    dynamo: bool,
    open_dims: dict[str, dict[int, str]] | None = None,
    call=lambda module, **tensors: module(**tensors),
) -> Feeds:
    """`call` runs the module on the feeds, and gives its results by name.

    `open_dims` names, by input and axis, the dims that the file leaves open.
    """
    import torch

    class Positional(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = module

        def forward(self, *arguments):
            result = call(self.model, **dict(zip(feeds, arguments, strict=True)))
            return tuple(result[name] for name in outputs)

    if not dynamo:
        settings = {"opset_version": 17, "dynamic_axes": open_dims}
    elif open_dims:
        settings = {"dynamic_shapes": (tuple(open_dims.get(name) for name in feeds),)}
    else:
        settings = {}
    with torch.no_grad():
        torch.onnx.export(
            Positional().eval(),
            tuple(torch.from_numpy(array) for array in feeds.values()),
            path,
            input_names=list(feeds),
            output_names=outputs,
            dynamo=dynamo,
            verbose=False,
            **settings,
        )
    return feeds
