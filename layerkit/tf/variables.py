"""`tf.Variable`."""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core import variable as core
from layerkit.core.context import isolated
from layerkit.core.errors import DTypeError, user_frame
from layerkit.core.naming import scoped_name
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tensor_shape import TensorShape
from layerkit.core.validation import refuse
from layerkit.tf_ops.arrays.indexing import gather_nd
from layerkit.tf_ops.conversion import convert_to_tensor, operand

_ARRAYS = (np.ndarray, np.generic)


class VariableAggregation(enum.Enum):
    """How replicas' updates are combined. A process has one replica, so all mean the same."""

    NONE, SUM, MEAN, ONLY_FIRST_REPLICA = range(4)


class VariableSynchronization(enum.Enum):
    """When replicas' values are combined. A process has one replica, so all mean the same."""

    AUTO, NONE, ON_WRITE, ON_READ = range(4)


def _at_places(reduction: str | None, text: str, change: Any = None) -> Callable[..., Any]:
    def scatter(self: core.Variable, indices: Any, updates: Any, name: str | None = None) -> Any:
        updates = ops.convert_to_tensor(updates, self.dtype)
        updates = updates if change is None else change(updates)
        return self.assign(ops.scatter_update(self, indices, updates, reduction))

    scatter.__doc__ = f"{text} at the places that the rows of `indices` give."
    return scatter


def _at_rows(at_places: Callable[..., Any]) -> Callable[..., Any]:
    def scatter(self: Any, sparse_delta: Any, use_locking: bool = False, name: Any = None) -> Any:
        """Combines the `values` of an IndexedSlices with the rows at its `indices`."""
        return at_places(self, ops.expand_dims(sparse_delta.indices, -1), sparse_delta.values)

    return scatter


class _AnyVariable(type):
    def __instancecheck__(cls, value: object) -> bool:
        return issubclass(type(value), core.Variable if cls is Variable else cls)


class Variable(core.Variable, metaclass=_AnyVariable):
    """A tensor that can be assigned to, whole or as in `v[0].assign(1)`. Layers' weights count.

    Args:
        initial_value: Numbers, an array or a tensor; or a function that gives them.
        trainable: Whether tapes watch it. By default true, unless it is synchronized on reading.
        validate_shape, shape: `shape` must agree with the first value's, which is the shape for
            good: assigning a value of another one raises.
        caching_device: A hint about speed, which changes nothing.
        name: A name for display.
        variable_def, import_scope: Must be None.
        dtype: By default that of the value.
        constraint: A function that an optimizer applies to the value after each step.
        synchronization, aggregation: For TensorFlow's replicas, of which a process has one.
        experimental_enable_variable_lifting: A variable may be made anywhere, whatever this is.
    """

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: None = None,
        dtype: Any = None,
        import_scope: None = None,
        constraint: Callable[[Any], Any] | None = None,
        synchronization: VariableSynchronization = VariableSynchronization.AUTO,
        aggregation: VariableAggregation = VariableAggregation.NONE,
        shape: Any = None,
        experimental_enable_variable_lifting: bool = True,
    ) -> None:
        refuse("variable_def", variable_def or import_scope, "pass an initial_value")
        with isolated():
            value = initial_value() if callable(initial_value) else initial_value
            value = convert_to_tensor(value, dtype)
        TensorShape(shape).assert_is_compatible_with(value.shape)
        super().__init__(
            value,
            dtype=value.dtype,
            trainable=synchronization != VariableSynchronization.ON_READ
            if trainable is None
            else trainable,
            aggregation=getattr(aggregation, "name", "none").lower(),
            synchronization=getattr(synchronization, "name", "auto").lower(),
            name=f"{name or 'Variable'}:0",
            constraint=constraint,
        )
        self.name = scoped_name(self.name)

    @property
    def value(self) -> Any:
        """`v.value()` is the value as it is now."""
        is_called_by_program = user_frame()[1] == 1  # layerkit reads it as Keras's property
        return self._as_tensor if is_called_by_program else self._as_tensor()

    def __getitem__(self, key: Any) -> Any:
        return VariableSlice(self, key)

    def assign(self, value: Any, *hints: Any, **named_hints: Any) -> core.Variable:
        """Replaces the value. Integers refuse a float `value`, which would lose its fraction."""
        if not self._spec.is_float and self.dtype.is_integer and not isinstance(value, _ARRAYS):
            if (given := operand(value)).size and given.dtype.is_floating:
                raise DTypeError(f"{self.name} holds {self.dtype}, got {given.dtype}: use tf.cast")
        return super().assign(value, *hints, **named_hints)

    def gather_nd(self, indices: Any, name: str | None = None) -> Any:
        """The values at the places that the rows of `indices` give. `name` is a label."""
        return gather_nd(self, indices)

    def sparse_read(self, indices: Any, name: str | None = None) -> Tensor:
        """The rows at `indices`."""
        return ops.take(self, indices, axis=0)

    scatter_nd_update = _at_places(None, "Puts `updates` in place of the values")
    scatter_nd_add = _at_places("add", "Adds `updates` to the values")
    scatter_nd_sub = _at_places("add", "Subtracts `updates` from the values", ops.negative)
    scatter_nd_max = _at_places("max", "Takes the larger of `updates` and the values")
    scatter_nd_min = _at_places("min", "Takes the smaller of `updates` and the values")
    scatter_update = _at_rows(scatter_nd_update)
    scatter_add = _at_rows(scatter_nd_add)
    scatter_sub = _at_rows(scatter_nd_sub)
    scatter_max = _at_rows(scatter_nd_max)
    scatter_min = _at_rows(scatter_nd_min)
    scatter_mul = _at_rows(_at_places("mul", ""))
    scatter_div = _at_rows(_at_places("mul", "", ops.reciprocal))


class VariableSlice(TensorLike):
    """What `variable[key]` was when it was taken, and a way to assign to that part."""

    __slots__ = ("_variable", "_key", "_value", "_spec")

    def __init__(self, variable: core.Variable, key: Any) -> None:
        self._variable, self._key, self._value = variable, key, ops.get_item(variable, key)
        self._spec = self._value._spec

    def _as_tensor(self) -> Tensor:
        return self._value

    def assign(self, value: Any, name: str | None = None) -> core.Variable:
        """Gives this part of the variable a `value` that broadcasts to its shape."""
        variable = self._variable
        places = ops.get_item(ops.reshape(ops.arange(variable.size), variable.shape), self._key)
        values = ops.broadcast_to(ops.convert_to_tensor(value, variable.dtype), places.shape)
        flat = ops.scatter_update(variable.ravel(), places.reshape(-1, 1), values.ravel())
        return variable.assign(ops.reshape(flat, variable.shape))

    def __reduce__(self) -> Any:
        return self._value.__reduce__()

    def __str__(self) -> str:
        return str(self._value)

    def __repr__(self) -> str:
        return repr(self._value)
