"""Fourier transforms against NumPy's, windows and the mel filter bank."""

import numpy as np
import pytest
from support import assert_close, check, model, node, random, run_compiled

from graphsink.errors import ModelError


def parts(z, dtype=np.float32):
    return np.stack([z.real, z.imag], -1).astype(dtype)


@pytest.mark.parametrize(
    ("declared", "lengths"), [(12, [12]), (1200, [1200]), (521, [521]), ("n", [2, 4, 37, 108])]
)
def test_transforms_of_short_long_prime_and_open_lengths(declared, lengths):
    nodes = [
        node("DFT", "z", "forward"),
        node("DFT", "z", "inverse", inverse=1),
        node("DFT", "x", "half", onesided=1),
        node("DFT", "z", "real", inverse=1, onesided=1),
    ]
    shapes = {"x": ["b", declared, 1], "z": ["b", declared, 2]}
    for n in lengths:
        feeds = {"x": random(2, n, 1) / n**0.5, "z": random(2, n, 2) / n**0.5}
        z = feeds["z"].astype(np.float64) @ [1, 1j]
        expected = {
            "forward": parts(np.fft.fft(z)),
            "inverse": parts(np.fft.ifft(z)),
            "half": parts(np.fft.rfft(feeds["x"][..., 0])),
            "real": np.float32(np.fft.irfft(z)[..., None]),
        }
        proto = model(nodes, feeds, None, " ".join(expected), shapes=shapes)
        assert_close(run_compiled(proto, feeds), expected)


def test_length_cuts_or_fills_the_default_axis_of_opset_17():
    feeds = {"x": random(2, 6, 3, 1, dtype=np.float64)}
    nodes = [node("DFT", "x short", "a"), node("DFT", "x long", "b")]
    proto = model(nodes, feeds, {"short": 5, "long": 9}, "a b", opset=17)
    spectra = (parts(np.fft.fft(feeds["x"][..., 0], n, 1), np.float64) for n in (5, 9))
    expected = dict(zip("ab", spectra, strict=True))
    assert_close(run_compiled(proto, feeds), expected, rtol=0, atol=1e-13)


@pytest.mark.parametrize("step_is_fed", [False, True])
def test_short_time_transform_of_an_open_signal(step_is_fed):
    step = {"step": np.array(5)}
    feeds = [{"x": random(2, n, 1)} | (step if step_is_fed else {}) for n in (50, 16)]
    weights = {"size": 16} | ({} if step_is_fed else step)
    nodes = [node("HannWindow", "size", "window"), node("STFT", "x step window size")]
    check(model(nodes, feeds[0], weights, shapes={"x": [2, "n", 1]}), *feeds)


def test_windows_and_mel_bank_of_run_time_sizes():
    weights = {"bands": 20, "rate": 16000, "low": np.float32(20), "high": np.float32(7600)}
    nodes = [
        node("HammingWindow", "n", "hamming", periodic=0),
        node("BlackmanWindow", "n", "blackman"),
        node("MelWeightMatrix", "bands n rate low high", "mel"),
    ]
    feeds = [{"n": np.array(n)} for n in (400, 33)]
    check(model(nodes, feeds[0], weights, "hamming blackman mel"), *feeds)


def test_one_sided_transform_of_a_complex_signal_is_an_error():
    feeds = {"x": random(1, 4, 2)}
    with pytest.raises(ModelError, match="real signal"):
        run_compiled(model([node("DFT", "x", onesided=1)], feeds), feeds)
