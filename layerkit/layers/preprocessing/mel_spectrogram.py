"""Sound as its power in bands of pitch."""

import math
from typing import Any

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.layers.base.arguments import number_in
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.tf_ops.signal.spectra import mel_weights


class MelSpectrogram(Layer):
    """The power of each frame of a signal, in triangular bands evenly spaced on the mel scale.

    Frame `i` is centred on sample `i * sequence_stride`, and the signal's ends are mirrored.

    Args:
        fft_length: The length of the Fourier transform.
        sequence_stride: The samples from one frame to the next.
        sequence_length: The length of the window. By default `fft_length`.
        window: "hann", "hamming", an array of `sequence_length` weights, or None.
        sampling_rate: The samples in a second.
        num_mel_bins: The number of bands.
        min_freq: Where the lowest band starts, in hertz.
        max_freq: Where the highest band ends. By default half the sampling rate.
        power_to_db: Whether the output is in decibels: 10 log10(power / ref_power).
        top_db: How far a clip's output may lie below its largest value. Keras takes the largest of
            the whole batch, so that there a clip's result depends on the others.
        mag_exp: The exponent of the magnitudes: 2 for power, and 1 for amplitude.
        min_power: The least power that the logarithm is taken of.
        ref_power: The power that is 0 decibels.

    Input shape:
        `(samples,)` or `(batch, samples)`.

    Output shape:
        `(num_mel_bins, frames)` or `(batch, num_mel_bins, frames)`, where `frames` is
        `samples // sequence_stride + 1`.

    Example:
        ```python
        import layerkit as keras

        tone = keras.ops.sin(keras.ops.arange(16000.0) * 0.2)
        assert keras.layers.MelSpectrogram(num_mel_bins=80)(tone[None]).shape == (1, 80, 32)
        ```
    """

    def __init__(
        self,
        fft_length: int = 2048,
        sequence_stride: int = 512,
        sequence_length: int | None = None,
        window: Any = "hann",
        sampling_rate: float = 16000,
        num_mel_bins: int = 128,
        min_freq: float = 20.0,
        max_freq: float | None = None,
        power_to_db: bool = True,
        top_db: float = 80.0,
        mag_exp: float = 2.0,
        min_power: float = 1e-10,
        ref_power: float = 1.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.sequence_length = whole_number("sequence_length", sequence_length or fft_length)
        self.fft_length = whole_number("fft_length", fft_length, least=self.sequence_length)
        self.sequence_stride = whole_number("sequence_stride", sequence_stride)
        self.num_mel_bins = whole_number("num_mel_bins", num_mel_bins)
        number_in(sampling_rate, "sampling_rate", 1)
        self.window, self.sampling_rate = window, sampling_rate
        self.min_freq, self.max_freq = min_freq, max_freq or int(sampling_rate / 2)
        if number_in(min_freq, "min_freq") >= self.max_freq:
            raise ArgumentError(f"min_freq {min_freq} must be below max_freq {self.max_freq}")
        self.power_to_db, self.top_db = power_to_db, number_in(top_db, "top_db")
        self.mag_exp, self.ref_power = number_in(mag_exp, "mag_exp"), ref_power
        self.min_power = number_in(min_power, "min_power")
        self.input_spec = InputSpec(min_ndim=1)

    def linear_to_mel_weight_matrix(
        self,
        num_mel_bins: int = 20,
        num_spectrogram_bins: int = 129,
        sampling_rate: float = 8000,
        lower_edge_hertz: float = 125.0,
        upper_edge_hertz: float = 3800.0,
        dtype: Any = "float32",
    ) -> Tensor:
        """The weight of each frequency in each band, as (num_spectrogram_bins, num_mel_bins).

        Args:
            num_mel_bins: The number of bands.
            num_spectrogram_bins: The number of frequencies, from 0 to half the sampling rate.
            sampling_rate: The samples in a second.
            lower_edge_hertz: Where the lowest band starts.
            upper_edge_hertz: Where the highest band ends.
            dtype: That of the result.
        """
        edges = (lower_edge_hertz, upper_edge_hertz)
        weights = mel_weights(num_mel_bins, num_spectrogram_bins, sampling_rate / 2, *edges)
        return ops.cast(weights, dtype)

    def build(self, input_shape: Any) -> None:
        sizes = (self.num_mel_bins, self.fft_length // 2 + 1)
        hertz = (self.sampling_rate, self.min_freq, self.max_freq)
        self._lk_bands = self.linear_to_mel_weight_matrix(*sizes, *hertz, self.dtype)

    def call(self, inputs: Any) -> Tensor:
        frames = (self.sequence_length, self.sequence_stride, self.fft_length)
        real, imag = ops.stft(as_tensor(inputs, self.dtype), *frames, self.window)
        power = real * real + imag * imag
        if self.mag_exp != 2:  # silence is kept from the root, whose slope there is infinite
            is_silent = power == 0
            power = ops.where(is_silent, 0, ops.where(is_silent, 1, power) ** (self.mag_exp / 2))
        bands = ops.matmul(power, self._lk_bands)
        if self.power_to_db:
            reference = math.log10(max(abs(self.ref_power), self.min_power))
            bands = 10 * (ops.log10(ops.maximum(bands, self.min_power)) - reference)
            bands = ops.maximum(bands, ops.max(bands, (-2, -1), keepdims=True) - self.top_db)
        return ops.swapaxes(bands, -1, -2)
