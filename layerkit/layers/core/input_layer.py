"""Where a model's data comes in."""

import numbers
from collections.abc import Sequence
from typing import Any

from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, ShapeError
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.validation import as_int
from layerkit.layers.base.layer import Layer


class InputLayer(Layer):
    """The layer behind an `Input`. Its `output` is the symbolic tensor.

    Args:
        shape: The sizes of one example, with None for any that varies.
        batch_size: The number of examples, if it is fixed.
        dtype: What the data is cast to; floatx by default. "string" is for text.
        sparse: Whether the data may come as a SparseTensor.
        ragged: Whether it may come as a RaggedTensor, whose ragged axes are None in `shape`.
        batch_shape: The whole shape, in place of `shape` and `batch_size`.
        input_tensor: A symbolic tensor whose shape and dtype to take.
        optional: Whether the model may be given None here.
        name: Its key, when the data comes as a dict.
        **kwargs: Keras 2's `input_shape` and `batch_input_shape`, for `shape` and `batch_shape`.
    """

    def __init__(
        self,
        shape: Sequence[int | None] | None = None,
        batch_size: int | None = None,
        dtype: Any = None,
        sparse: bool | None = None,
        ragged: bool | None = None,
        batch_shape: Sequence[int | None] | None = None,
        input_tensor: Any = None,
        optional: bool = False,
        name: str | None = None,
        **kwargs: Any,
    ) -> None:
        shape = kwargs.pop("input_shape", shape)
        batch_shape = kwargs.pop("batch_input_shape", batch_shape)
        if input_tensor is not None:
            if not isinstance(input_tensor, SymbolicTensor):
                raise ArgumentError(f"expected a symbolic `tensor`, got {input_tensor!r:.80}")
            _check_agrees(input_tensor, shape, batch_size, batch_shape, dtype)
            shape, batch_size = None, None
            batch_shape, dtype = input_tensor.shape, input_tensor.dtype
            if sparse not in (None, input_tensor.sparse) or ragged not in (
                None,
                input_tensor.ragged,
            ):
                raise ArgumentError(f"`sparse` and `ragged` must be as in {input_tensor!r}")
            sparse, ragged = input_tensor.sparse, input_tensor.ragged
        super().__init__(dtype=dtype, name=name, **kwargs)
        self.batch_shape = _batch_shape(shape, batch_size, batch_shape)
        self.sparse, self.ragged, self.optional = bool(sparse), bool(ragged), bool(optional)
        self.built = True
        sizes = self.batch_shape if input_tensor is None else input_tensor._spec.shape
        self._lk_layer.input_tensor = SymbolicTensor(
            sizes, self.dtype, self.name, sparse=self.sparse, ragged=self.ragged
        )

    @property
    def input(self) -> Any:
        """The same as `output`."""
        return self.output

    def call(self, inputs: Any) -> Any:
        return inputs

    def get_config(self) -> dict[str, Any]:
        names = ["batch_shape", "dtype", "sparse", "ragged", "name", "optional"]
        return {name: getattr(self, name) for name in names}


def _check_agrees(
    tensor: SymbolicTensor, shape: Any, batch_size: Any, batch_shape: Any, dtype: Any
) -> None:
    if shape is not None or batch_shape is not None:
        wanted = _batch_shape(shape, batch_size, batch_shape)
    else:
        wanted = (batch_size, *tensor.shape[1:])[: tensor.ndim]
    if not tensor.shape.is_compatible_with(wanted):
        raise ShapeError(f"an Input of shape {wanted} cannot stand for {tensor!r}")
    if dtype is not None and standardize_dtype(dtype) != tensor.dtype:
        raise ArgumentError(f"an Input of dtype {dtype} cannot stand for {tensor!r}")


def _batch_shape(shape: Any, batch_size: Any, batch_shape: Any) -> tuple[int | None, ...]:
    if (shape is None) == (batch_shape is None) or None not in (batch_size, batch_shape):
        raise ArgumentError("an Input takes `shape` (and perhaps `batch_size`) or `batch_shape`")
    given = batch_shape if shape is None else shape
    if isinstance(shape, numbers.Integral):  # Keras 2 took `(3)` for `(3,)`
        given = (shape,)
    if isinstance(given, str) or not hasattr(given, "__iter__"):
        raise ShapeError(f"an Input's shape is a tuple such as ({given},), got {given!r}")
    sizes = given if shape is None else (batch_size, *given)
    sizes = tuple(None if size is None else as_int(size, "an Input's size") for size in sizes)
    if any(size is not None and size < 0 for size in sizes):
        raise ShapeError(f"an Input's sizes cannot be negative, got {sizes}; None means any size")
    return sizes


@with_short_traceback
def Input(
    shape: Sequence[int | None] | None = None,
    batch_size: int | None = None,
    dtype: Any = None,
    sparse: bool | None = None,
    ragged: bool | None = None,
    batch_shape: Sequence[int | None] | None = None,
    name: str | None = None,
    tensor: Any = None,
    optional: bool = False,
) -> Any:
    """A symbolic tensor from which to build a model.

    Args:
        shape: The sizes of one example, with None for any that varies.
        batch_size: The number of examples, if it is fixed.
        dtype: What the data is cast to; floatx by default. "string" is for text.
        sparse: Whether the data may come as a SparseTensor.
        ragged: Whether it may come as a RaggedTensor, whose ragged axes are None in `shape`.
        batch_shape: The whole shape, in place of `shape` and `batch_size`.
        name: Its key, when the data comes as a dict.
        tensor: A symbolic tensor whose shape and dtype to take.
        optional: Whether the model may be given None here.

    Returns:
        A KerasTensor of shape `(batch_size, *shape)`, which has no values.

    Example:
        ```python
        import layerkit as keras

        inputs = keras.Input((28, 28, 1))
        model = keras.Model(inputs, keras.layers.Flatten()(inputs))
        ```
    """
    layer = InputLayer(
        shape, batch_size, dtype, sparse, ragged, batch_shape, tensor, optional, name
    )
    return layer.output
