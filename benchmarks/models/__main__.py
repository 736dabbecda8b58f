"""Downloads or exports the named models, in place of any that the cache holds."""

import argparse
import os

import numpy as np

from benchmarks.models import MODELS, paths

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # the quantisers import ONNX Runtime
parser = argparse.ArgumentParser("python -m benchmarks.models", description=__doc__)
parser.add_argument("names", nargs="+", choices=MODELS)
for name in parser.parse_args().names:
    model, inputs = paths(name)
    model.parent.mkdir(parents=True, exist_ok=True)
    inputs.unlink(missing_ok=True)
    np.savez(inputs, **MODELS[name](model))
    print(model, inputs)
