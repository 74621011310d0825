"""Blocks that matter to TensorFlow's graphs. Here each op runs at once, in the order written."""

import contextlib
from collections.abc import Iterator
from typing import Any

from layerkit.core.context import context, isolated
from layerkit.core.errors import DTypeError
from layerkit.core.naming import name_scopes


class name_scope:
    """In its `with` block, the names of new variables and of summaries start with `name/`.

    Args:
        name: Goes after those of the enclosing scopes, unless it ends in "/".
    """

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise DTypeError(f"a name scope needs a string, got {name!r:.60}")
        self.name, self._outer = name, list[str]()

    def __enter__(self) -> str:
        self._outer.append(name_scopes.prefix)
        is_whole = not self.name or self.name.endswith("/")
        name_scopes.prefix = self.name if is_whole else f"{name_scopes.prefix}{self.name}/"
        return name_scopes.prefix

    def __exit__(self, *error: object) -> None:
        name_scopes.prefix = self._outer.pop()


def get_current_name_scope() -> str:
    """The enclosing name scopes, as in "outer/inner"."""
    return name_scopes.prefix.rstrip("/")


@contextlib.contextmanager
def init_scope() -> Iterator[None]:
    """Hides its block from tapes. A function that enters it is not compiled."""
    if context.recorder is not None:
        context.recorder.refuse("it uses tf.init_scope")
    with isolated():
        yield


def control_dependencies(control_inputs: Any) -> contextlib.AbstractContextManager[None]:
    """A block that runs after `control_inputs`, as every block does."""
    return contextlib.nullcontext()


def group(*inputs: Any, name: str | None = None) -> None:
    """Waits for the `inputs`, which have been computed by the time that they are passed."""


def no_op(name: str | None = None) -> None:
    """Does nothing."""


def executing_eagerly() -> bool:
    """Whether tensors have values: always, except while a model's shapes are worked out."""
    return not context.symbolic


def inside_function() -> bool:
    """The opposite of `executing_eagerly`. Tensors have values inside a `tf.function` too."""
    return context.symbolic
