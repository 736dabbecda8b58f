"""A model in a format that graphsink does not read is named, with the way to convert it."""

import io
import re
import zipfile
from pathlib import Path

import onnx
import pytest
from support import model, node, random

import graphsink
from graphsink.cli import main


def archive(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        for name in names:
            file.writestr(name, "{}")
    return buffer.getvalue()


TFLITE = b"\x1c\0\0\0TFL3" + bytes(40)
SAVED = b"\x08\x01\x12\x04\x12\x02\x0a\x00"  # a schema version, and one MetaGraphDef
FILES = {
    "m.tflite": (TFLITE, "TensorFlow Lite.*--tflite m.tflite "),
    "lite.onnx": (TFLITE, "TensorFlow Lite"),
    "m.keras": (archive("config.json", "model.weights.h5"), "Keras.*format='onnx'"),
    "m.h5": (b"\x89HDF\r\n\x1a\n" + bytes(40), "Keras"),
    "saved": (None, "SavedModel.*freeze.*--saved-model saved "),
    "saved/saved_model.pb": (SAVED, "SavedModel.*--saved-model saved "),
    "m.pbtxt": (b'node {\n  name: "x"\n}', "text form"),
    "m.safetensors": (b'\x08\0\0\0\0\0\0\0{"a":{}}', "weights but no graph"),
    "m.caffemodel": (b"\x0a\x03net", "Caffe"),
    "m.zip": (archive("m.onnx")[:-9], "unpack it"),
    "m.onnx": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("saved").mkdir()
    for name, (data, _) in FILES.items():
        if data:
            Path(name).write_bytes(data)


@pytest.mark.parametrize("name", FILES)
def test_every_entrance_names_the_format(name, capsys):
    pattern = f"(?s){FILES[name][1]}"
    with pytest.raises(graphsink.ModelError, match=pattern):
        graphsink.compile(name)
    build = f"--model={name} --output=out --soc_version=Ascend310P3"
    for line in (
        f"compile {name} -o out.om",
        f"inspect {name}",
        f"atc --framework=5 {build}",
        f"atc --framework=3 {build}",
        f"atc --framework=3 --mode=1 --om={name} --json=out.json",
    ):
        assert main(line.split())
        assert re.search(pattern, capsys.readouterr().err), line


def test_the_files_that_torch_writes_are_told_apart():
    torch = pytest.importorskip("torch")
    layer = torch.nn.Linear(2, 2)
    torch.save(layer.state_dict(), "weights.pt2")
    torch.save(layer.state_dict(), "old.bin", _use_new_zipfile_serialization=False)
    torch.export.save(torch.export.export(layer, (torch.ones(2),)), "program.pt2")
    Path("program.pt2").rename("program.pt")
    said = {"weights.pt2": "checkpoint", "old.bin": "checkpoint", "program.pt": "suffix .pt2"}
    for name, words in said.items():
        with pytest.raises(graphsink.ModelError, match=words):
            graphsink.compile(name)


def test_a_suffix_alone_does_not_refuse_a_model():
    onnx.save(model([node("Neg", "x")], {"x": random(2)}), "neg.h5")
    assert graphsink.compile("neg.h5").run({"x": [1, 2]})["y"].tolist() == [-1, -2]
    with pytest.raises(graphsink.FileError, match="No such file"):
        graphsink.compile("absent.tflite")
