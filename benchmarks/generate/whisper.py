"""Whisper transcribes a clip that Piper speaks, with its decoder's cache held in a state."""

import json
import re
import time
from functools import partial
from pathlib import Path

import numpy as np

import graphsink

WHISPER = "Xenova/whisper-tiny"
DECODER = "onnx/decoder_model_merged.onnx"
VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCE = "She opened the gate, and the little ship went slowly down the river."
PHONEMES = "ʃiː ˈoʊpənd ðə ɡˈeɪt, ænd ðə lˈɪɾəl ʃˈɪp wɛnt slˈoʊli dˌaʊn ðə ɹˈɪvɚ."  # noqa: RUF001
PROMPT = "<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"
RATE = 16000
MOST_TOKENS = 64


def run(scratch: Path, *, threads) -> bool:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer
    from transformers import WhisperFeatureExtractor

    file = partial(hf_hub_download, WHISPER)
    clip = _speak(hf_hub_download(*VOICE), hf_hub_download(VOICE[0], f"{VOICE[1]}.json"), threads)
    feeds = dict(WhisperFeatureExtractor()(clip, sampling_rate=RATE, return_tensors="np"))
    tokenizer = Tokenizer.from_file(file("tokenizer.json"))
    shapes = {name: array.shape for name, array in feeds.items()}
    encoder = graphsink.compile(
        file("onnx/encoder_model.onnx"), input_shape=shapes, threads=threads
    )
    decoder = graphsink.compile(file(DECODER), state="auto", threads=threads)

    start = time.perf_counter()
    hidden = encoder.run(feeds)["last_hidden_state"]
    encoded = time.perf_counter()
    prompt, end = [*map(tokenizer.token_to_id, PROMPT)], tokenizer.token_to_id("<|endoftext|>")
    tokens, state = _decode(decoder, hidden, prompt, end)
    decoded = time.perf_counter()

    heard = tokenizer.decode(tokens).strip()
    print(f"Spoken: {SENTENCE}\nHeard:  {heard}\n")
    print(f"The clip lasts {len(clip) / RATE:.1f} s. The state holds {state.length} positions.")
    print(f"Encoding took {1000 * (encoded - start):.0f} ms,", end=" ")
    print(f"and {len(tokens)} tokens took {1000 * (decoded - encoded):.0f} ms.")
    peer = _without_cache(file(DECODER), hidden, _empty(decoder, ""), [*prompt, *tokens[:-1]])
    agrees = peer[-len(tokens) :] == tokens
    print(f"ONNX Runtime, with no cache, gives {'the same' if agrees else 'other'} tokens.")
    return agrees and re.findall(r"\w+", heard.lower()) == re.findall(r"\w+", SENTENCE.lower())


def _speak(voice: str, config_file: str, threads: int) -> np.ndarray:
    config = json.loads(Path(config_file).read_text())
    symbols = "^_" + "".join(f"{phoneme}_" for phoneme in PHONEMES) + "$"
    ids = np.array([[config["phoneme_id_map"][symbol][0] for symbol in symbols]])
    scales = np.array([0, 1, 0], np.float32)  # no noise
    feeds = {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales}
    shapes = {name: array.shape for name, array in feeds.items()}
    sound = graphsink.compile(voice, input_shape=shapes, threads=threads).run(feeds)["output"]
    count = sound.size * RATE // config["audio"]["sample_rate"]
    return np.fft.irfft(np.fft.rfft(sound.ravel()), count) * count / sound.size


def _decode(decoder: graphsink.Model, hidden: np.ndarray, prompt: list[int], end: int):
    """The first run gives the encoder's keys and values, which all later ones are fed."""
    state, tokens = decoder.new_state(), []
    fixed = _empty(decoder, ".encoder.")
    while tokens[-1:] != [end] and len(tokens) < MOST_TOKENS:
        feeds = {"input_ids": np.array([tokens[-1:] or prompt]), "encoder_hidden_states": hidden}
        feeds["use_cache_branch"] = np.array([bool(tokens)])
        outputs = decoder.run(feeds | fixed, state=state)
        if not tokens:
            fixed = {name: outputs[name.replace("past_key_values", "present")] for name in fixed}
        tokens.append(int(outputs["logits"][0, -1].argmax()))
    return tokens, state


def _empty(decoder: graphsink.Model, kind: str) -> dict[str, np.ndarray]:
    summary = decoder.summary()
    return {
        port["name"]: np.zeros((1, port["shape"][1], 0, port["shape"][3]), np.float32)
        for port in summary["inputs"] + summary["state"]
        if port["name"].startswith("past") and kind in port["name"]
    }


def _without_cache(path: str, hidden: np.ndarray, past: dict, tokens: list[int]) -> list[int]:
    """The likeliest token after each of `tokens`."""
    import onnxruntime

    feeds = {"input_ids": np.array([tokens]), "encoder_hidden_states": hidden}
    feeds["use_cache_branch"] = np.array([False])
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    [logits] = onnxruntime.InferenceSession(path, settings).run(["logits"], feeds | past)
    return logits[0].argmax(-1).tolist()
