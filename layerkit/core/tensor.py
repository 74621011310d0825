"""Tensors: an immutable, contiguous buffer and a spec."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from layerkit.core.context import context
from layerkit.core.dtypes import NUMPY_DTYPES
from layerkit.core.errors import DTypeError, OutOfMemoryError
from layerkit.core.spec import Spec, intern_spec
from layerkit.core.tensor_like import TensorLike
from layerkit.native import ffi, lib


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

    def __dlpack__(self, **options: Any) -> Any:
        # Older consumers cannot be told that the memory is read-only, and NumPy would refuse them.
        view = self._view()
        array = view if options.get("max_version") else array_over(self._data, self._spec)
        return array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # the CPU

    def __reduce__(self) -> tuple[Any, ...]:
        return from_array, (self.numpy(), self.dtype)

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
    if dtype == "bool" and array.dtype.kind == "b":
        array = array.view("uint8")  # Pillow's true is 255, and kernels rely on 1
    tensor = allocate(intern_spec(array.shape, dtype))
    array_over(tensor._data, tensor._spec)[...] = array
    return tensor
