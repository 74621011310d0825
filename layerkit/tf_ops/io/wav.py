"""WAV files of whole-numbered samples."""

import io
import struct
import wave
from typing import Any, NamedTuple

import numpy as np

from layerkit import ops
from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tensor import Tensor
from layerkit.core.validation import whole_number
from layerkit.ops.strings.string_tensor import wrap_bytes
from layerkit.tf_ops.publishing import published
from layerkit.tf_ops.strings.mapping import is_symbolic_text, one_string

# What programs that write to a pipe put in the header, since they cannot know the length.
_UNKNOWN_LENGTH = 2**31 - 2**16


class DecodeWav(NamedTuple):
    audio: Tensor
    sample_rate: Tensor


def read_wav(data: bytes) -> tuple[Tensor, int]:
    try:
        with wave.open(io.BytesIO(data)) as file:
            channels, width, rate, frames, *_ = file.getparams()
            samples = file.readframes(frames)
    except (wave.Error, EOFError, struct.error, RuntimeError) as error:
        raise ArgumentError(
            f"expected the bytes of a PCM WAV file, got {len(data):,} that begin {data[:12]!r}: "
            f"{str(error) or 'they end too soon'}"
        ) from None
    found = len(samples) // (channels * width)
    if width > 4 or (found < frames and frames * channels * width < _UNKNOWN_LENGTH):
        raise ArgumentError(
            f"the WAV file is damaged: it has {found:,} of its {frames:,} samples of {width} bytes"
        )
    words = np.zeros((found * channels, 4), "uint8")
    words[:, 4 - width :] = np.frombuffer(samples, "uint8", words.size // 4 * width).reshape(
        -1, width
    )
    if width == 1:  # the only width without a sign
        words[:, 3] ^= 0x80
    return as_tensor(words.view("<i4").reshape(found, channels), "float32") / 2.0**31, rate


@published("audio.decode_wav")
def decode_wav(
    contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> DecodeWav:
    """A WAV file's bytes as float32 (samples, channels) from -1 to 1, and the sample rate.

    Args:
        desired_channels: How many to keep. The last is repeated if there are too few.
        desired_samples: How many to keep. Silence is added if there are too few.
    """
    channels = whole_number("desired_channels", desired_channels, -1)
    samples = whole_number("desired_samples", desired_samples, -1)
    if is_symbolic_text(contents):
        shape = tuple(None if size < 0 else size for size in (samples, channels))
        return DecodeWav(SymbolicTensor(shape, "float32"), SymbolicTensor((), "int32"))
    audio, rate = read_wav(one_string(contents, "contents"))
    if channels >= 0:
        audio = ops.take(audio, ops.minimum(ops.arange(channels), audio.shape[1] - 1), 1)
    if samples >= 0:
        audio = ops.pad(audio[:samples], [(0, max(samples - len(audio), 0)), (0, 0)])
    return DecodeWav(audio, as_tensor(rate, "int32"))


@published("audio.encode_wav")
def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Any:
    """The bytes of a 16-bit WAV file, for (samples, channels) from -1 to 1."""
    x = as_tensor(audio, "float32")
    if x.ndim != 2 or not 0 < (x.shape[1] or x.shape[1] is None) < 2**15:
        raise ShapeError(f"expected audio of shape (samples, channels), got {x.shape}")
    if type(x) is SymbolicTensor:
        return SymbolicTensor((), STRING)
    levels = ops.clip(ops.trunc(x * 2.0**15 + 0.5 * ops.sign(x)), -(2**15), 2**15 - 1)
    rate = whole_number("sample_rate", sample_rate)
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((x.shape[1], 2, rate, len(x), "NONE", ""))
        file.writeframes(np.asarray(as_tensor(levels, "int32")).astype("int16").tobytes())
    return wrap_bytes(buffer.getvalue())
