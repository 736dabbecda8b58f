"""Models that take images."""

from pathlib import Path

from benchmarks.models.sources import Feeds, export, noise


def image(batch: int = 1, height: int = 224, width: int = 224) -> Feeds:
    return {"pixel_values": noise(batch, 3, height, width)}


def resnet50(path: Path) -> Feeds:
    from transformers import ResNetForImageClassification

    model = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    return export(model, image(), ["logits"], path, dynamo=False)


def resnet50_batch8(path: Path) -> Feeds:
    """The file leaves the batch open, so it also serves to measure gears."""
    from transformers import ResNetForImageClassification

    model = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    open_dims = {"pixel_values": {0: "batch"}}
    return export(model, image(8), ["logits"], path, dynamo=False, open_dims=open_dims)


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


def convnext(path: Path) -> Feeds:
    """ConvNeXt-tiny, for its 7x7 depthwise convolutions."""
    import torch
    from transformers import ConvNextConfig, ConvNextForImageClassification

    torch.manual_seed(0)
    # At the default scale of 1e-6 the blocks would not show in the output, right or wrong.
    config = ConvNextConfig(num_labels=1000, layer_scale_init_value=0.5)
    return export(ConvNextForImageClassification(config), image(), ["logits"], path, dynamo=True)


def detr(path: Path) -> Feeds:
    """The published weights, in transformers' own ResNet: that spares timm and torchvision."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

    weights = load_file(hf_hub_download("facebook/detr-resnet-50", "model.safetensors"))
    backbone = ResNetConfig(out_indices=[1, 2, 3, 4])
    model, loading = DetrForObjectDetection.from_pretrained(
        None,
        config=DetrConfig(backbone_config=backbone, num_labels=91),
        state_dict={_renamed_from_timm(key): value for key, value in weights.items()},
        output_loading_info=True,
    )
    if loading["missing_keys"]:
        raise RuntimeError(f"DETR's checkpoint lacks {sorted(loading['missing_keys'])}")
    return export(model, image(1, 480, 640), ["logits", "pred_boxes"], path, dynamo=False)


def _renamed_from_timm(key: str) -> str:
    prefix = "model.backbone.conv_encoder.model."
    if not key.startswith(prefix):
        return key
    *place, tensor = key.removeprefix(prefix).split(".")
    kinds = {"conv": "convolution", "bn": "normalization"}
    match place:
        case [layer]:
            name = f"embedder.embedder.{kinds[layer[:-1]]}"
        case [stage, block, "downsample", index]:
            kind = kinds["conv" if index == "0" else "bn"]
            name = f"encoder.stages.{int(stage[-1]) - 1}.layers.{block}.shortcut.{kind}"
        case [stage, block, layer]:
            within = f"layer.{int(layer[-1]) - 1}.{kinds[layer[:-1]]}"
            name = f"encoder.stages.{int(stage[-1]) - 1}.layers.{block}.{within}"
    return f"{prefix}{name}.{tensor}"
