import json
from collections import defaultdict
from itertools import pairwise

import onnx
from passes.graphs import parse
from support import random

from graphsink.cli import main

TEXT = "a = MatMul(x, w) v = Softmax(x) b = MatMul(v, w) c = MatMul(a, w) y = MatMul(b, c)"


def test_the_trace_shows_threads_streams_kernels_and_waits(tmp_path):
    proto = parse(TEXT, {"x": random(200, 200)}, {"w": random(200, 200)})
    proto.graph.node[0].name = 'a"\n<b>'
    onnx.save(proto, tmp_path / "m.onnx")
    flags = ["--multi_stream_parallel_mode=cv", "--super_kernel_scopes=None:*"]
    flags += ["--threads=2", "--seconds=0", "--trace"]
    assert main(["bench", str(tmp_path / "m.onnx"), *flags, str(tmp_path / "t.json")]) == 0
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    titles = {event["args"]["name"] for event in events if event["ph"] == "M"}
    assert titles == {"threads", "thread 0", "thread 1", "streams", "stream 0", "stream 1"}
    lanes = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            lanes[event["pid"], event["tid"]].append(event)
    on_stream = [[e.get("args", {}).get("nodes", e["name"]) for e in lanes[2, i]] for i in (0, 1)]
    assert on_stream == [[['a"\n<b>'], "wait for event", ["b"], ["c"], ["y"]], [["v"]]]
    for lane in lanes.values():
        assert all(
            a["dur"] >= 0 and a["ts"] + a["dur"] <= b["ts"] + 1e-6 for a, b in pairwise(lane)
        )
