"""Plants a float16 overflow in MiniLM, for `graphsink compare` to find and to cure."""

import re
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import graphsink
from benchmarks import report
from benchmarks.builds import COMMAND
from benchmarks.engines import ONNXRUNTIME
from benchmarks.harness import Case, Reference, Worker

FACTOR, LAYER, TOLERANCE = 2.0**17, "/encoder/layer.3/attention/", 1e-2


def run(scratch: Path) -> bool:
    minilm, keep = Case.named("minilm"), scratch / "keep.cfg"
    planted = Case(scratch / "planted.onnx", minilm.inputs)
    onnx.save(_planted(onnx.load(minilm.model)), planted.model)
    flags = "--input", planted.inputs, "--precision_mode", "force_fp16", "--write_keep_dtype", keep
    start = time.perf_counter()
    done = subprocess.run(
        [*COMMAND, "compare", planted.model, *flags], capture_output=True, text=True
    )
    seconds, found = time.perf_counter() - start, re.search("overflow .*?'(.*?)'", done.stdout)
    if not (found and keep.exists()):
        report.notes([done.stdout + done.stderr])
        return False
    with Worker(ONNXRUNTIME, minilm, 2) as peer:
        reference, feeds = Reference(peer.outputs()), dict(np.load(minilm.inputs))
    options = {"input_shape": minilm.shapes, "precision_mode": "force_fp16"}
    builds = (graphsink.compile(planted.model, **options, keep_dtype=path) for path in (None, keep))
    before, after = (reference.error(build.run(feeds)) for build in builds)
    report.header("First overflow", "Error", "Nodes kept", "Error with them", "Seconds")
    kept = len(keep.read_text().splitlines())
    report.row(found[1], f"{before:.1e}", kept, f"{after:.1e}", f"{seconds:.0f}")
    return found[1].startswith(f"{LAYER}self/value/") and after <= TOLERANCE


def _planted(model: onnx.ModelProto) -> onnx.ModelProto:
    """One layer's values grow, and the next product shrinks them again. Float32 does not notice."""
    factors = {"self/value/MatMul": FACTOR, "self/value/Add": FACTOR}
    factors["output/dense/MatMul"] = 1 / FACTOR
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = {node.name: node for node in model.graph.node}
    for name, factor in factors.items():
        [tensor] = [weights[x] for x in nodes[LAYER + name].input if x in weights]
        tensor.CopyFrom(
            numpy_helper.from_array(numpy_helper.to_array(tensor) * factor, tensor.name)
        )
    return model
