"""The same job on a local Ray cluster of two nodes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from support import random

pytestmark = pytest.mark.long

COUNT, PATIENCE = 3000, 900


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # read at import: loopback only
    from ray.cluster_utils import Cluster

    # That process asks for cloud metadata, even with usage statistics off. No job needs it.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        cluster.add_node(**node)
        yield cluster
    finally:
        cluster.shutdown()


def workers(cluster):
    """The processes of this cluster that have loaded a model."""
    raylets = {node.all_processes["raylet"][0].process.pid for node in cluster.list_all_nodes()}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            if parent in raylets and "graphsink-code" in (folder / "maps").read_text():
                yield int(folder.name)


def identities():
    return {path.name: path.stat().st_ino for path in Path("out").glob("*.npz")}


def test_every_output_is_there_once_though_a_worker_is_killed(job, cluster):
    x = random(COUNT, 3)
    for k, row in enumerate(x):
        np.save(f"in/{k}.npy", row)
    Path("in/bad.npy").write_bytes(b"junk")
    line = f"-m graphsink run m.onnx --input in --output out --ray {cluster.address}".split()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *line], **pipes) as command:
        try:
            deadline = time.monotonic() + PATIENCE
            while not (early := identities()):
                assert command.poll() is None, command.communicate()
                assert time.monotonic() < deadline
                time.sleep(0.01)
            os.kill(next(workers(cluster)), signal.SIGKILL)
            assert len(identities()) < COUNT
            out, errors = command.communicate(timeout=PATIENCE)
        finally:
            command.kill()
    written, current, failed = (int(part.split()[0]) for part in out.splitlines()[-1].split(","))
    assert (command.returncode, written + current, failed) == (1, COUNT, 1), errors
    assert sorted(os.listdir("out")) == sorted(f"{k}.npz" for k in range(COUNT))
    assert early.items() <= identities().items()  # none was made again
    results = [np.load(f"out/{k}.npz")["y"] for k in range(COUNT)]
    np.testing.assert_allclose(results, x @ job.w, atol=1e-5)


def test_a_sample_that_kills_every_worker_ends_the_job(job, cluster):
    np.save("in/fatal.npy", random(3))
    script = f"""import os, sys, warnings
from graphsink import cli
from graphsink.tools.batch import cluster
from ray.util.annotations import RayDeprecationWarning
warnings.filterwarnings("error", ".*ray_remote_args", RayDeprecationWarning)
class Doomed(cluster._Actor):
    def __init__(self, orders):
        super().__init__(orders)
        cluster.RETRIES, self._worker.run = 1, lambda names: os._exit(1)
cluster._Actor = Doomed
sys.exit(cli.main("run m.onnx --input in --output out --ray {cluster.address}".split()))"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=PATIENCE
    )
    assert "2 workers died while running 'fatal.npy'" in done.stderr, done.stderr
    assert (done.returncode, os.listdir("out")) == (1, [])
