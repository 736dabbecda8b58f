"""ONNX Runtime's CPU kernel gives the answers."""

import numpy as np
import pytest
from support import check, model, node, random

HEADS, SHARED, WIDTH, LONGEST = 4, 2, 32, 200
INPUTS = (
    "q k v past_key past_value seqlens total cos sin ids bias sink k_scale v_scale "
    "q_norm k_norm valid"
)
SHAPES = {name: ["batch", "new", f"{name}_width"] for name in ()} | {
    "q": ["batch", "new", HEADS * WIDTH],
    "k": ["batch", "new", SHARED * WIDTH],
    "v": ["batch", "new", SHARED * WIDTH],
    "past_key": ["batch", SHARED, "past", "width"],
    "past_value": ["batch", SHARED, "past", "width"],
    "seqlens": ["batch"],
    "valid": ["batch"],
    "ids": ["batch", "new"],
    "bias": [1, HEADS, "new", "all"],
}


def tables(half=WIDTH // 2):
    angles = random(LONGEST, half)
    return {"cos": np.cos(angles), "sin": np.sin(angles)}


def step(new, past, lengths, total=None):
    """`lengths` counts each sample's tokens after the step."""
    batch = len(lengths)
    return {
        "q": random(batch, new, HEADS * WIDTH, seed=[past, 0]),
        "k": random(batch, new, SHARED * WIDTH, seed=[past, 1]),
        "v": random(batch, new, SHARED * WIDTH, seed=[past, 2]),
        "past_key": random(batch, SHARED, past, WIDTH, seed=3),
        "past_value": random(batch, SHARED, past, WIDTH, seed=4),
        "seqlens": np.int32(lengths) - 1,
        "total": np.array(max(lengths) if total is None else total, np.int32),
    }


def attention(feeds, weights=None, shapes=None, **attributes):
    given = feeds.keys() | (weights or {}).keys()
    inputs = " ".join(name if name in given else "_" for name in INPUTS.split())
    outputs = "y present_key present_value"
    attributes = {"num_heads": HEADS, "kv_num_heads": SHARED, "name": "attn"} | attributes
    only = node("GroupQueryAttention", inputs, outputs, domain="com.microsoft", **attributes)
    return model([only], feeds, weights, outputs, shapes=SHAPES | (shapes or {}))


def usual_steps():
    """A prompt, a later one, a token of a ragged batch, and a token after many keys."""
    return [step(7, 0, [7, 7]), step(6, 5, [11]), step(1, 9, [10, 4, 1]), step(1, 150, [151, 130])]


@pytest.mark.parametrize(
    ("weights", "attributes"),
    [
        ({}, {}),
        (tables(), {"do_rotary": 1, "scale": 0.3, "softcap": 2.0}),
        (tables(8), {"do_rotary": 1, "local_window_size": 3}),
        (tables(8), {"do_rotary": 1, "rotary_interleaved": 1, "causal": 0}),
        ({"sink": random(HEADS)}, {"local_window_size": 4}),
        ({}, {"smooth_softmax": 1}),
    ],
)
def test_attributes(weights, attributes):
    steps = usual_steps()
    check(attention(steps[0], weights, **attributes), *steps)
