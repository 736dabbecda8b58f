"""Greedy text generation with DistilGPT2. One `.om` file serves the prompt and every later token.

    python examples/generate.py "The fastest way to run a model is"

It needs the `bench` extra, since the first use exports the model with torch.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import graphsink

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from benchmarks.models import fetch

HEADS, HEAD_SIZE, CONTEXT, END_OF_TEXT = 12, 64, 1024, 50256


def generate(model: graphsink.Model, prompt: list[int], count: int) -> Iterator[int]:
    """The first run takes the whole prompt and an empty cache; each later one takes one token."""
    slots = [port["name"] for port in model.summary()["inputs"] if port["name"] != "input_ids"]
    cache = dict.fromkeys(slots, np.empty((1, HEADS, 0, HEAD_SIZE), np.float32))
    tokens = prompt
    for _ in range(count):
        outputs = model.run({"input_ids": np.array([tokens]), **cache})
        token = int(outputs["logits"][0, -1].argmax())
        if token == END_OF_TEXT:
            return
        yield token
        tokens = [token]
        cache = {slot: outputs[slot.replace("past", "present")] for slot in slots}


def load_model() -> graphsink.Model:
    source, _ = fetch("distilgpt2_decode")
    compiled = source.with_suffix(".om")
    try:
        return graphsink.load(compiled)
    except graphsink.FileError:  # not built yet, or built for another CPU
        graphsink.compile(source).save(compiled)  # batch, length and past stay open
        return graphsink.load(compiled)


def main() -> None:
    parser = argparse.ArgumentParser(description="Continues a text with DistilGPT2.")
    parser.add_argument("prompt", nargs="?", default="The fastest way to run a model is")
    parser.add_argument("--tokens", type=int, default=40, help="the most tokens to add")
    arguments = parser.parse_args()
    tokenizer = Tokenizer.from_file(hf_hub_download("distilbert/distilgpt2", "tokenizer.json"))
    prompt = tokenizer.encode(arguments.prompt).ids or [END_OF_TEXT]
    if len(prompt) + arguments.tokens > CONTEXT:
        parser.error(f"the prompt's {len(prompt)} tokens and --tokens may add up to {CONTEXT}")
    print(tokenizer.decode([*prompt, *generate(load_model(), prompt, arguments.tokens)]))


if __name__ == "__main__":
    main()
