"""ONNX Runtime's CPU kernel gives the answers."""

import numpy as np
import pytest
from decoders import steps_of, updated_in_place
from support import assert_close, check, model, node, random, run_compiled, run_onnxruntime

import graphsink
from graphsink import InputError, ModelError, RunError

CACHES = "past_key", "past_value"
HEADS, SHARED, WIDTH, LONGEST = 4, 2, 32, 200
INPUTS = (
    "q k v past_key past_value seqlens total cos sin ids bias sink k_scale v_scale "
    "q_norm k_norm valid"
)
SHAPES = {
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


def rotary(feeds, weights=None, **attributes):
    return attention(feeds, tables() | (weights or {}), do_rotary=1, **attributes)


def test_packed_in_float16():
    def packed(feeds):
        feeds["q"] = np.concatenate([feeds["q"], feeds.pop("k"), feeds.pop("v")], -1)
        return halved(feeds)

    def halved(arrays):
        return {k: x.astype(np.float16) if x.dtype == np.float32 else x for k, x in arrays.items()}

    steps, shapes = [*map(packed, usual_steps())], {"q": ["batch", "new", 8 * WIDTH]}
    check(rotary(steps[0], halved(tables()), shapes=shapes), *steps, rtol=4e-3, atol=4e-3)


def test_without_a_past():
    feeds = {name: x for name, x in step(5, 0, [5, 5]).items() if "past" not in name}
    check(rotary(feeds), feeds)


def test_a_padded_prompt():
    feeds = step(6, 0, [6, 2, 4])
    check(rotary(feeds), feeds)


def test_position_ids_and_a_bias():
    steps = [*usual_steps(), step(1, 12, [7, 9])]
    for feeds in steps:
        batch, new, _ = feeds["q"].shape
        feeds["ids"] = np.random.default_rng(new).integers(0, 100, (batch, new))
        feeds["bias"] = random(1, HEADS, new, int(feeds["total"]))
    check(rotary(steps[0], softcap=3.0), *steps)


@pytest.mark.parametrize("smooth", [0, 1])
def test_garbage_beyond_the_tokens_is_not_read(smooth):
    feeds = step(1, 40, [20, 33])
    proto = rotary(feeds, smooth_softmax=smooth)
    expected = run_onnxruntime(proto, feeds)
    for name in "past_key", "past_value":
        feeds[name][0, :, 19:] = feeds[name][1, :, 32:] = np.nan
    assert_close(run_compiled(proto, feeds), expected)


def test_padded_chunks():
    feeds = step(4, 20, [9, 12, 5], total=20) | {"valid": np.int32([4, 2, 0])}
    got, expected = (run(rotary(feeds), feeds) for run in (run_compiled, run_onnxruntime))
    for sample, (valid, length) in enumerate(zip(feeds["valid"], [9, 12, 5], strict=True)):
        for results in got, expected:  # the rest is unspecified
            results["y"][sample, valid:] = 0
            results["present_key"][sample, :, length:] = 0
            results["present_value"][sample, :, length:] = 0
    assert_close(got, expected)


def test_norms_of_queries_and_keys():
    """The CPU kernel lacks them, so it gets inputs that are already normalised."""
    feeds, weights = step(3, 4, [7]), {"q_norm": random(WIDTH), "k_norm": random(WIDTH, seed=1)}
    got = run_compiled(rotary(feeds, weights, qk_norm_epsilon=0.5, k_norm_epsilon=0.25), feeds)
    for name, epsilon in ("q", 0.5), ("k", 0.25):
        x = feeds[name].reshape(1, 3, -1, WIDTH)
        x = x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * weights[f"{name}_norm"]
        feeds[name] = x.reshape(1, 3, -1)
    assert_close(got, run_onnxruntime(rotary(feeds), feeds))


@pytest.mark.parametrize(("capacity", "fixed"), [(4, False), (7, False), (7, True)])
def test_a_sliding_cache(capacity, fixed):
    """As a state, it slides only if its length is fixed."""
    past = dict.fromkeys(CACHES, np.zeros((1, SHARED, capacity, WIDTH), np.float32))
    shapes = dict.fromkeys(CACHES, ("batch", SHARED, capacity, WIDTH)) if fixed else {}
    first = step(1, 0, [1]) | {"bias": random(1, HEADS, 1, 1)}
    proto = rotary(first, shapes=shapes, local_window_size=4, sliding_window_cache=1)
    compiled, total = graphsink.compile(proto, state="auto"), 0
    state = compiled.new_state()
    for new in 3, 1, 1, 9, 1, 1, 1, 1, 2:
        feeds = without_past(step(new, total, [total := total + new]))
        feeds["bias"] = random(1, HEADS, new, total)
        got, expected = (run(proto, feeds | past) for run in (run_compiled, run_onnxruntime))
        past = {name: expected[name.replace("past", "present")] for name in CACHES}
        assert_close(compiled.run(feeds, state=state), {"y": expected["y"]})
        stride = capacity - 4 + 1
        held = total - stride * -(-max(total - capacity, 0) // stride)
        for results in got, expected:
            results |= {name: x[:, :, :held] for name, x in results.items() if name != "y"}
        assert_close(got, expected)


def test_a_state_of_fixed_length():
    shapes = dict.fromkeys(CACHES, ("batch", SHARED, 8, WIDTH))
    proto = rotary(step(1, 0, [1]), shapes=shapes)
    assert updated_in_place(steps_of(proto, state="auto")) == 2
    compiled = graphsink.compile(proto, state="auto")
    state, past = compiled.new_state(), {name: step(1, 8, [1, 1])[name] for name in CACHES}
    for feeds in map(without_past, [step(6, 0, [6, 2]), step(1, 6, [7, 3]), step(1, 7, [8, 4])]):
        y, past["past_key"], past["past_value"] = run_onnxruntime(proto, feeds | past).values()
        assert_close(compiled.run(feeds, state=state), {"y": y})
    with pytest.raises((InputError, RunError), match="9 tokens exceed the state's 8 positions"):
        compiled.run(without_past(step(1, 8, [9, 5])), state=state)


def test_generic_kernels():
    feeds = step(1, 9, [10, 4, 1])
    got = graphsink.compile(rotary(feeds), jit_compile=0).run(feeds)
    assert_close(got, run_onnxruntime(rotary(feeds), feeds))


def without_past(feeds):
    return {name: x for name, x in feeds.items() if name not in CACHES}


@pytest.fixture(scope="module")
def stateful():
    return graphsink.compile(rotary(step(1, 0, [1])), state="auto")


def test_a_state_of_a_padded_batch(stateful):
    proto, state = rotary(step(1, 0, [1])), stateful.new_state()
    past = {name: step(1, 0, [1, 1])[name] for name in CACHES}
    for feeds in step(6, 0, [6, 2]), step(1, 6, [7, 3]), step(1, 7, [8, 4]):
        y, *caches = run_onnxruntime(proto, feeds | past).values()
        past = dict(zip(CACHES, caches, strict=True))
        assert_close(stateful.run(without_past(feeds), state=state), {"y": y})


@pytest.mark.parametrize(
    ("feeds", "complaint"),
    [
        (step(1, 0, [5]), "covers 5 tokens, but the state and the new tokens make 4"),
        (step(1, 0, [5], total=4), "index 4 is out of range"),
        (step(1, 0, [0], total=4), "index -1 is out of range"),
        (step(2, 0, [1], total=5), "index -1 is out of range"),
    ],
)
def test_lengths_that_do_not_fit_leave_the_state(stateful, feeds, complaint):
    stateful.run(without_past(step(3, 0, [3])), state=(state := stateful.new_state()))
    before = {name: state[name] for name in state}
    with pytest.raises((InputError, RunError), match=f"attn.*{complaint}"):
        stateful.run(without_past(feeds), state=state)
    assert_close({name: state[name] for name in state}, before, rtol=0, atol=0)


@pytest.mark.parametrize("feeds", [step(1, 3, [9]), step(1, LONGEST, [LONGEST + 1])])
def test_more_tokens_than_the_past_or_the_tables_hold(feeds):
    with pytest.raises(RunError, match=r"attn.*out of range"):
        run_compiled(rotary(feeds), feeds)


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"k_quant_type": "PER_TENSOR"}, "a quantised cache"),
        ({"qk_output": 1}, "qk_output"),
        ({"do_rotary": 1}, "needs cos_cache"),
        ({"kv_num_heads": 3}, "cannot share 3 heads"),
        ({"local_window_size": 0}, "local_window_size must"),
        ({"sliding_window_cache": 1}, "needs local_window_size"),
    ],
)
def test_refusals(attributes, complaint):
    with pytest.raises(ModelError, match=f"attn.*{complaint}"):
        graphsink.compile(attention(step(1, 0, [1]), **attributes))
