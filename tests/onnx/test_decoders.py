"""Whole decoders, as their exporters write them. ONNX Runtime gives the answers."""

from functools import cache

import numpy as np
import pytest
from decoders import (
    LAYERS,
    VOCABULARY,
    WIDTH,
    built_by_genai,
    exported_by_torch,
    launches_in,
    steps_of,
    updated_in_place,
)

import graphsink
from graphsink.schedule.kernels import Attend, AttendChunks

long = pytest.mark.long
pytestmark = pytest.mark.filterwarnings("ignore")  # those of the exporters
WINDOW = 8
LONG_ROPE = {
    "type": "longrope",
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "short_factor": [1.0] * (WIDTH // 2),
    "long_factor": [3.0] * (WIDTH // 2),
    "original_max_position_embeddings": 22,  # the tables change while it generates
}
FAMILIES = {
    "llama": {},
    "qwen2": {},  # has biases
    "qwen3": {},  # normalises its queries and keys
    "gemma2": {"sliding_window": WINDOW, "attn_logit_softcapping": 2.0},
    "phi3": {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 22},
    "phi": {},  # rotates half of each head, and has layer norms
    "granite": {"residual_multiplier": 0.5, "attention_multiplier": 0.1},
}
TEXT = np.random.default_rng(0).integers(3, VOCABULARY, (3, 200))


@pytest.fixture(scope="module")
def path_of(tmp_path_factory):
    """A source is a family, a precision and options, or an exporter and a kind of attention."""

    @cache
    def made(source):
        folder, (name, form, *options) = tmp_path_factory.mktemp("decoder"), source.split()
        if name not in FAMILIES:
            return exported_by_torch(folder / "model.onnx", dynamo=name == "dynamo", attention=form)
        # With a level, the engines round activations to int8, and so differ by far more.
        options += ["accuracy_level=0"] if form == "int4" else []
        return built_by_genai(
            folder, name, form.removesuffix("-rounding"), *options, **FAMILIES[name]
        )

    return made


def turns(names, lengths, tokens=4):
    """The feeds of a prompt that is padded on the right, and of some tokens after it."""
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    for new in mask.shape[1], *[1] * tokens:
        ids = TEXT[: len(lengths), mask.shape[1] - new : mask.shape[1]]
        feeds = {"input_ids": ids, "attention_mask": mask}
        if "position_ids" in names:
            feeds["position_ids"] = mask.cumsum(1)[:, -new:] - 1
        yield feeds
        mask = np.pad(mask, [(0, 0), (0, 1)], constant_values=1)


def runner(session):
    names = [port.name for port in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))


def by_hand(run, ports, lengths):
    """The logits of each turn, with the caches passed along."""
    past = {
        port.name: np.zeros(
            (len(lengths), port.shape[1], WINDOW + 3 if "sliding" in port.shape[2] else 0, WIDTH),
            np.float32,
        )
        for port in ports
        if port.name.startswith("past")
    }
    for feeds in turns([port.name for port in ports], lengths):
        results = run(feeds | past)
        past = {name: results[name.replace("past_key_values", "present")] for name in past}
        yield results["logits"]


def with_state(compiled, names, lengths):
    state = compiled.new_state()
    return [compiled.run(feeds, state=state)["logits"] for feeds in turns(names, lengths)]


def check_generation(path, tolerance=1e-4, peers_path=None, **options):
    load = pytest.importorskip("onnxruntime").InferenceSession
    session, ports = load(peers_path or path), load(path).get_inputs()
    compiled = graphsink.compile(path, **options)

    for lengths in [20], [20, 5, 13], [150]:
        if options:
            got = with_state(compiled, [port.name for port in ports], lengths)
        else:
            got = by_hand(compiled.run, ports, lengths)
        for ours, theirs in zip(
            got, by_hand(runner(session), session.get_inputs(), lengths), strict=True
        ):
            real = np.arange(ours.shape[1]) < np.array(lengths)[:, None]
            np.testing.assert_allclose(ours[real], theirs[real], rtol=0, atol=tolerance)


def test_a_decoder_with_a_state(path_of):
    check_generation(path_of("llama int4"), state="auto")


@long
@pytest.mark.parametrize("options", [{}, {"state": "auto"}], ids=["fed", "state"])
@pytest.mark.parametrize("precision", ["fp32", "int4"])
@pytest.mark.parametrize("family", list(FAMILIES)[1:])
def test_families(path_of, family, precision, options):
    source = f"{family} {precision}"
    # ONNX Runtime takes no padded prompt with a sliding cache.
    whole = " windowed_kv_cache=false" * ("sliding_window" in FAMILIES[family])
    check_generation(path_of(source), peers_path=path_of(source + whole), **options)


@long
@pytest.mark.parametrize("family", ["llama", "qwen3"])
def test_rounded_activations_cost_about_what_they_cost_onnx_runtime(path_of, family):
    def peer(path):
        session = pytest.importorskip("onnxruntime").InferenceSession(path)
        return np.concatenate([*by_hand(runner(session), session.get_inputs(), [150])], 1)

    path, exact = path_of(f"{family} int4-rounding"), peer(path_of(f"{family} int4"))
    ours = np.concatenate(with_state(graphsink.compile(path, state="auto"), (), [150]), 1)
    assert np.abs(ours - exact).mean() < 1.1 * np.abs(peer(path) - exact).mean()


@long
@pytest.mark.parametrize("source", ["script sdpa", "dynamo sdpa", "dynamo eager"])
def test_spelled_out_decoders(path_of, source):
    check_generation(path_of(source), state="auto")


@long
@pytest.mark.parametrize("source", ["llama fp32", "script sdpa"])
def test_a_state_in_float16(path_of, source):
    check_generation(path_of(source), 2e-2, state="auto", state_type="float16")


@pytest.mark.parametrize("options", [{}, {"state_type": "float16"}], ids=["float32", "float16"])
@pytest.mark.parametrize(
    "source",
    [
        "llama int4",
        "script sdpa",
        *(pytest.param(x, marks=long) for x in ("script eager", "dynamo sdpa", "dynamo eager")),
    ],
)
def test_the_kernels_of_a_layer(path_of, source, options):
    steps = steps_of(path_of(source), state="auto", **options)
    assert updated_in_place(steps) == 2 * LAYERS
    kernels = [launch.kernel for launch in launches_in(steps)]
    chunks = [i for i, kernel in enumerate(kernels) if type(kernel) is AttendChunks]
    assert [kernels[i].member.extent for i in chunks] == [2] * LAYERS
    assert [x.end is not None for x in kernels if type(x) is Attend] == [True] * LAYERS
    # Two norms and the queries' rotation; then the keys' rotation, and a copy of the values.
    layer = [type(kernel).__name__ for kernel in kernels[chunks[0] : chunks[1]]]
    assert layer.count("Map") + layer.count("Update") <= 5


@long
@pytest.mark.parametrize(
    "source", ["llama fp32", "llama int4", "llama int4-rounding", "script sdpa"]
)
def test_logits_have_the_same_bits_however_the_tokens_come(path_of, source):
    compiled = graphsink.compile(
        path_of(source), state="auto", deterministic=1, deterministic_level=2
    )

    def logits(batch, *counts):
        state, end, results = compiled.new_state(), 0, []
        for count in counts:
            start, end = end, end + count
            feeds = {"input_ids": TEXT[:batch, start:end]}
            feeds["attention_mask"] = np.ones((batch, end), np.int64)
            if source.startswith("script"):
                feeds["position_ids"] = np.tile(np.arange(start, end), (batch, 1))
            results.append(compiled.run(feeds, state=state)["logits"][0])
        return np.concatenate(results).view(np.uint32)

    whole = logits(1, 200)
    for other in (
        logits(1, *[1] * 200),
        logits(1, 3, 150, 47),
        logits(3, 200),
        logits(2, 190, *[1] * 10),
    ):
        np.testing.assert_array_equal(other, whole)
