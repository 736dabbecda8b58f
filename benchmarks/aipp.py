"""ResNet-50 that takes NV12 bytes through AIPP, beside the same model on a float tensor."""

from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.engines import GRAPHSINK, ONNXRUNTIME
from benchmarks.harness import Case, Reference, Worker, race

YUV_TO_RGB = np.array([[298, 0, 409], [298, -100, -208], [298, 516, 0]])
MEAN, DEVIATION = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


def run(scratch: Path, *, threads, rounds, seconds) -> bool:
    resnet = Case.named("resnet50")
    [(name, (_, _, height, width))] = resnet.shapes.items()
    frame = np.random.default_rng(0).integers(0, 256, (height * 3 // 2, width), np.uint8)
    plain, raw = (Case(resnet.model, scratch / f"{stem}.npz") for stem in ("plain", "raw"))
    np.savez(plain.inputs, **{name: _tensor(frame, height)})
    np.savez(raw.inputs, **{name: frame[None, ..., None]})
    (config := scratch / "aipp.cfg").write_text(_config())
    plain.build(scratch / "plain.om")
    plain.build(scratch / "raw.om", insert_op_conf=config)
    with Worker(ONNXRUNTIME, plain, threads) as peer:
        reference = Reference(peer.outputs())
    with (
        Worker(GRAPHSINK, plain, threads, scratch / "plain.om") as without,
        Worker(GRAPHSINK, raw, threads, scratch / "raw.om") as with_aipp,
    ):
        reference.check(without)
        error = reference.check(with_aipp)
        ms = race({"without": without, "with": with_aipp}, rounds, seconds)
    report.header("Model", "Float input ms", "NV12 input ms", "Added time", "Error")
    added = f"{ms['with'] / ms['without'] - 1:+.1%}"
    report.row("resnet50", *map(report.milliseconds, ms.values()), added, f"{error:.1e}")
    report.notes([f"{threads} threads. The error is against NumPy followed by ONNX Runtime."])
    return True


def _config() -> str:
    lines = ["aipp_mode: static", "input_format: YUV420SP_U8", "csc_switch: true"]
    lines += [f"matrix_r{r}c{c}: {entry}" for (r, c), entry in np.ndenumerate(YUV_TO_RGB)]
    lines += [f"min_chn_{i}: {MEAN[i]} var_reci_chn_{i}: {1 / DEVIATION[i]}" for i in range(3)]
    return "\n".join(["aipp_op {", *lines, "}"])


def _tensor(frame: np.ndarray, height: int) -> np.ndarray:
    pairs = frame[height:].reshape(height // 2, -1, 2).repeat(2, 0).repeat(2, 1)
    yuv = np.dstack([frame[:height], pairs]) - np.array([16, 128, 128])
    rgb = (yuv @ YUV_TO_RGB.T >> 8).clip(0, 255)
    return np.ascontiguousarray(((rgb - MEAN) / DEVIATION).transpose(2, 0, 1)[None], np.float32)
