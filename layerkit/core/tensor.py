"""Tensors, an immutable and contiguous buffer with a spec, and what variables share with them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import context
from layerkit.core.dtype_objects import DType
from layerkit.core.dtypes import COMPLEX, NUMPY_DTYPES, complex_to_real
from layerkit.core.errors import (
    ArgumentError,
    DTypeError,
    OutOfMemoryError,
    ShapeError,
    SharingError,
)
from layerkit.core.functions import FUNCTIONS
from layerkit.core.operators import Operators, Reduction, op_table
from layerkit.core.pickling import pickled_as
from layerkit.core.spec import Spec, intern_spec
from layerkit.core.tensor_shape import TensorShape
from layerkit.native import ffi, lib


class NotScalarError(ShapeError, TypeError):
    """NumPy raises ValueError for the truth of an array, and TypeError for its number."""


class Reference:
    """A tensor or a variable as a key, where `==` must compare objects and not values."""

    __slots__ = ("_target",)

    def __init__(self, target: Any) -> None:
        self._target = target

    def deref(self) -> Any:
        """The tensor or variable."""
        return self._target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and other._target is self._target

    def __hash__(self) -> int:
        return id(self._target)


class TensorLike(Operators):
    """Something with a spec that ops accept in place of a tensor."""

    __slots__ = ()
    _spec: Spec
    device = "/job:localhost/replica:0/task:0/device:CPU:0"  # as TensorFlow spells it

    def _as_tensor(self) -> "Tensor":
        raise NotImplementedError

    def _view(self) -> NDArray[Any]:
        """The values, read-only and not copied."""
        return self._as_tensor()._view()

    @property
    def shape(self) -> TensorShape:
        """The size of each axis. It compares equal to a tuple."""
        return self._spec.shown_shape

    @property
    def dtype(self) -> DType:
        """The type of the values. It compares equal to its name, such as "float32"."""
        return self._spec.shown_dtype

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Raises unless the shape agrees with another.

        Args:
            shape: The sizes, in which None stands for any.
        """
        self.shape.assert_is_compatible_with(shape)

    def ref(self) -> "Reference":
        """A key for a dict or a set, which compares by identity."""
        return Reference(self)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._spec.ndim

    @property
    def size(self) -> Any:
        """The number of values."""
        return self._spec.size

    @property
    def T(self) -> Any:
        """The tensor with its axes in reverse order."""
        return op_table.transpose(self, None)

    def numpy(self) -> NDArray[Any]:
        """A copy of the values. `np.asarray` gives a read-only view instead."""
        return self._view().copy()

    def item(self) -> Any:
        """The only value, as a Python number."""
        if self._spec.size != 1:
            self._view()  # a symbolic tensor has a better error
            raise NotScalarError(
                f"only a tensor with one value is a number or a truth value, but this one has "
                f"shape {self.shape}. Reduce it first, with ops.any, ops.all or ops.mean."
            )
        return self._view().item()

    def tolist(self) -> Any:
        """The values as nested lists."""
        return self._view().tolist()

    def reshape(self, *shape: Any, order: str = "C") -> Any:
        """The same values in a new shape.

        Args:
            *shape: The sizes, one by one or as a tuple. One may be -1, to be worked out.
            order: "C". With any other of NumPy's orders, the result is a NumPy array.
        """
        shape = shape[0] if len(shape) == 1 else shape
        if order != "C":
            return np.reshape(self._view(), shape, order=order)  # type: ignore[call-overload]
        return op_table.reshape(self, shape)

    def transpose(self, *axes: Any) -> Any:
        """The same as `ops.transpose`. The axes may also be given one by one."""
        return op_table.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def astype(self, dtype: Any) -> Any:
        """The values cast to another dtype, as by `ops.cast`.

        Args:
            dtype: The new dtype.
        """
        return op_table.cast(self, dtype)

    def squeeze(self, axis: Any = None) -> Any:
        """The tensor without axes of size 1.

        Args:
            axis: The axis or axes to drop; by default, all of size 1.
        """
        return op_table.squeeze(self, axis)

    def ravel(self) -> Any:
        """The same as `ops.ravel`."""
        return op_table.ravel(self)

    flatten = ravel

    def all(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.all`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.all, np.all, self, axis, dtype, out, more)

    def any(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.any`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.any, np.any, self, axis, dtype, out, more)

    def argmax(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.argmax`, with NumPy's arguments.

        Args:
            axis: The axis to search along; by default, the flattened tensor.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.argmax, np.argmax, self, axis, dtype, out, more)

    def argmin(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.argmin`, with NumPy's arguments.

        Args:
            axis: The axis to search along; by default, the flattened tensor.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.argmin, np.argmin, self, axis, dtype, out, more)

    def max(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.max`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.max, np.max, self, axis, dtype, out, more)

    def mean(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.mean`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.mean, np.mean, self, axis, dtype, out, more)

    def min(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.min`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.min, np.min, self, axis, dtype, out, more)

    def prod(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.prod`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.prod, np.prod, self, axis, dtype, out, more)

    def sum(self, axis: Any = None, dtype: Any = None, out: Any = None, **more: Any) -> Any:
        """The same as `ops.sum`, with NumPy's arguments.

        Args:
            axis: The axis or axes to reduce; by default, all.
            dtype: What the values are cast to first.
            out: A NumPy array to write the result to.
            **more: `keepdims`, or NumPy's other options, with which the result is NumPy's.
        """
        return _reduce(op_table.sum, np.sum, self, axis, dtype, out, more)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        view = self._view()
        dtype = view.dtype if dtype is None else np.dtype(dtype)
        if copy is False and dtype != view.dtype:
            raise ArgumentError(f"{view.dtype} cannot become {dtype} without a copy")
        return view.astype(dtype, copy=bool(copy))

    def __jax_array__(self) -> NDArray[Any]:
        return self.numpy()  # JAX would otherwise take `dtype` for one of NumPy's

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        # PyTorch writes to what it is given, even if that is marked as read-only.
        if copy is False:
            raise SharingError(
                "a tensor is always copied on its way out through DLPack, so that nothing can "
                "write to it. Leave out copy=False, or use np.asarray for a read-only view."
            )
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # the CPU

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self._spec.has_gradient or self._spec.ndim:
            raise DTypeError(f"only an integer scalar can be used as an index, got {self._spec}")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        if self._spec.ndim and self._spec.size != 1:
            return FUNCTIONS["round"](self, digits or 0)
        return round(self.item(), digits)

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec else str(self)

    def __len__(self) -> int:
        if not self._spec.ndim:
            raise DTypeError("a scalar tensor has no length")
        return int(self._spec.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return bool(op_table.any(self == value))

    def __setitem__(self, key: Any, value: Any) -> None:
        raise DTypeError(
            "tensors cannot be changed in place. Make a new one with ops.where, ops.slice_update "
            "or ops.scatter_update, and give it to `assign` if this is a Variable."
        )


def _reduce(
    ours: Reduction,
    numpys: Reduction,
    x: TensorLike,
    axis: Any,
    dtype: Any,
    out: Any,
    more: dict[str, Any],
) -> Any:
    """np.sum(x) calls x.sum with NumPy's options. Those that ops lack go back to NumPy."""
    x = x if dtype is None else x.astype(dtype)
    if out is not None or more.keys() - {"keepdims"}:
        return numpys(np.asarray(x), axis=axis, out=out, **more)
    return ours(x, axis=axis, **more)


class Tensor(TensorLike):
    """An immutable array that ops compute on. Make one with `layerkit.tensor`."""

    # _notes is None, or holds the tensor's "mask" or the "logits" that it is an activation of.
    # _origin is set only on symbolic tensors and on those made during a recording.
    __slots__ = ("_data", "_spec", "_notes", "_origin")
    _data: Any
    _notes: dict[str, Any] | None
    _origin: Any

    def _as_tensor(self) -> "Tensor":
        return self

    def _view(self) -> NDArray[Any]:
        if context.recorder is not None:
            context.recorder.observe_value_read(self)
        view = array_over(self._data, self._spec)
        view.flags.writeable = False
        return view

    @property
    def _keras_mask(self) -> "Tensor | None":
        return self._notes.get("mask") if self._notes else None

    @_keras_mask.setter
    def _keras_mask(self, mask: "Tensor | None") -> None:
        self._notes = {**(self._notes or {}), "mask": mask}

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled_as(from_array, self.numpy(), self._spec.dtype)

    def __str__(self) -> str:
        return str(self._view())

    def __repr__(self) -> str:
        values = np.array2string(self._view(), separator=", ", prefix="Tensor(")
        return f"Tensor({values}, shape={self.shape}, dtype={self.dtype})"


def wrap(data: Any, spec: Spec) -> Tensor:
    """A tensor over memory that `data` keeps alive, and that nothing will change."""
    tensor = Tensor()
    tensor._data = data
    tensor._spec = spec
    tensor._notes = None
    return tensor


def own(buffer: Any) -> Any:
    """Ties a pool buffer to a Python object. Unlike `__del__`, this cannot swallow a Ctrl-C."""
    return ffi.gc(buffer, lib.lk_buffer_release)


def array_over(data: Any, spec: Spec) -> NDArray[Any]:
    return np.ndarray(spec.shape, NUMPY_DTYPES[spec.dtype], ffi.buffer(data, spec.nbytes))


def allocate(spec: Spec) -> Tensor:
    """A tensor whose values the caller fills in before anything else sees it."""
    buffer = lib.lk_buffer_new(spec.nbytes)
    if not buffer:
        raise OutOfMemoryError(f"could not allocate {spec.nbytes:,} bytes for {spec}")
    return wrap(own(buffer), spec)


def from_array(array: NDArray[Any], dtype: str) -> Tensor:
    """A copy of an array with any layout, byte order and numeric dtype."""
    if dtype not in NUMPY_DTYPES:
        raise DTypeError("a tensor cannot hold text: keep strings in NumPy arrays or lists")
    if array.dtype.kind == "c" and dtype != COMPLEX:
        raise complex_to_real(dtype)
    if dtype == "bool" and array.dtype.kind == "b":
        array = array.view("uint8")  # Pillow's true is 255, and kernels rely on 1
    tensor = allocate(intern_spec(array.shape, dtype))
    array_over(tensor._data, tensor._spec)[...] = array
    return tensor
