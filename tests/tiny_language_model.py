"""A tiny seeded language model, in a folder as the exporters write one."""

import json

import numpy as np
import onnx
from support import model, node, random, run_onnxruntime
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WIDTH, CONTEXT, VOCABULARY, START, END = 16, 200, 258, 256, 257
TEMPLATE = """\
{% for message in messages %}
{{ bos_token }}{{ message.role }}:{{ message.content }}{{ eos_token -}}
{% endfor %}
{% if add_generation_prompt %}{{ bos_token }}assistant:{% endif %}
"""
EMPTY = np.zeros((1, 0, WIDTH), np.float32)
# Further things to remember, which cannot be cut back: the start value, and the nodes.
MEMORIES = {
    "window": (
        EMPTY,
        [
            node("Concat", "past.memory x", "recent", axis=1),
            node("Slice", "recent minus_nine far one", "present.memory"),
            node("ReduceSum", "present.memory one", "remembered"),
        ],
    ),
    "recurrent": (
        np.zeros((1, 1, WIDTH), np.float32),
        [
            node("ReduceSum", "x one", "added"),
            node("Add", "past.memory added", "present.memory"),
            node("Sin", "present.memory", "remembered"),
        ],
    ),
}


def byte_tokenizer():
    """A token for each byte, so a character may take four."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


def feeds_for(tokens, memory=None):
    ids = np.array([tokens])
    feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
    feeds |= {"position_ids": np.arange(ids.size)[None], "past_key_values.0.key": EMPTY}
    return feeds | ({"past.memory": MEMORIES[memory][0]} if memory else {})


def decoder(memory=None, seed=0, bias=None):
    """One layer of attention, whose causal mask comes from both the mask and the positions."""
    nodes = [
        node("Gather", "words input_ids", "word"),
        node("Gather", "places position_ids", "place"),
        node("Add", "word place", "x"),
        node("MatMul", "x to_key", "key"),
        node("Concat", "past_key_values.0.key key", "present.0.key", axis=1),
        node("Transpose", "present.0.key", "keys", perm=[0, 2, 1]),
        node("MatMul", "x keys", "scores"),
        node("CumSum", "attention_mask axis", "before", exclusive=1),
        node("Unsqueeze", "before one", "columns"),
        node("Unsqueeze", "position_ids two", "rows"),
        node("LessOrEqual", "columns rows", "seen"),
        node("Where", "seen scores lowest", "masked"),
        node("Softmax", "masked", "shares"),
        node("MatMul", "shares present.0.key", "read"),
        *(MEMORIES[memory][1] if memory else [node("Identity", "read", "remembered")]),
        node("Sum", "x read remembered", "hidden"),
        node("MatMul", "hidden head", "product"),
        node("Add", "product bias", "logits"),
    ]
    weights = {
        "words": random(VOCABULARY, WIDTH, seed=seed),
        "places": random(CONTEXT, WIDTH, seed=seed + 1),
        "to_key": random(WIDTH, WIDTH, seed=seed + 2) / 2,
        "head": random(WIDTH, VOCABULARY, seed=seed + 3) / 4,
        "bias": np.float32(-100 * (np.arange(VOCABULARY) >= START) if bias is None else bias),
        "lowest": np.float32(-1e30),
        "axis": 1,
        "one": [1],
        "two": [2],
        "minus_nine": [-9],
        "far": [2**62],
    }
    shapes = dict.fromkeys(("input_ids", "position_ids"), ("batch", "length"))
    shapes["attention_mask"] = "batch", "total"
    shapes["past_key_values.0.key"] = "batch", "past", WIDTH
    shapes["past.memory"] = "batch", "kept" if memory == "window" else 1, WIDTH
    outputs = "logits present.0.key" + " present.memory" * bool(memory)
    return model(nodes, feeds_for([0], memory), weights, outputs, shapes=shapes)


def greedy(prompt, count, memory=None, **settings):
    """ONNX Runtime's tokens, each from the whole sequence and no cache."""
    proto, tokens = decoder(memory, **settings), byte_tokenizer().encode(prompt).ids
    for _ in range(count):
        logits = run_onnxruntime(proto, feeds_for(tokens, memory))["logits"]
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[-count:]


def write_json(path, **settings):
    path.write_text(json.dumps(settings, indent=2))


def write_folder(folder, file="model.onnx", proto=None):
    """As Optimum does."""
    (path := folder / file).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(proto or decoder(), path)
    byte_tokenizer().save(str(folder / "tokenizer.json"))
    write_json(folder / "config.json", eos_token_id=END, max_position_embeddings=CONTEXT)
    tokens = {"bos_token": {"content": "<s>", "lstrip": False}, "eos_token": "</s>"}
    write_json(folder / "tokenizer_config.json", chat_template=TEMPLATE, **tokens)
    return folder
