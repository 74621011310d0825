"""Assertions, which raise `tf.errors.InvalidArgumentError`, in compiled functions too.

In each, `message` goes at the start of the error, `summarize` is how many of a tensor's values
it shows at each end, and `name` is a label.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.conversion import promote
from layerkit.core.dtype_objects import DType
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError
from layerkit.core.exports import export as _export
from layerkit.core.settings import (
    disable_traceback_filtering,
    enable_traceback_filtering,
    is_traceback_filtering_enabled,
)
from layerkit.core.tensor import TensorLike
from layerkit.graph.numerics import check_numerics as _check_every_op
from layerkit.ops.strings.string_tensor import is_textual
from layerkit.tf.devices import get_log_device_placement, set_log_device_placement
from layerkit.tf.host_functions import at_every_call
from layerkit.tf.printing import formatted
from layerkit.tf_ops.conversion import is_tensor, operand

__all__ = [
    *("Assert", "assert_all_finite", "assert_equal", "assert_greater", "assert_greater_equal"),
    *("assert_integer", "assert_less", "assert_less_equal", "assert_near", "assert_negative"),
    *("assert_non_negative", "assert_non_positive", "assert_none_equal", "assert_positive"),
    *("assert_proper_iterable", "assert_rank", "assert_rank_at_least", "assert_rank_in"),
    *("assert_same_float_dtype", "assert_scalar", "assert_shapes", "assert_type"),
    *("check_numerics", "disable_check_numerics", "enable_check_numerics", "is_numeric_tensor"),
    "disable_traceback_filtering",
    "enable_traceback_filtering",
    "get_log_device_placement",
    "is_traceback_filtering_enabled",
    "set_log_device_placement",
]


def _with(message: Any, text: str) -> str:
    return f"{message}: {text}" if message else text


def _require(holds: Any, text: str, shown: Sequence[Any], summarize: int | None) -> None:
    def check(verdict: Any, *arrays: Any) -> None:
        if not verdict:
            values = (formatted(x, 3 if summarize is None else summarize) for x in arrays)
            raise ArgumentError(text + " and ".join(values))

    at_every_call(check, [ops.all(holds), *shown])


def Assert(
    condition: Any, data: Sequence[Any], summarize: int | None = None, name: str | None = None
) -> None:
    """Raises unless `condition` holds. The error shows the list `data`."""
    texts = "".join(f"{x} " for x in data if isinstance(x, str))
    shown = [operand(x) for x in data if not isinstance(x, str)]
    _require(condition, f"assertion failed: {texts}", shown, summarize)


def _comparison(compare: Callable[[Any, Any], Any], sign: str) -> Callable[..., None]:
    def check(
        x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> None:
        x, y = (operand(x), operand(y)) if is_textual(x) else promote(x, y)
        _require(compare(x, y), _with(message, f"expected x {sign} y, got "), [x, y], summarize)

    check.__doc__ = f"Raises unless `x {sign} y` for each pair of values, with broadcasting."
    return check


def _sign_check(compare: Callable[[Any, Any], Any], sign: str) -> Callable[..., None]:
    def check(
        x: Any, message: Any = None, summarize: int | None = None, name: str | None = None
    ) -> None:
        x = operand(x)
        _require(compare(x, 0), _with(message, f"expected x {sign} 0, got "), [x], summarize)

    check.__doc__ = f"Raises unless `x {sign} 0` for each value."
    return check


assert_equal = _comparison(ops.equal, "==")
assert_none_equal = _comparison(ops.not_equal, "!=")
assert_less = _comparison(ops.less, "<")
assert_less_equal = _comparison(ops.less_equal, "<=")
assert_greater = _comparison(ops.greater, ">")
assert_greater_equal = _comparison(ops.greater_equal, ">=")
assert_negative = _sign_check(ops.less, "<")
assert_non_positive = _sign_check(ops.less_equal, "<=")
assert_positive = _sign_check(ops.greater, ">")
assert_non_negative = _sign_check(ops.greater_equal, ">=")


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """Raises unless `|x - y| <= atol + rtol * |y|`. Each is by default 10 epsilons."""
    x, y = promote(x, y, floating=True)
    default = 10 * float(np.finfo(x.dtype.name).eps)
    limit = (default if atol is None else atol) + (default if rtol is None else rtol) * abs(y)
    _require(abs(x - y) <= limit, _with(message, "expected x near y, got "), [x, y], summarize)


def assert_all_finite(x: Any, message: str, name: str | None = None) -> Any:
    """Gives `x`, and raises if it has a NaN or an infinity."""
    x = operand(x)
    _require(ops.isfinite(x), _with(message, "expected no NaN or Inf values, got "), [x], None)
    return x


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Any:
    """Gives `tensor`, and raises if it has a NaN or an infinity."""
    return assert_all_finite(tensor, message)


def enable_check_numerics(stack_height_limit: int = 30, path_length_limit: int = 50) -> None:
    """Makes the first op that gives a NaN raise. The limits on the traceback change nothing."""
    _check_every_op(True)


def disable_check_numerics() -> None:
    """Undoes `enable_check_numerics`."""
    _check_every_op(False)


def _require_rank(x: Any, holds: Callable[[int], bool], wanted: str, message: Any) -> None:
    if not holds(len(shape := operand(x).shape)):
        raise ShapeError(_with(message, f"expected rank {wanted}, got shape {shape}"))


def assert_rank(x: Any, rank: Any, message: Any = None, name: str | None = None) -> None:
    """Raises unless `x` has `rank` axes."""
    _require_rank(x, int(rank).__eq__, f"{rank}", message)


def assert_rank_at_least(x: Any, rank: Any, message: Any = None, name: str | None = None) -> None:
    """Raises unless `x` has `rank` axes or more."""
    _require_rank(x, int(rank).__le__, f"{rank} or more", message)


def assert_rank_in(x: Any, ranks: Any, message: Any = None, name: str | None = None) -> None:
    """Raises unless the number of axes of `x` is among `ranks`."""
    _require_rank(x, list(map(int, ranks)).__contains__, f"in {ranks}", message)


def assert_scalar(tensor: Any, message: Any = None, name: str | None = None) -> None:
    """Raises unless `tensor` has no axes."""
    assert_rank(tensor, 0, message)


def assert_shapes(
    shapes: Any,
    data: Any = None,
    summarize: int | None = None,
    message: Any = None,
    name: str | None = None,
) -> None:
    """Raises unless each tensor has its shape.

    Args:
        shapes: Pairs such as `(x, ("batch", 3))`. A label stands for the same size everywhere,
            None and "." for any size, and a first `...` or "*" for any number of axes.
        data: More to show in the error.
    """
    labelled: dict[Any, int] = {}
    for tensor, sizes in shapes.items() if isinstance(shapes, dict) else shapes:
        if sizes is None:
            continue
        wanted, shape = (
            [x if x is None else _size_or_label(x) for x in sizes],
            operand(tensor).shape,
        )
        found = tuple(shape)
        if wanted[:1] in ([...], ["*"]):
            wanted = wanted[1:]
            found = found[max(len(found) - len(wanted), 0) :]
        found = (1,) if not found and len(wanted) == 1 else found
        known = [(a, b) for a, b in zip(wanted, found) if a not in (None, ".") and b is not None]
        sizes_fit = all(b == (a if type(a) is int else labelled.setdefault(a, b)) for a, b in known)
        if len(wanted) != len(found) or not sizes_fit:
            text = f"expected the shape {tuple(sizes)} with {labelled}, got {shape} {data or ''}"
            raise ShapeError(_with(message, text.rstrip()))


def _size_or_label(size: Any) -> Any:
    return int(size) if hasattr(size, "__index__") else size


def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> None:
    """Raises a TypeError unless `tensor` has the dtype `tf_type`."""
    if (dtype := operand(tensor).dtype) != DType(tf_type):
        raise DTypeError(_with(message, f"expected {DType(tf_type)}, got {dtype}"))


def assert_integer(x: Any, message: Any = None, name: str | None = None) -> None:
    """Raises a TypeError unless `x` has an integer dtype."""
    if not (dtype := DType(operand(x).dtype)).is_integer:
        raise DTypeError(_with(message, f"expected integers, got {dtype}"))


def assert_same_float_dtype(tensors: Any = None, dtype: Any = None) -> DType:
    """The one float dtype of all `tensors`, and of `dtype` if that is given. By default float32."""
    found = {x.dtype for x in tensors or () if x is not None} | ({DType(dtype)} if dtype else set())
    if len(found) > 1 or not all(each.is_floating for each in found):
        raise ArgumentError(f"expected one float dtype, got {sorted(found)}")
    return DType(next(iter(found), "float32"))


def assert_proper_iterable(values: Any) -> None:
    """Raises a TypeError unless `values` is iterable, and is no tensor, array or string."""
    is_one = is_tensor(values) or isinstance(values, np.ndarray | str | bytes)
    if is_one or not isinstance(values, Iterable):
        raise DTypeError(f"expected a list or the like, got a {type(values).__name__}")


def is_numeric_tensor(tensor: Any) -> bool:
    """Whether `tensor` is a tensor of numbers."""
    return isinstance(tensor, TensorLike) and tensor.dtype.is_numeric


_export(__name__)
