"""SmolLM2's answers against transformers' and ONNX Runtime's, and its time to a first token."""

import compileall
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

import graphsink
from benchmarks import report
from benchmarks.generate.files import GREEDY_TOKENS, QUESTION, fetch
from benchmarks.generate.rates import OPTIONS
from benchmarks.harness import Failure
from graphsink import text

MODEL = "smollm2"
MOST_DIVERGENCE = 1.1  # as a multiple of ONNX Runtime's


def greedy(scratch: Path, *, threads) -> bool:
    """Whether SmolLM2's greedy tokens in float32 equal those of transformers."""
    os.environ["GRAPHSINK_CACHE"] = str(scratch)
    want = np.load(fetch("reference", MODEL))["greedy"].tolist()
    model = text.load(fetch("onnx", MODEL), threads=threads)
    reply = model.generate(QUESTION, max_tokens=GREEDY_TOKENS)
    print(reply.read())
    equal = sum(a == b for a, b in zip(reply.tokens, want, strict=False))
    print(f"\n{equal} of {len(want)} greedy tokens equal transformers'.")
    return reply.tokens == want


def divergence(scratch: Path, *, threads) -> bool:
    """The mean KL divergence of quantised SmolLM2 from float32, beside ONNX Runtime's."""
    with np.load(fetch("reference", MODEL)) as reference:
        tokens, want = reference["tokens"][None], _log_softmax(reference["logits"])

    def distance(logits: np.ndarray) -> float:
        return float((np.exp(want) * (want - _log_softmax(logits))).sum(-1).mean())

    files, ratios = {x: fetch("onnx", MODEL, x) / "model.onnx" for x in ("int4", "int8")}, []
    report.header("Type", "Cache", "Fed", "graphsink", "ONNX Runtime", "Ratio")
    for type_, file in files.items():
        peer = distance(_onnxruntime_logits(file, tokens, threads))
        for options in {}, OPTIONS:
            model = graphsink.compile(file, state="auto", threads=threads, **options)
            for fed, size in ("as a prompt", tokens.size), ("one by one", 1):
                own = distance(_own_logits(model, tokens, size))
                ratios.append(own / peer)
                cache = options.get("state_type", "float32")
                report.row(type_, cache, fed, f"{own:.5f}", f"{peer:.5f}", f"{ratios[-1]:.2f}x")
    report.notes([f"In nats, over the {tokens.size} tokens of page.txt, from transformers'."])
    return all(ratio <= MOST_DIVERGENCE for ratio in ratios)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def _own_logits(model: graphsink.Model, tokens: np.ndarray, size: int) -> np.ndarray:
    state, mask, parts = model.new_state(), np.ones_like(tokens), []
    for end in range(size, tokens.size + 1, size):
        feeds = {"input_ids": tokens[:, end - size : end], "attention_mask": mask[:, :end]}
        parts.append(model.run(feeds, state=state)["logits"][0])
    return np.concatenate(parts)


def _onnxruntime_logits(file: Path, tokens: np.ndarray, threads: int) -> np.ndarray:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, settings)
    feeds = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
    empty = np.zeros((1, 3, 0, 64), np.float32)
    past = {port.name: empty for port in session.get_inputs() if port.name not in feeds}
    return session.run(["logits"], feeds | past)[0][0]


def startup(scratch: Path, *, threads, rounds) -> bool:
    """The time from starting `graphsink generate` to SmolLM2's first token, cold and warm."""
    compileall.compile_dir(Path(graphsink.__file__).parent, quiet=1)  # as pip does
    command = [sys.executable, "-m", "graphsink", "generate", fetch("onnx", MODEL, "int4")]
    command += ["--prompt", QUESTION, "--max_tokens", "2", "--threads", str(threads)]
    empty = {name: str(scratch / name) for name in ("GRAPHSINK_CACHE", "ASCEND_CACHE_PATH")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def seconds() -> float:
        start = time.perf_counter()
        with subprocess.Popen(command, env=os.environ | empty, **pipes) as process:
            process.stdout.read(1)
            spent = time.perf_counter() - start
            errors = process.communicate()[1]
        if process.returncode:
            raise Failure(errors.decode())
        return spent

    report.header("SmolLM2 in int4", "Seconds to the first token")
    report.row("With the build, and no kernel in the cache", f"{seconds():.1f}")
    report.row(f"Built, median of {rounds}", f"{median(seconds() for _ in range(rounds)):.3f}")
    return True
