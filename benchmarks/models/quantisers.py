"""ONNX Runtime's quantisation tools. Each reads a float model and its feeds, and writes `path`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from benchmarks.models.sources import Feeds, similar

CALIBRATION_SEEDS = range(100, 108)  # apart from those of the inputs that measure the error


def _preprocessed(source: Path):
    import onnx
    from onnxruntime.quantization import quant_pre_process

    with TemporaryDirectory() as folder:
        quant_pre_process(source, path := Path(folder, "model.onnx"), auto_merge=True)
        return onnx.load(path)


def static(
    source: Path,
    feeds: Feeds,
    path: Path,
    *,
    form="QDQ",
    activations="QInt8",
    weights="QInt8",
    **settings,
) -> None:
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    samples = (similar(feeds, seed) for seed in CALIBRATION_SEEDS)
    quantize_static(
        _preprocessed(source),
        path,
        SimpleNamespace(get_next=lambda: next(samples, None)),
        QuantFormat[form],
        activation_type=QuantType[activations],
        weight_type=QuantType[weights],
        **settings,
    )


def dynamic(source: Path, feeds: Feeds, path: Path, *, weights="QInt8", **settings) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(_preprocessed(source), path, weight_type=QuantType[weights], **settings)


def four_bits(source: Path, feeds: Feeds, path: Path, **settings) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantiser = MatMulNBitsQuantizer(_preprocessed(source), block_size=32, **settings)
    quantiser.process()
    quantiser.model.save_model_to_file(str(path))
