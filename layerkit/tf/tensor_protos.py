"""Tensors as protocol buffers, for TensorBoard's plugins. They need the package tensorboard."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.optional import require
from layerkit.tf_ops.conversion import constant


def _conversions() -> Any:
    return require("tensorboard.util.tensor_util", "a tensor as a protocol buffer")


class SummaryMessage:
    """One of TensorBoard's classes of message, which is imported when it is first used."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def _found(self) -> Any:
        module = require("tensorboard.compat.proto.summary_pb2", f"tf.compat.v1.{self.__name__}")
        return getattr(module, self.__name__)

    def __call__(self, **fields: Any) -> Any:
        return self._found()(**fields)

    def __getattr__(self, name: str) -> Any:
        if not name[0].isupper():
            raise AttributeError(name)
        return getattr(self._found(), name)


def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    """TensorBoard's `TensorProto` of `tf.constant(values, dtype, shape)`.

    With `verify_shape`, the values must have that shape already. One value always fills it,
    whatever `allow_broadcast` is.
    """
    if verify_shape:
        constant(values, dtype).shape.assert_is_compatible_with(shape)
    return _conversions().make_tensor_proto(np.asarray(constant(values, dtype, shape)))


def make_ndarray(tensor: Any) -> NDArray[Any]:
    """The values in `tensor`, which is a `TensorProto`."""
    return np.asarray(_conversions().make_ndarray(tensor))
