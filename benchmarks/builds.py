"""Compile times of the command line, each in a fresh process."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from benchmarks import report
from benchmarks.engines import GRAPHSINK, ONNXRUNTIME
from benchmarks.harness import Case, Failure, Reference, Worker
from benchmarks.models.sources import noise

COMMAND = (sys.executable, "-m", "graphsink")
COLD = ("--op_compiler_cache_mode", "disable")


def compile_seconds(model: Path, om: Path, *flags, rounds: int = 1) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        command = [*COMMAND, "compile", model, "-o", om, *flags]
        result = subprocess.run(command, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
        if result.returncode:
            raise Failure(f"cannot compile {model}: {result.stderr.strip()}")
    return median(times)


def shape_flag(shapes: dict[str, tuple[int, ...]]) -> tuple[str, str]:
    spelled = (f"{name}:{','.join(map(str, shape))}" for name, shape in shapes.items())
    return "--input_shape", ";".join(spelled)


def cold_and_warm(scratch: Path, *, models, rounds) -> bool:
    """Compile time without the kernel cache, and with every kernel in it."""
    report.header("Model", "Cold s", "Kernels cached s", "File MB")
    for name in models:
        case, om = Case.named(name), scratch / "model.om"
        shapes, cached = shape_flag(case.shapes), ("--op_compiler_cache_dir", scratch / name)
        compile_seconds(case.model, om, *shapes, *cached)  # fills the cache
        cold = compile_seconds(case.model, om, *shapes, *COLD, rounds=rounds)
        warm = compile_seconds(case.model, om, *shapes, *cached, rounds=rounds)
        report.row(name, f"{cold:.1f}", f"{warm:.1f}", report.megabytes(om.stat().st_size))
    return True


def scaling(scratch: Path, *, rounds) -> bool:
    """Cold compile time of a graph with ten times the nodes."""
    report.header("Blocks", "Nodes", "Cold s", "Nodes", "Cold s", "Ratio")
    source, om = scratch / "blocks.onnx", scratch / "model.om"
    families = {  # equal kernels are compiled once, so the first shows the passes' own cost
        "all alike": ([128] * 200, [128] * 2000),
        "each of its own width": (range(128, 128 + 15), range(128, 128 + 150)),
    }
    for label, sizes in families.items():
        cells, times = [], []
        for widths in sizes:
            model = residual_blocks(widths)
            onnx.save(model, source)
            times.append(compile_seconds(source, om, *COLD, rounds=rounds))
            cells += len(model.graph.node), f"{times[-1]:.1f}"
        report.row(label, *cells, f"{times[1] / times[0]:.1f}x")
    return True


def residual_blocks(hidden_widths, width: int = 64) -> onnx.ModelProto:
    nodes, weights = [], []

    def apply(op_type: str, *inputs: str) -> str:
        nodes.append(helper.make_node(op_type, inputs, [f"value{len(nodes)}"]))
        return nodes[-1].output[0]

    def weight(*shape: int) -> str:
        values = noise(*shape, seed=len(weights)) / width
        weights.append(numpy_helper.from_array(values, f"weight{len(weights)}"))
        return weights[-1].name

    x = "x"
    for hidden in hidden_widths:
        normal = apply("LayerNormalization", x, weight(width))
        inner = apply("Relu", apply("MatMul", normal, weight(width, hidden)))
        x = apply("Add", x, apply("MatMul", inner, weight(hidden, width)))
    ports = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, (32, width))] for n in ("x", x)]
    graph = helper.make_graph(nodes, "blocks", *ports, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


def gears(scratch: Path, *, rounds) -> bool:
    """Cold compile time and file size of ResNet-50 with 100 batch gears."""
    model, om, inputs = Case.named("resnet50_batch8").model, scratch / "a.om", scratch / "in.npz"
    sizes = ("--dynamic_batch_size", ",".join(map(str, range(1, 101))))
    builds = {  # the flags, and the batch that is checked
        "batch 1": (shape_flag({"pixel_values": (1, 3, 224, 224)}), 1),
        "100 gears": ((*shape_flag({"pixel_values": (-1, 3, 224, 224)}), *sizes), 7),
    }
    report.header("ResNet-50", "Cold s", "File MB", "Against fixed", "Error")
    file_bytes = []
    for label, (flags, batch) in builds.items():
        seconds = compile_seconds(model, om, *flags, *COLD, rounds=rounds)
        file_bytes.append(om.stat().st_size)
        np.savez(inputs, pixel_values=noise(batch, 3, 224, 224))
        case = Case(model, inputs)
        with Worker(ONNXRUNTIME, case, 1) as peer, Worker(GRAPHSINK, case, 2, om) as worker:
            error = Reference(peer.outputs()).check(worker)
        size = report.megabytes(file_bytes[-1]), f"{file_bytes[-1] / file_bytes[0]:.2f}x"
        report.row(label, f"{seconds:.1f}", *size, f"{error:.1e}")
    return True
