"""The error against real TensorFlow on frozen Keras applications and a BERT."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import graphsink
from benchmarks import report
from benchmarks.harness import Failure
from benchmarks.models import CACHE

MODELS = ("ResNet50", "MobileNetV2", "InceptionV3", "EfficientNetB0", "DenseNet121", "BERT")
TOLERANCE = 1e-4
FOLDER = CACHE / "tensorflow"


def run(scratch: Path, *, python: str | None = None, names=MODELS) -> bool:
    """Compares with TensorFlow, which runs under `python`, or in an environment made for it."""
    report.header("Model", "Kernels", "Output RMS", "Relative L2 error", "Largest error / peak")
    passed, versions = True, set()
    for name in names:
        folder = _frozen(name, python)
        versions.add((folder / "version").read_text())
        model = graphsink.compile(folder / "model.pb")
        got, expected = (
            model.run(dict(np.load(folder / "inputs.npz"))),
            np.load(folder / "outputs.npz"),
        )
        if {k: y.shape for k, y in got.items()} != {k: y.shape for k, y in expected.items()}:
            raise Failure(f"{name}: the outputs differ from TensorFlow's in name or shape")
        pairs = [(got[k].astype(np.float64) - y, y) for k, y in expected.items()]
        errors = [
            np.max(
                [
                    np.linalg.norm(gap.ravel(), order) / np.linalg.norm(y.ravel(), order)
                    for gap, y in pairs
                ]
            )
            for order in (2, np.inf)
        ]
        passed &= all(error <= TOLERANCE for error in errors)
        rms = min(np.sqrt(np.mean(y**2)) for _, y in pairs)
        report.row(
            name, len(model.summary()["kernels"]), f"{rms:.2g}", *(f"{e:.1e}" for e in errors)
        )
    report.notes([f"Against TensorFlow {', '.join(versions)}. The tolerance is {TOLERANCE:.0e}."])
    return passed


def _frozen(name: str, python: str | None) -> Path:
    if not (FOLDER / name / "outputs.npz").exists():
        maker = Path(__file__).with_name("tensorflow_models.py")
        # -P keeps this folder off the path, where this file would pass for TensorFlow.
        _call(python or _environment(), "-P", maker, name, FOLDER / name)
    return FOLDER / name


def _environment() -> Path:
    """TensorFlow pins its own protobuf and NumPy, so it lives apart."""
    folder = FOLDER / "environment"
    if not (folder / "complete").exists():
        _call(sys.executable, "-m", "venv", folder)
        _call(folder / "bin" / "python", "-m", "pip", "install", "tensorflow-cpu")
        (folder / "complete").touch()
    return folder / "bin" / "python"


def _call(*command) -> None:
    line = " ".join(map(str, command))
    print(line, file=sys.stderr)
    try:
        done = subprocess.run(command, capture_output=True, text=True)
    except OSError as error:
        raise Failure(f"cannot run {line}: {error.strerror}") from None
    if done.returncode:
        raise Failure(f"{line} failed:\n{done.stderr[-2000:]}")
