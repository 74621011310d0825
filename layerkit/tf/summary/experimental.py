"""The step of summaries that give none, and what TensorBoard's plugins write with."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor
from layerkit.core.exports import export as _export
from layerkit.core.tensor import Tensor
from layerkit.summary import recording
from layerkit.summary.writers import Setting, defaults, tensorboardx
from layerkit.tf.scopes import name_scope
from layerkit.tf_ops.conversion import convert_to_tensor

__all__ = ["get_step", "set_step", "summary_scope", "write_raw_pb"]


def set_step(step: Any) -> None:
    """Makes `step`, a whole number or a variable, this thread's default."""
    defaults.step = Setting(step)


def get_step() -> Any:
    """This thread's default step, or None."""
    return defaults.step.value


@contextlib.contextmanager
def summary_scope(
    name: str | None, default_name: str = "summary", values: Any = None
) -> Iterator[tuple[str, str]]:
    """A name scope of `name`, or else `default_name`, which gives a summary's tag and the scope.

    `values` choose among TensorFlow's graphs, and there is none to choose.
    """
    with name_scope(name or default_name) as scope:
        yield scope.rstrip("/"), scope


def write_raw_pb(tensor: Any, step: Any = None, name: str | None = None) -> Tensor:
    """Logs the serialized `Summary` messages in a string `tensor` at `step`. `name` is a label."""
    messages = np.asarray(convert_to_tensor(tensor, "string")).ravel().tolist()

    def decode(_: Any) -> list[Any]:
        parse = tensorboardx("proto.summary_pb2").Summary.FromString
        return [value for message in messages for value in parse(message).value]

    return recording._record(name or "summary", decode, as_tensor(0), step, None)


_export(__name__)
