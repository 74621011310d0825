"""The shapes and dtypes that a function declares for its arguments."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

from layerkit.core.conversion import as_tensor
from layerkit.core.dtypes import STRING
from layerkit.core.errors import ArgumentError, DTypeError, ShapeError, add_context
from layerkit.core.functions import rules_for
from layerkit.core.tensor import TensorLike
from layerkit.core.tree import flatten, map_nest


@runtime_checkable
class TensorSpecLike(Protocol):
    shape: Any
    dtype: Any


class InputSignature:
    def __init__(self, body: Callable[..., Any], specs: Any) -> None:
        if not isinstance(specs, list | tuple) or not all(
            isinstance(spec, TensorSpecLike) for spec in flatten(specs)
        ):
            raise ArgumentError(f"input_signature must be a list of TensorSpecs, got {specs!r:.80}")
        self._specs, self._parameters = specs, inspect.signature(body)

    def conform(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], skipped: int
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments, with tensors for those that have specs. A method's first is skipped."""
        end = skipped + len(self._specs)
        if len(args) < end:
            bound = self._parameters.bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        if len(args) < end:
            raise ArgumentError(
                f"input_signature has {len(self._specs)} specs, but the function got "
                f"{len(args) - skipped} arguments"
            )
        conformed = list(args)
        for at, spec in enumerate(self._specs, skipped):
            try:
                conformed[at] = map_nest(_conform, spec, args[at])
            except (ArgumentError, DTypeError, ShapeError) as error:
                add_context(error, f"argument {at - skipped + 1} does not fit input_signature")
                raise
        return tuple(conformed), kwargs


def _conform(spec: TensorSpecLike, value: Any) -> Any:
    if spec.dtype == STRING or rules_for(value) is not None:
        return value
    if isinstance(value, TensorLike) and spec.dtype != value.dtype:
        raise DTypeError(f"expected {spec.dtype}, got {value.dtype}: cast it")
    tensor = as_tensor(value, spec.dtype)
    if spec.shape is not None and getattr(spec.shape, "rank", 0) is not None:
        wanted = tuple(spec.shape)
        pairs = zip(wanted, tensor.shape)
        if len(wanted) != tensor.ndim or any(a != b for a, b in pairs if None not in (a, b)):
            raise ShapeError(f"expected the shape {wanted}, got {tensor.shape}")
    return tensor
