"""Large initializers are read where they lie in the file."""

import itertools
from random import Random

import onnx
import pytest
from google.protobuf.message import DecodeError
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from support import assert_close, model, node, random, run_onnxruntime

import graphsink
from graphsink.frontends.onnx import files

FEEDS = {"x": random(2, 301)}
WEIGHTS = {"w": random(301, 299), "b": random(299), "v": random(299, 400)}
NODES = [node("Gemm", "x w b", "h"), node("MatMul", "h v")]


@pytest.fixture
def path(tmp_path):
    onnx.save(model(NODES, FEEDS, WEIGHTS), tmp_path / "模型 1.onnx")
    return tmp_path / "模型 1.onnx"


def test_large_weights_are_not_copied(path):
    assert files.parse(path).ByteSize() < 3000
    expected = run_onnxruntime(onnx.load(path), FEEDS)
    assert_close(graphsink.compile(path).run(FEEDS), expected, atol=1e-2)


@pytest.mark.parametrize("kept", [300_000, 500_000, -1])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(graphsink.ModelError, match="not a whole ONNX model"):
        graphsink.compile(path)


def test_data_of_the_wrong_length_is_refused(path):
    proto = onnx.load(path)
    proto.graph.initializer[2].dims[1] -= 1
    onnx.save(proto, path)
    with pytest.raises(graphsink.ModelError, match="tensor 'v' does not hold"):
        graphsink.compile(path)


def test_a_model_that_onnxruntime_has_quantised(path, tmp_path):
    quantize_dynamic = pytest.importorskip("onnxruntime.quantization").quantize_dynamic

    proto = model(NODES, FEEDS, WEIGHTS)
    proto.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, [2, 400]))
    proto.graph.node[0].CopyFrom(node("Gemm", "x w b", "h", alpha=0.5))  # so that `w` stays float
    onnx.save(proto, path, save_as_external_data=True)
    quantize_dynamic(path, path := tmp_path / "int8.onnx", op_types_to_quantize=["MatMul"])
    proto = onnx.load(path)
    large = [t for t in proto.graph.initializer if len(t.raw_data) >= files.LARGE_BYTES]
    assert any(tensor.HasField("data_location") for tensor in large)
    assert files.parse(path).ByteSize() < proto.ByteSize() - files.LARGE_BYTES
    [y] = ReferenceEvaluator(proto).run(None, FEEDS)  # ONNX Runtime's int8 sums can saturate
    assert_close(graphsink.compile(path).run(FEEDS), {"y": y}, atol=1e-2)


def field(number, content):
    """A length-delimited field. Its length is padded to two bytes, which protobuf allows."""
    return bytes([number << 3 | 2, len(content) & 0x7F | 0x80, len(content) >> 7]) + content


def part(**fields):
    return TensorProto(**fields).SerializeToString()


STORAGE = [
    part(raw_data=bytes(range(64))),
    part(raw_data=bytes(range(100, 180))),
    part(raw_data=b"tiny"),
    part(data_location=TensorProto.DEFAULT),
    part(data_location=TensorProto.EXTERNAL),
    part(external_data=[{"key": "location", "value": "other"}, {"key": "offset", "value": "3"}]),
]
OTHERS = [
    *(part(name="a"), part(name="b" * 70), part(dims=[16]), part(data_type=1), part(raw_data=b"")),
    part(float_data=[1] * 20),
    b"\x70\x07",  # a data_location that has no name
    b"\x48\x05",  # raw_data's number on a varint
    b"\xca\x00\x40" + bytes(64),  # raw_data with a padded tag
    b"\xf5\x07four\xf1\x07eight...",  # unknown fields of fixed widths
]


def restored(proto, path):
    """Puts back the data that points into the file, and clears the fields that have no effect."""
    for tensor in proto.graph.initializer:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        if tensor.data_location == TensorProto.EXTERNAL and entries.get("location") == path.name:
            tensor.raw_data = path.read_bytes()[int(entries["offset"]) :][: int(entries["length"])]
            tensor.data_location = TensorProto.DEFAULT
        if tensor.data_location == TensorProto.DEFAULT:
            tensor.ClearField("data_location")
            tensor.ClearField("external_data")
    return proto


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Checks the scanner against protobuf, and counts the tensors that it left in place."""
    monkeypatch.setattr(files, "LARGE_BYTES", 64)
    path = tmp_path / "model.onnx"

    def scan(data):
        path.write_bytes(data)
        try:
            expected = onnx.ModelProto.FromString(data)
        except DecodeError:
            with pytest.raises(DecodeError):
                files.parse(path)
            return 0
        got = files.parse(path)
        count = got.SerializeToString().count(path.name.encode())
        assert restored(got, path) == restored(expected, path), data
        return count

    return scan


def test_every_order_and_repetition_of_a_tensors_storage_fields(scan):
    for length in range(5):
        for parts in itertools.product(STORAGE, repeat=length):
            tensor = TensorProto.FromString(data := b"".join(parts))
            large = len(tensor.raw_data) >= 64 and tensor.data_location == TensorProto.DEFAULT
            assert scan(field(files.GRAPH, field(files.INITIALIZER, data))) == large


def test_shuffled_and_damaged_models_read_as_protobuf_reads_them(scan):
    rng = Random(0)

    def some(*choices):
        return b"".join(rng.choices(choices, k=rng.randrange(6)))

    def graph():
        tensors = (field(files.INITIALIZER, some(*STORAGE, *OTHERS)) for _ in range(3))
        return field(files.GRAPH, some(*tensors, field(2, b"name"), field(1, field(4, b"Neg"))))

    in_place = 0
    for _ in range(500):
        data = some(graph(), graph(), b"\x08\x0a", field(2, b"maker"))
        in_place += scan(data)
        scan(data + b"\xf3\x07\x08\x01\xf4\x07")  # an unknown group
        at = rng.randrange(len(data) + 1)
        scan(data[:at])
        scan(data[:at] + rng.randbytes(1) + data[at + 1 :])
    assert in_place > 100
