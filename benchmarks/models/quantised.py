"""The quantised models: the float model that each comes from, and how it is made."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.models.quantisers import dynamic, four_bits, static
from benchmarks.models.sources import Feeds, download
from benchmarks.models.text import MINILM


class Recipe(NamedTuple):
    source: str
    write: Callable[[Path, Feeds, Path], None]


def _published(source: Path, feeds: Feeds, path: Path) -> None:
    download(MINILM, "onnx/model_quantized.onnx", path)


_qdq = partial(static, per_channel=True)
# The tool warns that int8 activations are slow in this form.
_qoperator = partial(_qdq, form="QOperator", activations="QUInt8")

MAIN = {
    "resnet50_qdq": Recipe("resnet50", _qdq),
    "resnet50_qoperator": Recipe("resnet50", _qoperator),
    "mobilenetv2_qdq": Recipe("mobilenetv2", _qdq),
    "mobilenetv2_qoperator": Recipe("mobilenetv2", _qoperator),
    "minilm_dynamic_9": Recipe("minilm_9", dynamic),
    "minilm_dynamic": Recipe("minilm", dynamic),
    "bert_dynamic_9": Recipe("bert_9", dynamic),
    "bert_dynamic": Recipe("bert", dynamic),
    "minilm_int4": Recipe("minilm", four_bits),
    "minilm_int4_level4": Recipe("minilm", partial(four_bits, accuracy_level=4)),
    "minilm_int8": Recipe("minilm", _published),
}
SECOND = {  # other architectures, types and granularities
    "vit_dynamic": Recipe("vit", partial(dynamic, per_channel=True)),
    "distilgpt2_decode_dynamic": Recipe("distilgpt2_decode", dynamic),
    "whisper_encoder_dynamic": Recipe("whisper_encoder", partial(dynamic, weights="QUInt8")),
    "lstm_dynamic": Recipe("lstm", dynamic),
    "dlrm_dynamic": Recipe("dlrm", dynamic),
    "unet_qdq": Recipe("unet", partial(static, activations="QUInt8", weights="QUInt8")),
    "convnext_qdq": Recipe("convnext", _qdq),
    # By default the tool also quantises the attention mask's huge constant, which ruins the model.
    "minilm_qdq": Recipe("minilm", partial(static, op_types_to_quantize=["MatMul"])),
}
RECIPES = MAIN | SECOND
