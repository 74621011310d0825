"""A short-time Fourier transform with kernels that can be trained."""

from typing import Any

from layerkit import ops
from layerkit.core.errors import ArgumentError
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.validation import data_format_of, one_of, whole_number
from layerkit.initializers.stft_initializer import STFT
from layerkit.layers.base.input_spec import InputSpec
from layerkit.layers.base.layer import Layer
from layerkit.ops.nn.convolution import convolve
from layerkit.ops.nn.windows import Window

_MODES = ("log", "magnitude", "psd", "real", "imag", "angle", "stft")


class STFTSpectrogram(Layer):
    """The spectrum of each frame of each channel, by convolution with windowed waves.

    The waves are the weights `real_kernel` and `imag_kernel`. They are trained with the model,
    unless the layer is made with `trainable=False`.

    Args:
        mode: "magnitude", its "log", the one-sided power "psd", the "angle", the "real" or the
            "imag" part, or "stft" for both parts, one after the other.
        frame_length: The samples in a frame.
        frame_step: The samples from one frame to the next. By default half a frame.
        fft_length: The even length that frames are padded to. By default the next power of two.
        window: A window's name or its weights, as in `initializers.STFT`.
        periodic: Whether a named window is periodic, and not symmetric.
        scaling: "density", "spectrum" or None, as in `initializers.STFT`.
        padding: "valid" for whole frames only, or "same" for zeros at both ends.
        expand_dims: Whether the output is an image, with the channels on an axis of their own.
        data_format: "channels_last" or "channels_first".

    Input shape:
        `(batch, samples, channels)`, or `(batch, channels, samples)`.

    Output shape:
        `(batch, frames, channels * bins)` or `(batch, channels * bins, frames)`, where `bins` is
        `fft_length // 2 + 1`, and twice that for "stft". With `expand_dims`, it is
        `(batch, frames, bins, channels)` or `(batch, channels, frames, bins)`.
    """

    def __init__(
        self,
        mode: str = "log",
        frame_length: int = 256,
        frame_step: int | None = None,
        fft_length: int | None = None,
        window: Any = "hann",
        periodic: bool = False,
        scaling: str | None = "density",
        padding: str = "valid",
        expand_dims: bool = False,
        data_format: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.mode = one_of("mode", mode, _MODES)
        self.frame_length = whole_number("frame_length", frame_length)
        if frame_step is not None and whole_number("frame_step", frame_step) > frame_length:
            raise ArgumentError(f"frame_step {frame_step} is more than frame_length {frame_length}")
        if fft_length is not None and whole_number("fft_length", fft_length, frame_length) % 2:
            raise ArgumentError(f"fft_length must be even, got {fft_length}")
        self.frame_step, self.fft_length = frame_step, fft_length
        STFT("real", window, scaling, periodic)  # which checks them
        self.window, self.periodic, self.scaling = window, periodic, scaling
        self.padding = one_of("padding", padding, ("valid", "same"))
        self.expand_dims, self.data_format = expand_dims, data_format_of(data_format)
        self.input_spec = InputSpec(ndim=3)

    def build(self, input_shape: Any) -> None:
        length = self.fft_length or 1 << (self.frame_length - 1).bit_length()
        shape, options = (self.frame_length, 1, length // 2 + 1), (self.window, self.scaling)
        if self.mode != "imag":
            waves = STFT("real", *options, self.periodic)
            self.real_kernel = self.add_weight(shape, waves, name="real_kernel")
        if self.mode != "real":
            waves = STFT("imag", *options, self.periodic)
            self.imag_kernel = self.add_weight(shape, waves, name="imag_kernel")

    def call(self, inputs: Any) -> Tensor:
        x, channels_last = ops.cast(inputs, self.dtype), self.data_format == "channels_last"
        x = ops.swapaxes(x, 1, 2) if channels_last else x
        batch, channels, samples = ops.shape(x)
        spectra = _spectra(self, ops.reshape(x, (batch * channels, samples, 1)))
        _, frames, bins = ops.shape(spectra)
        spectra = ops.reshape(spectra, (batch, channels, frames, bins))
        if self.expand_dims:
            return ops.moveaxis(spectra, 1, -1) if channels_last else spectra
        if channels_last:
            return ops.reshape(ops.swapaxes(spectra, 1, 2), (batch, frames, channels * bins))
        return ops.reshape(ops.swapaxes(spectra, 2, 3), (batch, channels * bins, frames))


def _spectra(layer: STFTSpectrogram, signals: Tensor) -> Tensor:
    """From (signals, samples, 1) to (signals, frames, bins)."""
    step, mode = layer.frame_step or max(layer.frame_length // 2, 1), layer.mode
    window = Window((layer.frame_length,), (step,), layer.padding, (1,))
    if mode in ("real", "imag"):
        return convolve(signals, layer.real_kernel if mode == "real" else layer.imag_kernel, window)
    real, imag = (convolve(signals, x, window) for x in (layer.real_kernel, layer.imag_kernel))
    if mode == "stft":
        return ops.concatenate([real, imag], -1)
    if mode == "angle":
        return ops.arctan2(imag, real)
    power = real * real + imag * imag
    if mode == "psd":  # each bin but the two at the ends also stands for its negative frequency
        bins = ops.arange(power.shape[-1])
        return ops.where((bins > 0) & (bins < bins.size - 1), 2 * power, power)
    magnitude = ops.sqrt(ops.maximum(power, epsilon()))
    return magnitude if mode == "magnitude" else ops.log(magnitude)
