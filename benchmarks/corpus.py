"""Runs real atc lines and side files against tiny stand-ins: python -m benchmarks.corpus FOLDER.

FOLDER holds atc_commands.jsonl (an "argv" list a line), aipp/ and side_files/, whose files are
named after their kind. A stand-in has the inputs and nodes that its line names. It reads one
element of each input, so it builds and runs quickly at any shape.
"""

import io
import json
import re
import sys
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.util.tensor_util import make_tensor_proto

import graphsink
from benchmarks import report
from graphsink.cli import main
from graphsink.compat.atc import flags

SIDE_FLAGS = {  # and how the names of their files start
    "fusion_switch_file": "fusion_switch",
    "keep_dtype": "keep_dtype",
    "op_precision_mode": "op_precision",
    "modify_mixlist": "mixlist",
    "customize_dtypes": "customize_dtypes",
}
INVALID = re.compile(r"auto_tune_mode=.|select_implmode=(?!high_performance|high_precision)")
GREY = b"aipp_op { aipp_mode: static input_format: YUV400_U8 }"
PLAIN = "--framework=5", "--model=m.onnx", "--output=m", "--soc_version=Ascend310"


def atc(argv) -> tuple[bool, str]:
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        passed = main(["atc", *argv]) == 0
    assert out.getvalue().splitlines()[-1].startswith("ATC run success") == passed
    return passed, " ".join(err.getvalue().split())


def named_inputs(given) -> dict[str, list[str]]:
    text = given.get("input_shape_range") or given.get("input_shape", "")
    items = (item.rpartition(":") for item in text.split(";") if item.strip())
    return {name.strip(): re.findall(r"[-~\d]+", dims) for name, _, dims in items}


def weights(rows: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-1, 1, (rows, 8)).astype(np.float32)


def onnx_stand_in(shapes, outputs) -> bytes:
    constants = {"#flat": [1, -1], "#0": [0], "#1": [1], "#w": weights(len(shapes))}
    nodes = []
    for x in shapes:
        nodes.append(helper.make_node("Reshape", [x, "#flat"], [f"{x}#flat"]))
        nodes.append(helper.make_node("Slice", [f"{x}#flat", "#0", "#1", "#1"], [f"{x}#first"]))
    nodes.append(helper.make_node("Concat", [f"{x}#first" for x in shapes], ["#Concat"], axis=1))
    nodes.append(helper.make_node("MatMul", ["#Concat", "#w"], ["#MatMul"]))
    for before, kind in ("MatMul", "Tanh"), ("Tanh", "Sigmoid"):
        nodes.append(helper.make_node(kind, [f"#{before}"], [f"#{kind}"]))
    for y in outputs:  # a node and a result's index, or the name of an output
        nodes.append(helper.make_node("Neg", ["#Sigmoid"], [y], re.sub(r":0$", "", y)))
    graph = helper.make_graph(
        nodes,
        "stand-in",
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, s) for x, s in shapes.items()],
        [helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [1, 8]) for y in outputs],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def tensorflow_stand_in(shapes, outputs) -> bytes:
    graph = GraphDef()

    def add(kind, name, *inputs):
        node = graph.node.add(name=name, op=kind, input=inputs)
        node.attr["dtype" if kind in ("Placeholder", "Const") else "T"].type = 1
        return node

    constants = {"flat": [1, -1], "zeros": [0, 0], "ones": [1, 1], "axis": 1}
    constants = {name: np.int32(x) for name, x in constants.items()} | {"k": weights(len(shapes))}
    for name, array in constants.items():
        tensor, attributes = make_tensor_proto(np.asarray(array)), add("Const", name).attr
        attributes["value"].tensor.CopyFrom(tensor)
        attributes["dtype"].type = tensor.dtype
    for x, shape in shapes.items():
        dims = add("Placeholder", x).attr["shape"].shape.dim
        for size in shape:
            dims.add(size=size or -1)
        add("Reshape", f"{x}/flat", x, "flat")
        add("Slice", f"{x}/first", f"{x}/flat", "zeros", "ones")
    add("ConcatV2", "ConcatV2", *(f"{x}/first" for x in shapes), "axis").attr["N"].i = len(shapes)
    add("MatMul", "MatMul", "ConcatV2", "k")
    add("Tanh", "Tanh", "MatMul")
    add("Sigmoid", "Sigmoid", "Tanh")
    for y in outputs:
        add("Neg", y.removesuffix(":0"), "Sigmoid")
    return graph.SerializeToString()


def check_model(given, inputs, outputs) -> None:
    """Runs the build at its smallest shape or first gear. AIPP's numbers have their own tests."""
    model = graphsink.load(f"{given['output']}.om", threads=1)
    summary, image = model.summary(), "insert_op_conf" in given
    sizes = {name: max(low, 1) for name, (low, _) in summary["dims"].items()}
    sizes |= summary["gears"][0] if summary["gears"] else {}
    feeds, firsts = {}, np.linspace(0.5, 1, len(summary["inputs"]))
    for port, first in zip(summary["inputs"], firsts, strict=True):
        name, shape = port["name"], port["shape"]
        for asked, got in zip(inputs.get(name, ()), shape, strict=False):
            assert image or (str(got) == asked if asked.isdigit() else got in sizes), port
        halved = name in given.get("input_fp16_nodes", "").split(";")
        assert (port["dtype"] == "float16") == halved, port
        feeds[name] = np.zeros([sizes.get(dim, dim) for dim in shape], port["dtype"])
        feeds[name].flat[0] = first
    results = model.run(feeds)
    assert len(results) == len(outputs), list(results)
    expected = -1 / (1 + np.exp(-np.tanh(firsts @ weights(len(firsts)))))
    for result in results.values():
        assert result.dtype == ("float16" if given.get("output_type") == "FP16" else "float32")
        assert np.isfinite(result).all() if image else abs(result - expected).max() < 1e-2, result


def try_line(argv, supplies) -> str | None:
    """What went wrong, if anything."""
    if any(map(INVALID.search, argv)):
        passed, message = atc(argv)
        named = re.match(r"E1000[13]: (--auto_tune_mode|op_select_implmode)", message)
        return None if named and not passed else f"not refused for its fault: {message}"
    given = flags.read(argv)
    inputs = named_inputs(given)
    shapes = {name: [None] * len(dims) for name, dims in inputs.items()} or {"x": [1, 3, 8, 8]}
    outputs = given.get("out_nodes", "y").split(";")
    stand_in = onnx_stand_in if given["framework"] == "5" else tensorflow_stand_in
    Path(given.get("model") or given["om"]).write_bytes(stand_in(shapes, outputs))
    for flag in supplies.keys() & given.keys():
        grey = flag == "insert_op_conf" and "3" not in next(iter(inputs.values()))[1:]
        Path(given[flag]).write_bytes(GREY if grey else next(supplies[flag]).read_bytes())
    passed, message = atc(argv)
    if not passed:
        return message
    try:
        if "json" in given:
            assert json.loads(Path(given["json"]).read_text())
        else:
            check_model(given, inputs, outputs)
    except (AssertionError, graphsink.Error) as error:
        return f"the model is wrong: {error!r}"
    return None


def try_side_file(flag: str, path: Path) -> str | None:
    settings = dict(re.findall(rb"^\s*(\w+)\s*:\s*(\w+)", path.read_bytes(), re.MULTILINE))
    sizes = [
        int(settings.get(b"crop_size_" + axis) or settings.get(b"src_image_size_" + axis) or 224)
        for axis in (b"h", b"w")
    ]
    Path("m.onnx").write_bytes(onnx_stand_in({"x": [1, 3, *sizes]}, ["y"]))
    mixed = ["--precision_mode=allow_mix_precision"] * (flag == "modify_mixlist")
    passed, message = atc([*PLAIN, *mixed, f"--{flag}={path}"])
    if path.name.startswith("bad"):
        placed = re.search(rf"{re.escape(path.name)}'?(:|, line )\d+", message)
        return None if placed and not passed else f"not refused with its line: {message}"
    return None if passed else message


def run(scratch: Path, *, folder) -> bool:
    folder = Path(folder).resolve()
    files = {f: sorted(folder.glob(f"side_files/{stem}*")) for f, stem in SIDE_FLAGS.items()}
    assert sum(map(len, files.values())) == len(list(folder.glob("side_files/*")))
    files["insert_op_conf"] = configs = sorted(folder.glob("aipp/*"))
    # The lines do not say which config was theirs, so they get those that fit any image.
    sized = re.compile(rb"^\s*(src_image_size|max_src_image_size|crop_size)|YUV420", re.MULTILINE)
    sizeless = [path for path in configs if not sized.search(path.read_bytes())]
    supplies = {f: cycle(paths) for f, paths in (files | {"insert_op_conf": sizeless}).items()}
    counts, right, faults = Counter(), Counter(), []

    def note(kind: str, name: str, fault: str | None) -> None:
        counts[kind] += 1
        right[kind] += fault is None
        faults.extend([f"{name}: {fault}"] if fault else [])

    with chdir(scratch):
        for number, line in enumerate((folder / "atc_commands.jsonl").read_text().splitlines(), 1):
            argv = json.loads(line)["argv"]
            kind = "TensorFlow lines" if "--framework=3" in argv else "ONNX lines"
            kind = "Invalid lines, refused" if any(map(INVALID.search, argv)) else kind
            note(kind, f"line {number}", try_line(argv, supplies))
        for flag, paths in files.items():
            for path in paths:
                kind = "Invalid files, refused" if path.name.startswith("bad") else f"`--{flag}`"
                note(kind, path.name, try_side_file(flag, path))
    report.header("Kind", "Count", "As expected")
    for kind, count in counts.items():
        report.row(kind, count, right[kind])
    report.notes(faults)
    return not faults


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with TemporaryDirectory(prefix="graphsink-corpus-") as scratch:
        sys.exit(not run(Path(scratch), folder=sys.argv[1]))
