import numpy as np
from scipy import signal

from layerkit import layers
from tests.layers.table import case, floats


def spectra(x, length, step, padded, window):
    """(batch, frames, channels, bins) of (batch, samples, channels)."""
    frames = np.lib.stride_tricks.sliding_window_view(x, length, 1)[:, ::step]
    return np.fft.rfft(frames * window, padded)


def mel_decibels(x):
    frames = np.pad(x, [(0, 0), (8, 8)], "reflect")[..., None]
    power = abs(spectra(frames, 16, 4, 16, signal.get_window("hann", 16))[:, :, 0]) ** 2
    mels = np.log1p(np.r_[20, 600, np.linspace(0, 500, 9)] / 700)
    edges = np.linspace(*mels[:2], 5)
    bands = [np.interp(mels[2:], edges[band : band + 3], [0, 1, 0]) for band in range(3)]
    decibels = 10 * np.log10(np.einsum("btf,mf->bmt", power, bands) / 2)
    return np.maximum(decibels, decibels.max((1, 2), keepdims=True) - 9)


MEL = {"fft_length": 16, "sequence_stride": 4, "sampling_rate": 1000, "num_mel_bins": 3}
case(
    "MelSpectrogram",
    lambda: layers.MelSpectrogram(**MEL, max_freq=600, top_db=9, ref_power=2),
    floats(22),
    reference=mel_decibels,
    gradients=False,  # at the floor
    keras=False,  # which has one floor for the whole batch
)
case(
    "MelSpectrogram amplitudes",
    lambda: layers.MelSpectrogram(
        **MEL, sequence_length=12, window="hamming", power_to_db=False, mag_exp=1
    ),
    floats(22),
)
for mode, options in {
    "log": {},
    "magnitude": {"padding": "same", "expand_dims": True},
    "psd": {"fft_length": 16, "scaling": "spectrum", "window": "blackman", "periodic": True},
    "real": {"window": None, "frame_step": 2},
    "imag": {"window": "triang", "scaling": None},
    "stft": {"window": [1.0, 2.0, 3.0, 3.0, 2.0, 1.0]},
}.items():
    case(
        f"STFTSpectrogram {mode}",
        lambda mode=mode, options=options: layers.STFTSpectrogram(mode, 6, **options),
        floats(13, 2),
    )
