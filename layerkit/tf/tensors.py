"""`tf.Tensor`, and the conversion of whatever a function takes or gives."""

from typing import Any

import numpy as np

from layerkit.core import tensor as core
from layerkit.core.errors import DTypeError
from layerkit.core.functions import rules_for
from layerkit.core.tensor_spec import TensorSpec
from layerkit.core.tree import map_nest
from layerkit.core.variable import Variable
from layerkit.ops.strings.string_tensor import StringTensor
from layerkit.tf_ops.conversion import operand

_DATA = (bool, int, float, str, bytes, np.ndarray, np.generic, core.TensorLike)


class _AnyDenseTensor(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, core.TensorLike | StringTensor) and not isinstance(value, Variable)


class Tensor(core.Tensor, metaclass=_AnyDenseTensor):
    """The type of every dense tensor, of numbers or of text. Make one with `tf.constant`."""

    __slots__ = ()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise DTypeError("make a tensor with tf.constant or tf.convert_to_tensor")


def as_tensors(nest: Any) -> Any:
    """The nest with a tensor for each number, string, array and variable."""
    return map_nest(_as_tensor, nest)


def _as_tensor(leaf: Any) -> Any:
    is_data = type(leaf) is not core.Tensor and isinstance(leaf, _DATA)
    return operand(leaf) if is_data and rules_for(leaf) is None else leaf


def type_spec_from_value(value: Any) -> TensorSpec:
    """The `TensorSpec` of a tensor, or of a `value` that converts to one."""
    return TensorSpec.from_tensor(operand(value))
