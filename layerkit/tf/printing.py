"""`tf.print`, and TensorFlow's logger."""

import logging
import pprint
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.console.output import encodable
from layerkit.core.context import context
from layerkit.core.errors import ArgumentError
from layerkit.core.functions import rules_for
from layerkit.core.tensor import TensorLike
from layerkit.core.tree import flatten, map_nest
from layerkit.ops.strings.string_tensor import StringTensor
from layerkit.tf.host_functions import at_every_call

_FILE = "file://"


def print(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> None:
    """Prints tensors' values and anything else, at every call of a compiled function too.

    Args:
        *inputs: What to print.
        output_stream: `sys.stderr`, which is the default; another stream; a logging function; or
            "file://" and a path to append to.
        summarize: How many values to show at each end of each axis, or -1 for all.
        sep, end: What goes between the inputs, and after them.
        name: A label.
    """
    is_file = isinstance(output_stream, str) and output_stream.startswith(_FILE)
    if not (is_file or output_stream is None or callable(getattr(output_stream, "write", 0))):
        if not callable(output_stream):
            raise ArgumentError(f"expected a stream or 'file://PATH', got {output_stream!r:.60}")
    if context.recorder is not None and not all(map(_is_fixed, flatten(inputs))):
        context.recorder.refuse("it prints an object, whose text may change")
    tensors = [x for x in flatten(inputs) if isinstance(x, TensorLike | StringTensor)]
    form = map_nest(lambda x: _Shown() if isinstance(x, TensorLike | StringTensor) else x, inputs)
    is_alone = len(inputs) == 1 and type(form[0]) is _Shown

    def write(*arrays: NDArray[Any]) -> None:
        texts = (_Shown(_text_of(array, summarize, is_alone)) for array in arrays)
        shown = map_nest(lambda x: next(texts) if type(x) is _Shown else x, form)
        line = sep.join(x if isinstance(x, str) else pprint.pformat(x) for x in shown)
        _write(output_stream or sys.stderr, line, end)

    at_every_call(write, tensors)


def _text_of(array: NDArray[Any], summarize: int, is_alone: bool) -> str:
    """A single string has quotes round it, unless it is all that is printed."""
    return formatted(array, summarize) if array.ndim else _scalar_text(array[()], not is_alone)


def _is_fixed(leaf: Any) -> bool:
    return rules_for(leaf) is None and isinstance(
        leaf, TensorLike | str | bytes | int | float | None
    )


class _Shown(str):
    """A tensor's text, which has no quotes round it inside a list."""

    __repr__ = str.__str__


def _write(stream: Any, line: str, end: str) -> None:
    if isinstance(stream, str):
        with open(stream.removeprefix(_FILE), "a", encoding="utf-8") as file:
            file.write(line + end)
    elif callable(stream):
        stream(line)
    else:
        stream.write(encodable(line + end) if stream is sys.stdout else line + end)
        stream.flush()


def formatted(array: NDArray[Any], summarize: int, depth: int = 0) -> str:
    """The values as TensorFlow prints them."""
    if not array.ndim:
        return _scalar_text(array[()], quoted=depth > 0)
    is_cut = 0 <= 2 * summarize < len(array)
    rows = [*range(summarize), None, *range(len(array) - summarize, len(array))] if is_cut else None
    parts = [
        "..." if row is None else formatted(array[row, ...], summarize, depth + 1)
        for row in rows or range(len(array))
    ]
    gap = "\n" * (array.ndim - 1) + " " * (depth + 1 if array.ndim > 1 else 1)
    return f"[{gap.join(parts)}]"


def _scalar_text(value: Any, quoted: bool) -> str:
    if isinstance(value, bytes):
        text = value.decode(errors="backslashreplace")
        return f'"{text}"' if quoted else text
    if not isinstance(value, np.floating):
        return str(int(value) if isinstance(value, np.bool_) else value)
    few, all_digits = (6, 9) if value.itemsize == 4 else (15, 17)
    short = f"{value:.{few}g}"
    return short if type(value)(short) == value else f"{float(value):.{all_digits}g}"


def get_logger() -> logging.Logger:
    """The logger called "tensorflow", whose level programs set. layerkit writes nothing to it."""
    return logging.getLogger("tensorflow")
