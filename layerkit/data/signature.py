"""Specs, which describe tensors and datasets, and what a generator yields."""

from typing import Any

import numpy as np

from layerkit.core.conversion import as_tensor, is_scipy_sparse
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import STRING, floatx, standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, add_context
from layerkit.core.pickling import pickled_as
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.tensor_spec import TensorSpec as TensorSpec
from layerkit.core.text import as_text
from layerkit.core.tree import convert_sequences, flatten, map_nest
from layerkit.ops.sparse.ragged_tensor import RaggedTensor
from layerkit.ops.sparse.sparse_tensor import SparseTensor
from layerkit.ops.strings.string_tensor import StringTensor, is_textual


class _Spec:
    """Two specs are equal if they were made with the same arguments."""

    def _arguments(self) -> dict[str, Any]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._arguments() == self._arguments()

    def __hash__(self) -> int:
        return hash(repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(type(self), *self._arguments().values())

    def __repr__(self) -> str:
        shown = (f"{name}={x!r}" for name, x in self._arguments().items() if x is not None)
        return f"{type(self).__name__}({', '.join(shown)})"


class _ShapedSpec(_Spec):
    def __init__(self, shape: Any = None, dtype: Any = None) -> None:
        self.shape = TensorShape(shape)
        self.dtype = DType(floatx() if dtype is None or dtype is float else dtype)

    def _arguments(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype}

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether a tensor, or some tensor of another spec, fits this one."""
        other = (
            spec_or_value
            if isinstance(spec_or_value, _Spec | TensorSpec)
            else spec_of(spec_or_value)
        )
        if type(other) is not type(self):
            return False
        return other.dtype == self.dtype and self.shape.is_compatible_with(other.shape)

    @classmethod
    def from_value(cls, value: Any) -> Any:
        """The spec of a tensor."""
        if type(spec := spec_of(value)) is not cls:
            raise DTypeError(f"expected what a {cls.__name__} describes, got a value of {spec}")
        return spec


class SparseTensorSpec(_ShapedSpec):
    """A SparseTensor's `shape` and `dtype`, as in TensorSpec."""


class RaggedTensorSpec(_ShapedSpec):
    """A RaggedTensor's `shape` and `dtype`, as in TensorSpec.

    Args:
        ragged_rank: How many axes have row splits; by default, all but the first.
        row_splits_dtype: int32 or int64.
    """

    def __init__(
        self,
        shape: Any = None,
        dtype: Any = None,
        ragged_rank: int | None = None,
        row_splits_dtype: Any = "int64",
    ) -> None:
        super().__init__(shape, dtype)
        if ragged_rank is None and self.shape.rank is None:
            raise ArgumentError("a RaggedTensorSpec needs a shape or a ragged_rank")
        self.ragged_rank = len(self.shape) - 1 if ragged_rank is None else ragged_rank
        self.row_splits_dtype = DType(row_splits_dtype)

    def _arguments(self) -> dict[str, Any]:
        own = {"ragged_rank": self.ragged_rank, "row_splits_dtype": self.row_splits_dtype}
        return super()._arguments() | own


class DatasetSpec(_Spec):
    """A Dataset, by the `element_spec` of its elements. `dataset_shape` must be ()."""

    def __init__(self, element_spec: Any, dataset_shape: Any = ()) -> None:
        if len(dataset_shape):
            raise ShapeError(f"a dataset has no shape, got {dataset_shape}")
        self.element_spec = element_spec

    def _arguments(self) -> dict[str, Any]:
        return {"element_spec": self.element_spec}


def spec_of(value: Any) -> Any:
    """The spec of one leaf."""
    if value is None:
        return None
    if isinstance(value, RaggedTensor):
        return RaggedTensorSpec(value.shape, value.dtype, value.ragged_rank, value.row_splits.dtype)
    if isinstance(value, SparseTensor) or is_scipy_sparse(value):
        return SparseTensorSpec(value.shape, value.dtype)
    if hasattr(type(value), "element_spec"):
        return DatasetSpec(value.element_spec)
    if is_textual(value):
        return TensorSpec(np.shape(value), STRING)
    tensor = as_tensor(value)
    return TensorSpec(tensor.shape, tensor.dtype)


def with_shape(spec: Any, shape: Any) -> Any:
    """A spec like this one but for its shape. A ragged one's first axes come or go."""
    if not isinstance(spec, RaggedTensorSpec):
        return type(spec)(shape, spec.dtype)
    rank = spec.ragged_rank + len(shape) - len(spec.shape)
    if rank < 1:
        return TensorSpec(shape, spec.dtype)
    return RaggedTensorSpec(shape, spec.dtype, rank, spec.row_splits_dtype)


def signature_from(types: Any, shapes: Any) -> Any:
    if shapes is None:
        return map_nest(lambda dtype: TensorSpec(None, dtype), types)
    return map_nest(lambda dtype, shape: TensorSpec(shape, dtype), types, shapes)


def conform(signature: Any, value: Any) -> Any:
    """The value as an element with these dtypes, if it has these shapes."""
    try:
        return map_nest(_conform_leaf, convert_sequences(signature, tuple), value)
    except ArgumentError as error:
        add_context(error, "the generator's element does not fit its signature")
        raise


def _conform_leaf(spec: Any, value: Any) -> Any:
    if isinstance(spec, RaggedTensorSpec | SparseTensorSpec):
        is_row = isinstance(spec, RaggedTensorSpec) and not spec.ragged_rank
        if not is_row:
            if not spec.is_compatible_with(value):
                raise ShapeError(f"expected {spec}, got {spec_of(value)}")
            return value
    if (dtype := standardize_dtype(spec.dtype)) != STRING:
        leaf: Any = as_tensor(value, dtype)
    else:
        has_tensors = StringTensor in map(type, flatten(value))
        leaf = StringTensor(value) if has_tensors else as_text(value)[()]
    if not TensorShape(spec.shape).is_compatible_with(shape := np.shape(leaf)):
        raise ShapeError(f"expected {spec}, got shape {shape}")
    return leaf
