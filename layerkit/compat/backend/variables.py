"""Making, reading and assigning variables."""

from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import context
from layerkit.core.dtypes import floatx
from layerkit.core.naming import unique_name
from layerkit.core.symbolic import is_unknown
from layerkit.core.variable import Variable
from layerkit.tf_ops.conversion import is_tensor


def variable(value: Any, dtype: Any = None, name: str | None = None, constraint: Any = None) -> Any:
    """A variable of `value`, in `dtype` or floatx, with this `name` and `constraint`."""
    return Variable(value, dtype=dtype or floatx(), name=name, constraint=constraint)


def _filled(fill: Any, shape: Any, dtype: Any, name: str | None) -> Any:
    value = fill(shape, dtype)
    frame = context.frame
    is_in_step = context.recorder is not None or (frame is not None and frame[0].built)
    return value if is_in_step or is_unknown(value) else variable(value, dtype, name)


def zeros(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Zeros of `shape` and `dtype`: a variable with this `name`, or within a step a tensor."""
    return _filled(ops.zeros, shape, dtype, name)


def ones(shape: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Ones of `shape` and `dtype`: a variable with this `name`, or within a step a tensor."""
    return _filled(ops.ones, shape, dtype, name)


def eye(size: int, dtype: Any = None, name: str | None = None) -> Any:
    """The identity matrix of `size` and `dtype`, with this `name`, made as `zeros` makes its."""
    return _filled(lambda size, dtype: ops.eye(size, dtype=dtype), size, dtype, name)


def get_value(x: Any) -> Any:
    """A tensor or a variable `x` as an array, or as a NumPy number. Anything else stays."""
    value = x.numpy() if is_tensor(x) else x
    return value[()] if is_tensor(x) and hasattr(value, "ndim") else value


def eval(x: Any) -> Any:
    """The same as `get_value(x)`, for a sparse tensor too."""
    return get_value(x.to_dense() if hasattr(x, "dense_shape") else x)


def batch_get_value(tensors: Sequence[Any]) -> list[Any]:
    """`get_value` of each of the `tensors`."""
    return list(map(get_value, tensors))


def set_value(x: Variable, value: Any) -> None:
    """Assigns `value` to the variable `x`."""
    x.assign(value)


def batch_set_value(tuples: Sequence[tuple[Variable, Any]]) -> None:
    """`set_value` for each (variable, value) in `tuples`."""
    for x, value in tuples:
        x.assign(value)


def update(x: Variable, new_x: Any) -> Any:
    """Assigns `new_x` to the variable `x`, and gives that."""
    return x.assign(new_x)


def update_add(x: Variable, increment: Any) -> Any:
    """Adds `increment` to the variable `x`, and gives that."""
    return x.assign_add(increment)


def update_sub(x: Variable, decrement: Any) -> Any:
    """Subtracts `decrement` from the variable `x`, and gives that."""
    return x.assign_sub(decrement)


def moving_average_update(x: Variable, value: Any, momentum: Any) -> Any:
    """Makes the variable `x` into `x * momentum + value * (1 - momentum)`, and gives it."""
    return x.assign_sub((x - value) * (1 - momentum))


def get_uid(prefix: str = "") -> int:
    """1 at the first call with this `prefix`, then 2 and so on, until `clear_session`."""
    return int(unique_name(f"uid of {prefix}:").rpartition(":")[2].lstrip("_") or 0) + 1
