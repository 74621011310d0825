"""The functions of `tf.autograph`, for code that needs no converting."""

import inspect
import textwrap
from typing import Any

from layerkit.core.validation import refuse


def to_graph(
    entity: Any, recursive: bool = True, experimental_optional_features: Any = None
) -> Any:
    """The function `entity` itself, whatever the options, since it already takes tensors."""
    return entity


def to_code(entity: Any, recursive: bool = True, experimental_optional_features: Any = None) -> str:
    """The source of `to_graph(entity)`, which is the function's own."""
    return textwrap.dedent(inspect.getsource(entity))


def do_not_convert(func: Any = None) -> Any:
    """A decorator that leaves `func` as it is, with or without brackets."""
    return do_not_convert if func is None else func


def set_verbosity(level: int, alsologtostdout: bool = False) -> None:
    """Sets the `level` of a log of conversions, of which there are none."""


def set_loop_options(
    parallel_iterations: Any = None,
    swap_memory: Any = None,
    maximum_iterations: None = None,
    shape_invariants: Any = None,
) -> None:
    """Hints for the enclosing loop, in which any shape may change. `maximum_iterations` raises."""
    refuse("maximum_iterations", maximum_iterations is not None, "count the steps, and `break`")
