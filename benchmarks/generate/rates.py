"""The rates of prompts and of generation, beside ONNX Runtime GenAI and llama.cpp."""

import json
import math
from contextlib import ExitStack
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import numpy as np
import onnx

from benchmarks import report
from benchmarks.generate.engines import GENAI, GRAPHSINK, LLAMA, STEPS
from benchmarks.generate.files import CHECKED_TOKENS, fetch, page_tokens
from benchmarks.harness import Failure, Process
from benchmarks.models import CACHE
from graphsink.backends.cpu import roofline
from graphsink.runtime.library import host_instruction_set

FILES = {GRAPHSINK: "onnx", GENAI: "pruned", LLAMA: "gguf"}
OPTIONS = {"state_type": "float16"}  # as llama.cpp's cache is
BATCHES = 128, 512  # llama.cpp's n_ubatch
# Of the logits, against transformers' in float32. Unrelated ones are 1.4 apart.
TOLERANCES = {"float32": 0.01, "int8": 0.15, "int4": 0.7}
PROMPT_SECONDS = 4  # an engine repeats no prompt after it has spent this long on them


class Entrant(Process):
    """An engine with one choice of settings."""

    def __init__(self, engine: str, model: str, type_: str, threads: int, context: int, **settings):
        self.engine, self.settings = engine, settings
        capacity = max(context, CHECKED_TOKENS) + STEPS + 1
        job = engine, str(fetch(FILES[engine], model, type_)), threads, capacity, settings
        environment = {"OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1"}
        environment["GRAPHSINK_CACHE"] = str(CACHE / "generate" / "built")
        super().__init__("benchmarks.generate.engines", job, environment)
        self.prompts, self.steps = [], []  # the seconds of each, for one token

    def check(self, want: np.ndarray, tolerance: float) -> float:
        """Adding a number to all logits changes nothing, so their mean is left out."""
        got, want = (x - np.mean(x) for x in (np.array(self.ask("logits")), want))
        if not (error := np.linalg.norm(got - want) / np.linalg.norm(want)) <= tolerance:
            raise Failure(f"{self.engine} disagrees: its error is {error:.2g}, above {tolerance}")
        return error


def run(scratch: Path, *, decoders, types, contexts, threads, rounds, seconds) -> bool:
    for model in decoders:  # before the table starts
        fetch("reference", model)
        for kind, type_ in ((kind, type_) for kind in FILES.values() for type_ in types):
            fetch(kind, model, type_)
    columns = "Phase", *FILES, "Against the faster", "Of the bandwidth", "llama.cpp's best"
    report.header("Model", "Type", "Context", *columns)
    notes = []
    for row in ((m, t, c) for m in decoders for t in types for c in contexts):
        with ExitStack() as stack:
            notes.append(_row(stack, *row, threads, rounds, seconds))
    versions = ", ".join(f"{x} {version(x)}" for x in ("onnxruntime-genai", "llama-cpp-python"))
    options = ", ".join(f"{name}={value}" for name, value in OPTIONS.items())
    report.notes(
        [
            f"Tokens per second. {report.timing(threads, 'native', rounds, seconds)} {versions}.",
            f"An engine repeats a prompt only until it has spent {PROMPT_SECONDS} s on it.",
            f"graphsink has {options}. GenAI has accuracy_level 4, a shared buffer and a pruned "
            "head. llama.cpp has a float16 cache, and Q4_0 or Q8_0 for every matrix.",
            "The share is of graphsink, and counts each matrix and the cache once for a token.",
            "The errors of the logits, against transformers' in float32:",
            *dict.fromkeys(notes),
        ]
    )
    return True


def _row(stack: ExitStack, model, type_, context, threads, rounds, seconds) -> str:
    def enter(engine: str, **settings) -> Entrant:
        return stack.enter_context(Entrant(engine, model, type_, threads, context, **settings))

    tokens = list(islice(cycle(page_tokens(model)), context + STEPS))
    prompt, later = tokens[:context], tokens[context:]
    entrants = [own := enter(GRAPHSINK, **OPTIONS), genai := enter(GENAI)]
    batch = _best_batch(model, type_, threads, prompt[: max(BATCHES)])
    entrants += [enter(LLAMA, flash_attention=flash, batch=batch) for flash in (0, 1)]
    errors = {entrant.engine: _check(entrant, model, type_) for entrant in entrants}
    for entrant in _in_turn(entrants, rounds):
        if sum(entrant.prompts) * context < PROMPT_SECONDS:
            entrant.prompts.append(entrant.ask("prompt", prompt) / context)
    for entrant in entrants:  # at the full context, they can only check one another
        entrant.check(np.array(genai.ask("logits")), 1.5 * TOLERANCES[type_])
    weights = min(_matrix_bytes(fetch("onnx", model, type_)), own.ask("weight_bytes"))
    read = weights + _cache_bytes(model, context + STEPS // 2)
    bandwidths = []  # a shared machine's changes from one minute to the next
    for entrant in _in_turn(entrants, rounds):
        entrant.steps.append(entrant.ask("generate", context, later, seconds))
        if entrant is own:
            bandwidths.append(roofline.measure(host_instruction_set(), threads, read).weight_bytes)
    bandwidth = median(bandwidths)
    share = f"{read / median(own.steps) / bandwidth:.0%} of {bandwidth / 1e9:.0f} GB/s"
    for phase, times, used in ("prompt", "prompts", ""), ("generation", "steps", share):
        rates = {entrant: 1 / median(getattr(entrant, times)) for entrant in entrants}
        llama = max(entrants[2:], key=rates.get)
        cells = (f"{rates[entrant]:.1f}" for entrant in (own, genai, llama))
        ratio = f"{rates[own] / max(rates[genai], rates[llama]):.2f}x"
        best = f"flash attention {'on' if llama.settings['flash_attention'] else 'off'}"
        best += f", batches of {batch}" * (phase == "prompt")
        report.row(model, type_, context, phase, *cells, ratio, used, best)
    return f"{model} in {type_}: " + ", ".join(f"{name} {x:.2g}" for name, x in errors.items())


def _in_turn(entrants: list[Entrant], rounds: int) -> list[Entrant]:
    """Each round, another one goes first."""
    count = len(entrants)
    return [entrants[(first + i) % count] for first in range(rounds) for i in range(count)]


def _check(entrant: Entrant, model: str, type_: str) -> float:
    """The larger error of a prompt's logits and of the next token's. It warms the engine, too."""
    with np.load(fetch("reference", model)) as reference:
        tokens, logits = (reference[name][:CHECKED_TOKENS] for name in ("tokens", "logits"))
    entrant.ask("prompt", tokens[:-1].tolist())
    first = entrant.check(logits[-2], TOLERANCES[type_])
    entrant.ask("feed", tokens[-1:].tolist())
    return max(first, entrant.check(logits[-1], TOLERANCES[type_]))


def _best_batch(model: str, type_: str, threads: int, prompt: list[int]) -> int:
    def seconds(batch: int) -> float:
        settings = {"flash_attention": 1, "batch": batch}
        with Entrant(LLAMA, model, type_, threads, len(prompt), **settings) as entrant:
            return min(entrant.ask("prompt", prompt) for _ in range(2))

    return min(BATCHES, key=seconds) if len(prompt) > min(BATCHES) else max(BATCHES)


def _matrix_bytes(folder: Path) -> int:
    """The weights of the file's products, with their scales. A tied embedding counts once."""
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    readers = (node for node in graph.node if node.op_type.startswith(("MatMul", "Transpose")))
    names = {name for node in readers for name in node.input}
    return sum(
        math.prod(tensor.dims) * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
        for tensor in graph.initializer
        if tensor.name in names
    )


def _cache_bytes(model: str, tokens: int) -> int:
    config = json.loads((fetch("checkpoint", model) / "config.json").read_text())
    width = config["num_hidden_layers"] * config["num_key_value_heads"] * config["head_dim"]
    return 2 * tokens * width * np.dtype(OPTIONS["state_type"]).itemsize
