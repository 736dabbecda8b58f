"""Models that take tokens."""

from pathlib import Path

import numpy as np

from benchmarks.models.sources import Feeds, download, export, noise

MINILM = "Xenova/all-MiniLM-L6-v2"


def tokens(length: int, *names: str, batch: int = 1) -> Feeds:
    position = np.tile(np.arange(length), (batch, 1))
    padding = min(9, length // 4)
    feeds = {
        "input_ids": np.random.default_rng(0).integers(1000, 20000, (batch, length)),
        "attention_mask": (position < length - padding).astype(np.int64),
        "token_type_ids": (position >= length // 2).astype(np.int64),
    }
    return {name: feeds[name] for name in names or feeds}


def minilm(path: Path, length: int = 128) -> Feeds:
    download(MINILM, "onnx/model.onnx", path)
    return tokens(length)


def minilm_9(path: Path) -> Feeds:
    return minilm(path, length=9)


def bert(path: Path, batch: int = 1, length: int = 128) -> Feeds:
    from transformers import BertModel

    model = BertModel.from_pretrained("google-bert/bert-base-uncased")
    outputs = ["last_hidden_state", "pooler_output"]
    return export(model, tokens(length, batch=batch), outputs, path, dynamo=False)


def bert_9(path: Path) -> Feeds:
    return bert(path, length=9)


def bert_batch8(path: Path) -> Feeds:
    return bert(path, batch=8)


def distilgpt2(path: Path) -> Feeds:
    from transformers import GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2", use_cache=False)
    return export(model, tokens(64, "input_ids"), ["logits"], path, dynamo=True)


def distilgpt2_decode(path: Path) -> Feeds:
    """DistilGPT2 with a key-value cache; batch, length and past are open.

    Each output `present.X` is the next step's input `past.X`. The feeds are one token after 127.
    """
    from transformers import DynamicCache, GPT2LMHeadModel

    model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2")
    layers, heads = range(model.config.n_layer), model.config.n_head
    slots = [f"{layer}.{kind}" for layer in layers for kind in ("key", "value")]

    def feeds(batch: int, length: int, past: int) -> Feeds:
        shape = batch, heads, past, model.config.n_embd // heads
        cache = {f"past.{slot}": noise(*shape, seed=i) for i, slot in enumerate(slots)}
        return tokens(length, "input_ids", batch=batch) | cache

    def step(model, input_ids, **past):
        cache = DynamicCache([(past[f"past.{i}.key"], past[f"past.{i}.value"]) for i in layers])
        results = {"logits": model(input_ids, past_key_values=cache).logits}
        for i, layer in enumerate(cache.layers):
            results |= {f"present.{i}.key": layer.keys, f"present.{i}.value": layer.values}
        return results

    open_dims = {f"past.{slot}": {0: "batch", 2: "past"} for slot in slots}
    open_dims["input_ids"] = {0: "batch", 1: "length"}
    outputs = ["logits", *(f"present.{slot}" for slot in slots)]
    # The exporter takes a dim of 0 or 1 to be fixed, so it is shown larger ones.
    export(model, feeds(2, 3, 5), outputs, path, dynamo=True, open_dims=open_dims, call=step)
    return feeds(1, 1, 127)


def smollm2(path: Path) -> Feeds:
    """A Llama-style decoder: RMS norm, rotary positions, grouped queries and gated layers."""
    import torch
    from transformers import LlamaForCausalLM

    model = LlamaForCausalLM.from_pretrained(
        "HuggingFaceTB/SmolLM2-135M-Instruct", use_cache=False, dtype=torch.float32
    )
    return export(model, tokens(64, "input_ids"), ["logits"], path, dynamo=True)
