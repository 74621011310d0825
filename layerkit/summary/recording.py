"""Writing summaries to the default writer, eagerly or from inside a graph."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.context import context
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.text import as_text
from layerkit.core.validation import whole_number
from layerkit.graph.py_function import py_function
from layerkit.ops.numpy.shapes import stop_gradient
from layerkit.summary import values
from layerkit.summary.writers import defaults


def scalar(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Logs one number to the default writer.

    Args:
        name: The tag under which TensorBoard shows it.
        data: A number, or a tensor of one value.
        step: Its place on the x axis: an integer or a Variable. By default, the one given to the
            writer's `as_default`.
        description: Markdown that is shown with it.

    Returns:
        Whether it was written, as a scalar tensor.

    Example:
        ```python
        import layerkit as keras

        with keras.summary.create_file_writer("logs").as_default():
            keras.summary.scalar("reward", 0.5, step=1)
        ```
    """
    x = as_tensor(data)
    if x.size != 1:
        raise ShapeError(f"the scalar {name!r} has shape {x.shape}: reduce it, or log a histogram")
    return _record(name, values.scalar_value, x, step, description)


def histogram(
    name: str, data: Any, step: Any = None, buckets: int | None = None, description: Any = None
) -> Tensor:
    """Logs how the finite values of a tensor are spread.

    Args:
        name: The tag under which TensorBoard shows it.
        data: A tensor of any shape.
        step: Its place on the x axis: an integer or a Variable. By default, the one given to the
            writer's `as_default`.
        buckets: The number of equal ranges; by default, 30.
        description: Markdown that is shown with it.

    Returns:
        Whether it was written, as a scalar tensor.
    """
    count = 30 if buckets is None else whole_number("buckets", buckets)
    encode = functools.partial(values.histogram_value, buckets=count)
    return _record(name, encode, as_tensor(data), step, description)


def image(
    name: str, data: Any, step: Any = None, max_outputs: int = 3, description: str | None = None
) -> Tensor:
    """Logs the first images of a batch.

    Args:
        name: The tag under which TensorBoard shows it.
        data: Shape `(images, height, width, channels)`, with 1 to 4 channels: uint8, or floats from
            0 to 1.
        step: Its place on the x axis: an integer or a Variable. By default, the one given to the
            writer's `as_default`.
        max_outputs: How many to log.
        description: Markdown that is shown with it.

    Returns:
        Whether it was written, as a scalar tensor.
    """
    x = as_tensor(data)
    if x.ndim != 4 or x.shape[-1] not in (1, 2, 3, 4) or 0 in x.shape[1:3]:
        raise ShapeError(
            f"expected (images, height, width, channels) with 1 to 4 channels, got {x.shape}"
        )
    if x.dtype in ("int32", "int64"):
        raise DTypeError(f"images must be uint8, or floats from 0 to 1; got {x.dtype}")
    shown = x[: whole_number("max_outputs", max_outputs, least=0)]
    return _record(name, values.image_value, shown, step, description)


def text(name: str, data: Any, step: Any = None, description: str | None = None) -> Tensor:
    """Logs text, which TensorBoard shows as Markdown.

    Args:
        name: The tag under which TensorBoard shows it.
        data: A string, or a list or table of them.
        step: Its place on the x axis: an integer or a Variable. By default, the one given to the
            writer's `as_default`.
        description: Markdown that is shown with it.

    Returns:
        Whether it was written, as a scalar tensor.
    """
    texts = as_text(data)
    return _record(name, lambda _: values.text_value(texts), as_tensor(0), step, description)


def _record(
    name: str, encode: Callable[[Any], Any], x: Tensor, step: Any, description: str | None
) -> Tensor:
    if not isinstance(name, str):
        raise DTypeError(f"a summary's name must be a string, got {name!r:.60}")
    if context.symbolic:
        return as_tensor(False)
    recorder = context.recorder
    settings = defaults.settings()
    own = {
        key: value for key, (value, made_in) in settings.items() if recorder and made_in is recorder
    }
    if step is not None:
        own["step"] = step
    # As inputs, these are read in their turn, and `fit` notices a Python counter among them.
    numbers = {key: as_tensor(own.pop(key)) for key in list(own) if _is_number(own[key])}

    def write(x: Tensor, numbers: dict[str, Tensor]) -> bool:
        now = {key: setting.value for key, setting in defaults.settings().items()}
        writer, step, condition = {**now, **own, **numbers}.values()
        if not (writer and writer._file and (condition() if callable(condition) else condition)):
            return False
        if step is None:
            raise ArgumentError(
                f"the summary {name!r} needs a step: pass one here or to as_default"
            )
        encoded = encode(np.asarray(x))
        for value in encoded if isinstance(encoded, list) else [encoded]:
            value.tag = value.tag or name
            if description:
                value.metadata.summary_description = description
            writer._write(value, whole_number("step", step, least=None))
        return True

    return py_function(write, [stop_gradient(x), numbers])


def _is_number(value: Any) -> bool:
    return isinstance(value, TensorLike | int | np.number | np.bool_)
