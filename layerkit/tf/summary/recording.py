"""`layerkit.summary`'s functions under the current name scope, and sound."""

import functools
import io
import wave
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ShapeError
from layerkit.core.naming import scoped_name
from layerkit.core.tensor import Tensor
from layerkit.core.validation import one_of, whole_number
from layerkit.graph.py_function import py_function
from layerkit.summary import recording, values
from layerkit.summary.writers import defaults


def _scoped(write: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(write)
    def scoped(name: str, *args: Any, **kwargs: Any) -> Tensor:
        return write(scoped_name(name) if isinstance(name, str) else name, *args, **kwargs)

    return scoped


scalar = _scoped(recording.scalar)
histogram = _scoped(recording.histogram)
image = _scoped(recording.image)
text = _scoped(recording.text)


@_scoped
def audio(
    name: str,
    data: Any,
    sample_rate: Any,
    step: Any = None,
    max_outputs: int = 3,
    encoding: str | None = None,
    description: str | None = None,
) -> Tensor:
    """Logs the first `max_outputs` clips of `data` at `step`.

    Args:
        data: Floats from -1 to 1, of shape (clips, frames, channels).
        sample_rate: Frames a second.
        encoding: "wav", which is the default.
    """
    one_of("encoding", encoding, (None, "wav"))
    if (x := as_tensor(data)).ndim != 3:
        raise ShapeError(f"expected (clips, frames, channels), got {x.shape}")
    encode = functools.partial(_audio_value, rate=whole_number("sample_rate", sample_rate))
    shown = x[: whole_number("max_outputs", max_outputs, least=0)]
    return recording._record(name, encode, shown, step, description)


def _audio_value(clips: NDArray[Any], rate: int) -> Any:
    strings = []
    for clip in clips:
        with wave.open(buffer := io.BytesIO(), "wb") as file:
            file.setparams((clip.shape[1], 2, rate, len(clip), "NONE", ""))
            file.writeframes(np.rint(np.nan_to_num(clip).clip(-1, 1) * 32767).astype("h").tobytes())
        strings += [buffer.getvalue(), b""]  # each clip has a label
    return values.strings_value("audio", strings, [len(clips), 2])


def should_record_summaries() -> Tensor:
    """Whether a summary would be written now."""

    def is_on() -> bool:
        condition = defaults.condition.value
        return bool(defaults.writer.value and (condition() if callable(condition) else condition))

    return py_function(is_on)
