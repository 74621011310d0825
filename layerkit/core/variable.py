"""Variables: tensors that change."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from layerkit.core.context import context, isolated, layer_path
from layerkit.core.conversion import as_tensor, promote
from layerkit.core.dim import shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import NUMPY_DTYPES, standardize_dtype
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.functions import FUNCTIONS
from layerkit.core.naming import scoped_name, unique_name
from layerkit.core.plan import fault_error
from layerkit.core.registry import Kernel, Op
from layerkit.core.serialization import find_object
from layerkit.core.spec import Spec, intern_spec
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.trackable import Edges, Trackable
from layerkit.native import ffi, lib

_gc, _read, _release = ffi.gc, lib.lk_cell_read, lib.lk_buffer_release
_LARGE_BYTES = 8 * 2**20


class _Allowance(threading.local):
    bytes_left: int | None = None
    skips_initializers = False


_allowance = _Allowance()


@contextlib.contextmanager
def variable_allowance(most_bytes: int) -> Iterator[None]:
    """Bounds the block's variables, and each of its tensors. A config can ask for any size."""
    outer, _allowance.bytes_left = _allowance.bytes_left, most_bytes
    outer_most, context.most_bytes = context.most_bytes, most_bytes
    try:
        yield
    finally:
        _allowance.bytes_left, context.most_bytes = outer, outer_most


@contextlib.contextmanager
def initializers_skipped() -> Iterator[None]:
    """The block's variables start as zeros, for a loader that is about to fill every one."""
    outer, _allowance.skips_initializers = _allowance.skips_initializers, True
    try:
        yield
    finally:
        _allowance.skips_initializers = outer


def _spend(spec: Spec) -> None:
    if _allowance.bytes_left is not None:
        _allowance.bytes_left -= spec.nbytes
        if _allowance.bytes_left < 0:
            raise ShapeError(f"a variable of shape {spec.shape} is past the limit for this file")


def _assign_rule(variable: Spec, value: Spec) -> tuple[()]:
    if not shapes_agree(variable.shape, value.shape) or variable.dtype != value.dtype:
        raise ShapeError(f"expected {variable}, got {value}")
    return ()


ASSIGN = Op(
    "assign",
    rule=_assign_rule,
    kernel=lambda _, variable, value: Kernel("copy", "any", **{"from": 1}, bytes=value.nbytes),
    writes=True,
)


class DeviceCopy(Protocol):
    """A variable's value on a device, which may be newer than the one in its cell."""

    def fetch(self) -> None:
        """Brings the cell up to date."""

    def release(self) -> None:
        """Brings the cell up to date, and frees the device's memory."""


class Variable(TensorLike, Trackable):
    """A tensor that can be assigned to. Values already read from it never change.

    Args:
        initializer: The first value; or an initializer, or its name, to be called with `shape`.
        shape: Needed only with an initializer.
        dtype: By default that of the value, or floatx with an initializer.
        trainable: Whether tapes watch it and `fit` trains it.
        autocast: Accepted for Keras scripts. It concerns mixed precision.
        aggregation: Accepted for Keras scripts. It concerns TensorFlow's replicas.
        synchronization: The same.
        name: A name for display. Checkpoints do not use it.
        initial_value: TensorFlow's name for `initializer`.
        constraint: A function that an optimizer applies to the value after each step.

    Example:
        ```python
        import layerkit as keras

        total = keras.Variable([1.0, 2.0])
        total.assign_add([1.0, 1.0])
        assert total.numpy().tolist() == [2.0, 3.0]
        ```
    """

    _lk_untracked = frozenset({"_cell", "_spec", "_device_copy"})
    _device_copy: DeviceCopy | None = None
    overwrite_with_gradient = False  # whether an optimizer assigns it its gradient
    regularizer: Callable[[Any], Any] | None = None
    constraint: Callable[[Any], Any] | None = None

    def __init__(
        self,
        initializer: Any = None,
        shape: Iterable[int] | None = None,
        dtype: Any = None,
        trainable: bool = True,
        autocast: bool = True,
        aggregation: str = "none",
        synchronization: str = "auto",
        name: str | None = None,
        *,
        initial_value: Any = None,
        constraint: Callable[[Any], Any] | None = None,
    ) -> None:
        if initial_value is not None:
            if initializer is not None:
                raise ArgumentError("a variable takes an initializer or an initial_value, not both")
            initializer = initial_value() if callable(initial_value) else initial_value
        if constraint is not None:
            if not callable(constraint):
                raise ArgumentError(f"a constraint must be a function, got {constraint!r:.60}")
            self.constraint = constraint
        if not isinstance(name, str | None):
            raise ArgumentError(f"a variable's name must be a string, got {name!r:.60}")
        self.name = name or unique_name("variable")
        owner = layer_path(context.frame)
        self.path = f"{owner}/{self.name}" if owner else scoped_name(self.name)
        self.aggregation, self.synchronization = aggregation, synchronization
        self.trainable = self._made_trainable = bool(trainable)
        if _allowance.skips_initializers and callable(initializer) and shape is not None:
            self._spec = intern_spec(tuple(shape), standardize_dtype(dtype))
            _spend(self._spec)
            self._cell = _new_cell(ffi.NULL, self._spec)
            return
        with isolated():
            value = _first_value(initializer, shape, dtype)
            contents = ffi.from_buffer(value._view())
        self._spec = value._spec
        self._cell = _new_cell(contents, self._spec)
        if self._spec.nbytes >= _LARGE_BYTES:  # nothing may want its first value's buffers again
            del value, contents
            lib.lk_pool_trim()

    @property
    def _data(self) -> Any:
        """The cell, for the C core to write. A copy on a device would then be out of date."""
        if self._device_copy is not None:
            self._device_copy.release()
        return self._cell

    def _as_tensor(self) -> Tensor:
        if self._device_copy is not None:
            self._device_copy.fetch()
        value = Tensor()
        value._data = _gc(_read(self._cell), _release)
        value._spec = self._spec
        value._notes = None
        for observer in context.observers:
            if (stand_in := observer.observe_read(self, value)) is not None:
                return stand_in
        return value

    @property
    def value(self) -> Tensor:
        """The value as it is now."""
        return self._as_tensor()

    def read_value(self) -> Tensor:
        """The same as `value`."""
        return self._as_tensor()

    def assign(self, value: Any, *hints: Any, **named_hints: Any) -> "Variable":
        """Replaces the value, and gives the variable.

        Args:
            value: The new value, of the same shape. It is cast to the variable's dtype.
            *hints: TensorFlow's `use_locking`, `name` and `read_value`, which change nothing.
            **named_hints: The same, by name.
        """
        if named_hints and (unknown := named_hints.keys() - _HINTS):
            raise DTypeError(f"an assignment takes no argument {unknown.pop()!r}")
        value = as_tensor(value, self._spec.dtype)
        if not shapes_agree(value._spec.shape, self._spec.shape):
            raise ShapeError(
                f"cannot assign a value of shape {value.shape} to the variable {self.path!r} of "
                f"shape {self.shape}"
            )
        apply(ASSIGN, (self, value))
        return self

    def assign_add(self, value: Any = None, *hints: Any, delta: Any = None, **more: Any) -> Any:
        """Adds to the value, and gives the variable.

        Args:
            value: What is added. It must broadcast to the variable's shape.
            *hints: As for `assign`.
            delta: TensorFlow's name for `value`.
            **more: As for `assign`.
        """
        return self.assign(FUNCTIONS["add"](*promote(self, _either(value, delta))), **more)

    def assign_sub(self, value: Any = None, *hints: Any, delta: Any = None, **more: Any) -> Any:
        """Subtracts from the value, and gives the variable.

        Args:
            value: What is subtracted. It must broadcast to the variable's shape.
            *hints: As for `assign`.
            delta: TensorFlow's name for `value`.
            **more: As for `assign`.
        """
        return self.assign(FUNCTIONS["subtract"](*promote(self, _either(value, delta))), **more)

    def _lk_edges(self) -> Edges:
        return ()

    def __getstate__(self) -> Any:
        state = super().__getstate__()
        return {name: item for name, item in state.items() if name not in _NOT_PICKLED}

    def _lk_save(self) -> dict[str, Any]:
        return {**super()._lk_save(), "value": self.value, "made_trainable": self._made_trainable}

    def _lk_load(self, state: dict[str, Any]) -> None:
        value, self._made_trainable = state.pop("value"), state.pop("made_trainable")
        self._spec, self._cell = value._spec, _new_cell(value._data, value._spec)
        super()._lk_load(state)

    def __repr__(self) -> str:
        values = np.array2string(self._view(), separator=", ", prefix="Variable(")
        return f"Variable({values}, shape={self.shape}, dtype={self.dtype}, path={self.path!r})"


def _either(value: Any, delta: Any) -> Any:
    return delta if value is None else value


_HINTS = frozenset({"use_locking", "name", "read_value"})
_NOT_PICKLED = Variable._lk_untracked | {"_made_trainable"}


def _new_cell(contents: Any, spec: Spec) -> Any:
    cell = lib.lk_cell_new(contents, spec.nbytes)
    if not cell:
        raise fault_error(None)
    return ffi.gc(cell, lib.lk_cell_free)


def _first_value(initializer: Any, shape: Iterable[int] | None, dtype: Any) -> Tensor:
    if shape is not None:
        shape = tuple(shape) if isinstance(shape, Iterable) else (shape,)
        if not all(isinstance(size, int | np.integer) and size >= 0 for size in shape):
            raise ShapeError(f"a variable's shape must be fully known, got {shape}")
    if isinstance(initializer, str):
        initializer = find_object(initializer, "initializers")
    if isinstance(initializer, type):
        initializer = initializer()
    if dtype is not None or callable(initializer):
        dtype = standardize_dtype(dtype)
        if dtype not in NUMPY_DTYPES:
            raise DTypeError(f"a variable holds numbers, not {dtype}")
    if callable(initializer):
        if shape is None:
            raise ArgumentError("a variable that is made from an initializer needs a shape")
        _spend(intern_spec(shape, dtype))  # refuses absurd sizes before an initializer tries them
        initializer = initializer(shape, dtype=dtype)
    value = as_tensor(initializer, dtype)
    if shape is not None and value.shape != shape:
        raise ShapeError(f"expected a first value of shape {shape}, got {value.shape}")
    return value
