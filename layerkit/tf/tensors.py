"""`tf.Tensor`, and the conversion of whatever a function takes or gives."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

from layerkit.core import tensor as core
from layerkit.core.errors import DTypeError
from layerkit.core.functions import rules_for
from layerkit.core.tensor_spec import TensorSpec
from layerkit.core.tree import map_nest
from layerkit.core.variable import Variable
from layerkit.data.signature import DatasetSpec, RaggedTensorSpec, SparseTensorSpec, spec_of
from layerkit.ops.strings.string_tensor import StringTensor
from layerkit.tf.indexed_slices import IndexedSlices
from layerkit.tf_ops.conversion import operand

_DATA = (bool, int, float, str, bytes, np.ndarray, np.generic, core.TensorLike)


class _AnyDenseTensor(type):
    def __instancecheck__(cls, value: object) -> bool:
        is_other = isinstance(value, Variable | IndexedSlices)
        return isinstance(value, core.TensorLike | StringTensor) and not is_other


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


def as_tensor_list(
    tensors: Sequence[Any], control_inputs: Any = None, name: str | None = None
) -> list[Any]:
    """The `tensors`, as a list. `control_inputs` have already run, and `name` is a label."""
    return list(tensors)


class TypeSpec(abc.ABC):  # noqa: B024
    """The type of every spec of a tensor or a dataset, for `isinstance` and for annotations."""


for _kind in (TensorSpec, RaggedTensorSpec, SparseTensorSpec, DatasetSpec):
    TypeSpec.register(_kind)


def type_spec_from_value(value: Any) -> Any:
    """The spec of a dataset, of any kind of tensor, or of a `value` that converts to one."""
    return spec_of(value if hasattr(type(value), "element_spec") else operand(value))
