"""`tf.TensorArray`."""

from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.dim import Dim
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import ArgumentError, OutOfRangeError, ShapeError
from layerkit.core.symbolic import SymbolicTensor, is_unknown
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.validation import as_count, as_int
from layerkit.tf_ops.conversion import convert_to_tensor


class TensorArray:
    """A list of tensors, for a loop to fill. The methods that write give the array itself.

    Args:
        dtype: The elements' dtype.
        size: How many there are. Those that are never written are zeros.
        dynamic_size: Whether a write past the end makes it longer.
        clear_after_read: A hint about memory. An element can always be read again.
        tensor_array_name, name: Labels.
        handle, flow: Must be None.
        infer_shape: Whether all elements must have the first one's shape.
        element_shape: What is known of the elements' shape.
        colocate_with_first_write_call: A hint about speed, which changes nothing.
    """

    def __init__(
        self,
        dtype: Any,
        size: Any = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: None = None,
        flow: None = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        if size is None or handle is not None or flow is not None:
            raise ArgumentError("a TensorArray needs a size, and takes no handle or flow")
        self.dtype, self.dynamic_size = DType(dtype), bool(dynamic_size)
        self.element_shape, self._infers_shape = TensorShape(element_shape), infer_shape
        # None while the number of elements is unknown. `_last` then stands for each of them.
        self._items: Any = None if is_unknown(size) else [None] * as_count(size, "the size")
        self._last: Any = None

    def size(self, name: str | None = None) -> Any:
        """The number of elements, as an int32 scalar."""
        if self._items is None:
            return SymbolicTensor((), "int32")
        return ops.convert_to_tensor(len(self._items), "int32")

    def write(self, index: Any, value: Any, name: str | None = None) -> "TensorArray":
        """Makes `value` the element at `index`."""
        value = convert_to_tensor(value, self.dtype)
        merged = self.element_shape.merge_with(value.shape)
        self.element_shape = merged if self._infers_shape else self.element_shape
        self._last = value
        if self._items is None or is_unknown(index):
            self._items = None
            return self
        place = as_count(index, "a TensorArray's index")
        if self.dynamic_size:
            self._items += [None] * (place + 1 - len(self._items))
        self._items[self._checked(place)] = value
        return self

    def _checked(self, place: int) -> int:
        if not 0 <= place < len(self._items):
            raise OutOfRangeError(
                f"index {place} is outside a TensorArray of size {len(self._items)}. To let it "
                "grow, pass dynamic_size=True."
            )
        return place

    def read(self, index: Any, name: str | None = None) -> Any:
        """The element at `index`."""
        if self._items is None or is_unknown(index):
            return self._zeros()
        found = self._items[self._checked(as_int(index, "a TensorArray's index"))]
        return self._zeros() if found is None else found

    def _zeros(self) -> Any:
        if self._last is not None:
            return ops.zeros_like(self._last)
        if not self.element_shape.is_fully_defined():
            raise ShapeError("nothing has been written to this TensorArray: give element_shape")
        return ops.zeros(self.element_shape, self.dtype)

    def stack(self, name: str | None = None) -> Any:
        """The elements, along a new first axis."""
        if self._items is None:
            return SymbolicTensor((None, *self._zeros()._spec.shape), self.dtype)
        return self.gather(range(len(self._items)))

    def gather(self, indices: Any, name: str | None = None) -> Any:
        """The elements at a vector of `indices`, along a new first axis."""
        if elements := [self.read(index) for index in np.asarray(indices).tolist()]:
            return ops.stack(elements)
        sizes = self.element_shape if self.element_shape.is_fully_defined() else ()
        return convert_to_tensor(np.zeros((0, *sizes), self.dtype.as_numpy_dtype), self.dtype)

    def concat(self, name: str | None = None) -> Any:
        """The elements, joined along their first axis."""
        if not self._items:
            return ops.reshape(stacked := self.stack(), (-1, *stacked.shape[2:]))
        return ops.concatenate([self.read(index) for index in range(len(self._items))])

    def unstack(self, value: Any, name: str | None = None) -> "TensorArray":
        """Writes the rows of `value`, from index 0."""
        value = convert_to_tensor(value, self.dtype)
        if value.ndim and value.shape[0] is None:
            return self.write(Dim.unknown(), value[0])
        return self.scatter(range(len(value)), value)

    def scatter(self, indices: Any, value: Any, name: str | None = None) -> "TensorArray":
        """Writes each row of `value` at the index that the vector `indices` has for it."""
        places, rows = np.asarray(indices).tolist(), convert_to_tensor(value, self.dtype)
        if len(places) != len(rows):
            raise ShapeError(f"got {len(places)} indices for {len(rows)} rows")
        for place, row in zip(places, ops.unstack(rows) if places else ()):
            self.write(place, row)
        return self

    def split(self, value: Any, lengths: Any, name: str | None = None) -> "TensorArray":
        """Writes runs of the rows of `value`, of these `lengths`, from index 0."""
        value, ends = convert_to_tensor(value, self.dtype), np.cumsum(lengths).tolist()
        if ends[-1:] != [len(value)]:
            raise ShapeError(f"the lengths {lengths} do not add up to the {len(value)} rows")
        self._infers_shape = False
        for place, piece in enumerate(ops.split(value, ends[:-1])):
            self.write(place, piece)
        return self

    def identity(self) -> "TensorArray":
        """The array itself."""
        return self

    def mark_used(self) -> None:
        """For programs that quiet TensorFlow's warning about an unused write. None is given."""

    def close(self, name: str | None = None) -> None:
        """Frees the elements."""
        self._items, self._last = [], None
