"""Spectrograms against NumPy's Fourier transform and SciPy's windows."""

import numpy as np
import pytest
from scipy import signal

import layerkit as lk
from layerkit import layers
from tests.layers.cases.audio import spectra
from tests.layers.harness import assert_close

X = np.random.default_rng(0).normal(size=(2, 20, 3)).astype("float32")
MODES = {
    "real": np.real,
    "imag": np.imag,
    "magnitude": np.abs,
    "log": lambda z: np.log(np.abs(z)),
    "psd": lambda z: np.abs(z) ** 2 * [1, 2, 2, 2, 1],
    "stft": lambda z: np.concatenate([z.real, z.imag], -1),
}


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_in_each_layout(mode):
    window = signal.get_window("hann", 6, False)
    wanted = MODES[mode](spectra(X, 6, 3, 8, window / np.linalg.norm(window)))
    flat, first = wanted.reshape(2, 5, -1), {"data_format": "channels_first"}
    assert_close(layers.STFTSpectrogram(mode, 6)(X), flat)
    assert_close(layers.STFTSpectrogram(mode, 6, expand_dims=True)(X), wanted.swapaxes(2, 3))
    assert_close(layers.STFTSpectrogram(mode, 6, **first)(X.swapaxes(1, 2)), flat.swapaxes(1, 2))
    image = layers.STFTSpectrogram(mode, 6, expand_dims=True, **first)(X.swapaxes(1, 2))
    assert_close(image, wanted.swapaxes(1, 2))


def test_angles():
    got = layers.STFTSpectrogram("angle", 8, window=None)(X[..., :1]).numpy()
    wanted = spectra(X[..., :1], 8, 4, 8, 1)[:, :, 0]
    assert_close(np.cos(got - np.angle(wanted)), np.ones(got.shape))


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("name", ["hann", "hamming", "blackman", "bartlett", "boxcar", "triang"])
def test_windows_are_scipys(name, periodic):
    window = signal.get_window(name, 7, periodic)
    kernel = lk.initializers.STFT("real", name, "spectrum", periodic)((7, 1, 5))
    assert_close(kernel[:, 0, 0], window / np.abs(window).sum())


def test_silence_has_a_finite_gradient():
    x = lk.Variable(np.zeros(40, "float32"))
    with lk.GradientTape() as tape:
        y = layers.MelSpectrogram(16, 4, num_mel_bins=3, mag_exp=1)(x)
    assert_close([y, tape.gradient(y, x)], [np.full((3, 11), -100.0), np.zeros(40)])


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: layers.MelSpectrogram(16, sequence_length=32), "fft_length"),
        (lambda: layers.MelSpectrogram(min_freq=9000), "below max_freq 8000"),
        (lambda: layers.STFTSpectrogram(frame_step=300), "more than frame_length"),
        (lambda: layers.STFTSpectrogram(fft_length=257), "even"),
        (lambda: layers.STFTSpectrogram(window="no such"), "the window 'no such'"),
        (lambda: layers.STFTSpectrogram(frame_length=4, window=[1, 2])(X), r"shape \(4,\)"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
