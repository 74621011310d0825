"""The arguments of a layer's call: converting them, and finding their shapes and masks."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.conversion import as_array, as_tensor
from layerkit.core.errors import ArgumentError, DTypeError
from layerkit.core.foreign import refuse_foreign
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten, is_nest, map_nest, pack_like
from layerkit.ops.numpy.shapes import with_notes


class Signature:
    """The parameters of a layer's method, less `self`."""

    def __init__(self, method: Callable[..., Any]) -> None:
        parameters = list(inspect.signature(method).parameters.values())[1:]
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.names = [p.name for p in named]
        self.positional = [p.name for p in named if p.kind is not p.KEYWORD_ONLY]
        self.takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self.takes_any_position = any(p.kind is p.VAR_POSITIONAL for p in parameters)
        self.takes_training = "training" in self.names
        self.takes_masks = any(name == "mask" or name.endswith("_mask") for name in self.names)
        default = next((p.default for p in named if p.name == "training"), None)
        self.default_training = default if isinstance(default, bool) else None

    def normalise(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """Makes the first argument positional, and `training`, `mask` and all after them named."""
        if not args:
            if not self.positional or self.positional[0] not in kwargs:
                raise ArgumentError("a layer must be called with its input")
            return (kwargs.pop(self.positional[0]),), kwargs
        if len(args) > len(self.positional) and not self.takes_any_position:
            raise DTypeError(
                f"this layer's call takes {self.positional}, but got {len(args)} arguments. To "
                "give it several inputs, put them in a list."
            )
        for index, name in enumerate(self.positional[1 : len(args)], 1):
            if name in ("training", "mask") and len(args) <= len(self.positional):
                return args[:index], {**dict(zip(self.positional[index:], args[index:])), **kwargs}
        return args, kwargs

    def by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        return {**dict(zip(self.positional, args)), **kwargs}


signature_of = functools.lru_cache(maxsize=1024)(Signature)


def is_text(value: Any) -> bool:
    """Whether this is a string or an array of them. Text stays in NumPy."""
    if isinstance(value, np.ndarray):
        first = value.flat[0] if value.dtype == object and value.size else None
        return value.dtype.kind in "SUT" or isinstance(first, str | bytes)
    return isinstance(value, str | bytes)


def convert_input(value: Any, dtype: str | None, first: bool = False) -> Any:
    """Arrays as tensors, and floats cast to `dtype`. Only a first argument may be a plain list."""
    if type(value) is Tensor and value._spec.dtype == dtype:
        return value
    if first and isinstance(value, list | tuple) and (leaves := flatten(value)):
        if all(map(is_text, leaves)) and not any(isinstance(x, np.ndarray) for x in leaves):
            return np.array(value, dtype=object)
        if all(isinstance(leaf, int | float | np.number) for leaf in leaves):
            value = as_tensor(value, dtype if any(isinstance(x, float) for x in leaves) else None)
    if is_nest(value):
        return map_nest(lambda leaf: convert_input(leaf, dtype), value)
    if isinstance(value, TensorLike):
        value = value._as_tensor()
    elif type(value).__name__ == "KerasTensor":
        refuse_foreign(value, "a tensor")
    elif hasattr(value, "__array__") and not isinstance(value, np.generic):
        if is_text(array := np.asarray(value)):
            return array
        array = as_array(array)
        return as_tensor(array, dtype if array.dtype.kind == "f" else None)
    elif hasattr(value, "__dlpack__") or (first and isinstance(value, int | float | np.number)):
        value = as_tensor(value)
    if isinstance(value, Tensor) and value._spec.is_float and dtype not in (None, value.dtype):
        return attach_masks(as_tensor(value, dtype), value._keras_mask)
    return value


def is_plain_list(value: Any, dtype: str | None) -> bool:
    """Whether this is a list of tensors that need no cast and carry no mask."""
    return type(value) is list and all(
        type(x) is Tensor and not x._notes and x._spec.dtype == dtype for x in value
    )


def shapes_of(value: Any) -> Any:
    return map_nest(lambda leaf: tuple(leaf.shape) if hasattr(leaf, "shape") else None, value)


def is_shape(value: Any) -> bool:
    return isinstance(value, list | tuple) and not any(map(is_nest, value))


def map_shapes(function: Callable[[tuple[Any, ...]], Any], shapes: Any) -> Any:
    """`map_nest` for a nest whose leaves are shapes, and so tuples themselves."""
    if shapes is None:
        return None
    if is_shape(shapes):
        return function(tuple(shapes))
    if isinstance(shapes, dict):
        return {key: map_shapes(function, item) for key, item in shapes.items()}
    if isinstance(shapes, str):
        raise ArgumentError(f"expected a shape, got {shapes!r:.80}")
    items = [map_shapes(function, item) for item in shapes]
    return tuple(items) if isinstance(shapes, tuple) else items


def shape_arguments(
    method: Signature, call: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """What `build` takes: the first input's shape, or `x_shape` for each of the call's `x`."""
    if len(method.names) <= 1:
        return {"input_shape": shapes_of(args[0])}
    given = {f"{name}_shape": value for name, value in call.by_name(args, kwargs).items()}
    return {name: shapes_of(given[name]) for name in method.names if given.get(name) is not None}


def call_with_shapes(method: Callable[..., Any], shapes: dict[str, Any]) -> Any:
    return method(shapes["input_shape"]) if list(shapes) == ["input_shape"] else method(**shapes)


def masks_of(value: Any) -> Any:
    """The masks of a tensor or a nest of them, or None if there are none at all."""
    if not is_nest(value):
        return getattr(value, "_keras_mask", None)
    masks = map_nest(masks_of, value)
    return masks if any(mask is not None for mask in flatten(masks)) else None


def add_masks(call: Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    """Passes the first input's mask as `mask`, and that of each `x` as `x_mask`, where wanted."""
    given = call.by_name(args, kwargs)
    for name, value in [("mask", args[0]), *((f"{n}_mask", x) for n, x in given.items())]:
        if name in call.names and given.get(name) is None and (mask := masks_of(value)) is not None:
            if name not in call.positional[: len(args)]:
                kwargs[name] = mask


def attach_masks(outputs: Any, masks: Any) -> Any:
    """Gives each output the mask at its place, unless it has one."""
    if masks is None:
        return outputs
    leaves = flatten(outputs)
    for index, (leaf, mask) in enumerate(zip(leaves, flatten(masks))):
        if mask is not None and isinstance(leaf, Tensor) and leaf._keras_mask is None:
            leaves[index] = with_notes(leaf, mask=mask)
    return pack_like(outputs, leaves)
