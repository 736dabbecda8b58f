"""Models that read or make speech."""

from pathlib import Path

import numpy as np

from benchmarks.models.sources import Feeds, download, export, noise
from benchmarks.models.text import tokens


def _whisper():
    from transformers import WhisperForConditionalGeneration

    return WhisperForConditionalGeneration.from_pretrained("openai/whisper-base")


def whisper_encoder(path: Path) -> Feeds:
    """Thirty seconds of sound, which are 1500 tokens."""
    feeds = {"input_features": noise(1, 80, 3000) / 2}
    return export(_whisper().model.encoder, feeds, ["last_hidden_state"], path, dynamo=True)


def whisper_decoder(path: Path) -> Feeds:
    def decode(model, **tensors):
        hidden = model.model.decoder(**tensors, use_cache=False).last_hidden_state
        return {"logits": model.proj_out(hidden)}

    feeds = tokens(32, "input_ids") | {"encoder_hidden_states": noise(1, 1500, 512)}
    return export(_whisper(), feeds, ["logits"], path, dynamo=True, call=decode)


def piper(path: Path) -> Feeds:
    """Text to speech. The length of its output depends on the data."""
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    download("rhasspy/piper-voices", voice, path)
    phonemes = np.zeros((1, 63), np.int64)  # a pad follows each one
    phonemes[0, ::2] = [1, *np.random.default_rng(0).integers(14, 39, 30), 2]
    return {
        "input": phonemes,
        "input_lengths": np.array([phonemes.size]),
        "scales": np.array([0, 1, 0], np.float32),  # without noise, every engine gives one answer
    }
