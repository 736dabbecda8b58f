"""The ais_bench command and InferSession."""

import importlib
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from compat.ascend import CANN, assert_close, layers, layers_om, saved
from support import model, node, random

import graphsink

InferSession = importlib.import_module("ais_bench.infer.interface").InferSession
main = importlib.import_module("ais_bench.infer.command").main


def test_a_session():
    session, x = InferSession(0, layers_om(), loop=3), random(2, 8)
    (taken,), (given,) = session.get_inputs(), session.get_outputs()
    assert (taken.name, taken.shape, taken.datatype.name, taken.size) == (
        "x",
        [2, 8],
        "float32",
        64,
    )
    assert (given.name, given.realsize) == ("last:0:y", 64)
    for feed in x, x.ravel(), np.frombuffer(x.tobytes(), np.uint8):
        assert_close(session.infer([feed])[0], layers(x))
    assert len(session.sumary().exec_time_list) == 9
    for feeds in [], [x[:1]], [x.astype(np.int32)]:
        with pytest.raises(graphsink.InputError):
            session.infer(feeds)
    session.finalize()
    with pytest.raises(graphsink.Error, match="finalized"):
        session.infer([x])
    with pytest.raises(graphsink.Error, match="only device 0"):
        InferSession(1, layers_om())


def test_a_session_takes_torch_tensors():
    torch = pytest.importorskip("torch")
    (y,) = InferSession(0, layers_om()).infer([torch.tensor(random(2, 8), requires_grad=True)])
    assert_close(y, layers(random(2, 8)))


def test_a_session_with_gears_or_free_shapes():
    geared, x = InferSession(0, layers_om("n", dynamic_batch_size="1,8,3")), random(3, 8)
    assert (geared.get_inputs()[0].shape, geared.get_outputs()[0].shape) == ([-1, 8], [8, 8])
    with pytest.raises(graphsink.InputError, match="is open"):
        geared.infer([x])
    geared.set_dynamic_batchsize(3)
    assert (geared.get_inputs()[0].size, geared.get_inputs()[0].realsize) == (256, 96)
    assert_close(geared.infer([x.ravel()])[0], layers(x))
    geared.set_dynamic_dims("x:1,8")
    assert_close(geared.infer([x[0]])[0], layers(x[:1]))
    assert_close(geared.infer([x], "dymdims")[0], layers(x))
    with pytest.raises(graphsink.InputError, match="the gears are 1; 8; 3"):
        geared.set_dynamic_batchsize(2)
    with pytest.raises(graphsink.OptionError, match="dynamic_image_size"):
        geared.set_dynamic_hw(1, 1)
    free = InferSession(0, layers_om("n"))
    assert free.get_inputs()[0].size == 0
    assert_close(free.infer([x], "dymshape", [96])[0], layers(x))
    with pytest.raises(graphsink.InputError, match="needs 96 bytes"):
        free.infer([x], "dymshape", 95)


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("data")
    for number, row in enumerate(x := random(5, 8)):
        row.tofile(f"data/s{number}.jpg.bin")
    return x


def command(om, words):
    return main(["--model", om, *words.split()])


@pytest.mark.parametrize("kind", ["BIN", "NPY", "TXT"])
def test_files_are_batched_and_their_results_split(samples, kind, tmp_path):
    words = f"--input data --output out --output_dirname bs2 --outfmt {kind} --loop 2"
    assert command(layers_om(), words) == 0
    read = {"BIN": lambda path: np.fromfile(path, np.float32), "NPY": np.load, "TXT": np.loadtxt}
    paths = [f"out/bs2/s{number}_0.{kind.lower()}" for number in range(5)]
    assert len(os.listdir("out/bs2")) == 5
    assert_close(np.vstack([read[kind](path) for path in paths]), layers(samples))
    summary = json.loads((tmp_path / "out/bs2_summary.json").read_text())
    assert summary["filesinfo"]["4"] == {"infiles": ["data/s4.jpg.bin"], "outfiles": paths[4:]}
    assert len(summary["npu_compute_time_list"]) == 6
    assert summary["throughput"] == pytest.approx(2000 / np.mean(summary["npu_compute_time_list"]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"dynamic_batch_size": "1,8,3"}, "--input data --dymBatch 3"),
        ({"dynamic_batch_size": "1,8,3"}, "--input data --dymDims x:8,8"),
        ({}, "--input data --dymShape x:4,8 --outputSize 128"),
        ({}, "--input s4.npy --auto_set_dymshape_mode 1"),
    ],
)
def test_dynamic_models(samples, options, words):
    np.save("s4.npy", samples[4:])
    assert command(layers_om("n", **options), f"{words} --output . --output_dirname out") == 0
    assert_close(np.fromfile("out/s4_0.bin", np.float32), layers(samples[4]))


def test_several_inputs_and_image_gears(samples):
    feeds, shape = dict.fromkeys("pq", random(1, 1, 2, 4)), [1, 1, "h", "w"]
    proto = model([node("Sub", "p q")], feeds, shapes=dict.fromkeys(feeds, shape))
    om = saved("difference", proto, dynamic_image_size="2,4;4,2")
    words = (
        "--input data/s0.jpg.bin,data/s1.jpg.bin --dymHW 4,2 -o . --output_dirname o --outfmt NPY"
    )
    assert command(om, words) == 0
    assert_close(np.load("o/s0_0.npy"), (samples[0] - samples[1]).reshape(1, 1, 4, 2))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "is open"),
        ("--dymShape y:1,8", "the inputs are x"),
        ("--dymShape x:1,8 --outputSize 31", "needs 32 bytes"),
        ("--dymShape x:1,8 --input nothing", "no file or folder"),
        ("--dymShape x:1,8 --input odd.bin", "12 bytes"),
        ("--dymShape x:2,8 --input data/s0.jpg.bin,odd.bin", "12 bytes"),
        ("--dymShape x:1,8 --input wide.npy", "is float64"),
        ("--dymShape x:1,8 --input empty.npy", "cannot read"),
        ("--dymShape x:1,8 --input data,data", "share a file"),
        ("--dymShape x:1,8 --output odd.bin", "odd.bin"),
        ("--dymBatch 1", "not built with"),
    ],
)
def test_bad_commands(samples, words, message, capsys):
    samples[0, :3].tofile("odd.bin")
    samples[:0].tofile("empty.npy")
    np.save("wide.npy", np.zeros(8))
    assert command(layers_om("n"), words) == 1
    assert message in capsys.readouterr().err


def test_the_command_makes_up_data_when_it_has_none(tmp_path):
    words = [
        CANN / "bin/ais_bench",
        f"--model={layers_om()}",
        "--batchsize=7",
        "--output",
        tmp_path,
    ]
    variables = {**os.environ, "GRAPHSINK_PYTHON": sys.executable}
    printed = subprocess.check_output([*words, "--pure_data_type=random"], env=variables, text=True)
    assert re.search(
        r"throughput 1000\*batchsize.mean\(7\)/NPU_compute_time.mean\(.+\): \d", printed
    )
    (result,) = tmp_path.glob("20*/pure_infer_data_0.bin")
    assert np.fromfile(result, np.float32).all()
