"""A function as a layer."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from layerkit.core.context import context
from layerkit.core.errors import ArgumentError, SymbolicError
from layerkit.core.foreign import refuse_foreign
from layerkit.core.loader import loader
from layerkit.core.serialization import UnknownObjectError, custom_object_scope, find_custom
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.layers.base import calling
from layerkit.layers.base.layer import Layer
from layerkit.layers.base.running import stand_ins


class Lambda(Layer):
    """function(inputs, **arguments), for a function with no weights.

    A saved model holds no code. To load one, pass a named function in `custom_objects` under its
    own name, and a lambda under the layer's.

    Args:
        function: It is also given `mask` and `training`, if it has such parameters.
        output_shape: The output's shape less the batch, or a function from the input's whole shape
            to the output's. Needed only if `function` reads values, and so cannot be traced.
        mask: The output's mask, or a function of (inputs, mask) that gives it.
        arguments: More arguments for the function, by name.
        **kwargs: `Layer`'s arguments, such as `name` and `dtype`.

    Example:
        ```python
        import layerkit as keras

        double = keras.layers.Lambda(lambda x: 2 * x)
        assert float(double(keras.ops.ones((1, 1)))[0, 0]) == 2.0
        ```
    """

    _lk_wraps_function = True

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        refuse_foreign(function, "a function")
        if not callable(function):
            raise ArgumentError(f"Lambda takes a function, got {function!r:.80}")
        self.function, self.output_shape, self.mask = function, output_shape, mask
        self.arguments, self.supports_masking = dict(arguments or {}), mask is not None
        try:
            self._lk_wanted = tuple(
                {"mask", "training"} & inspect.signature(function).parameters.keys()
            )
        except ValueError:  # a function written in C
            self._lk_wanted = ()

    def call(self, inputs: Any, mask: Any = None, training: bool | None = None) -> Any:
        offered = {"mask": mask, "training": training}
        arguments = {**self.arguments, **{name: offered[name] for name in self._lk_wanted}}
        try:
            outputs = self.function(inputs, **arguments)
        except SymbolicError as error:
            if not context.symbolic or context.observers:
                raise
            if self.output_shape is None:
                raise SymbolicError(f"{error} For a Lambda, pass `output_shape`.") from None
            return stand_ins(_declared_shape(self, calling.shapes_of(inputs)), self.dtype, inputs)
        return outputs if type(outputs) is Tensor else calling.convert_input(outputs, None)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask

    def _lk_ends_mask(self, inputs: Any, outputs: Any) -> bool:
        return "mask" not in self._lk_wanted and calling.masks_of(outputs) is None

    def get_config(self) -> dict[str, Any]:
        return {key: item for key, item in super().get_config().items() if item is not None}

    @classmethod
    def from_config(
        cls,
        config: dict[str, Any],
        custom_objects: Mapping[str, Any] | None = None,
        safe_mode: bool | None = None,
    ) -> Any:
        """Makes the layer from a config. Stored bytecode is never run, whatever `safe_mode` is."""
        config = dict(config)
        with custom_object_scope(custom_objects):
            for key in ("function", "mask", "output_shape"):
                if isinstance(entry := config.get(key), dict):
                    config[key] = _without_code(entry, key, str(config.get("name")))
            return super().from_config(config)


def _declared_shape(layer: Lambda, input_shape: Any) -> Any:
    if callable(layer.output_shape):
        return layer.output_shape(input_shape)
    batch = flatten(input_shape)[0]
    return calling.map_shapes(lambda shape: (batch, *shape), layer.output_shape)


def _without_code(entry: dict[str, Any], key: str, layer: str) -> Any:
    """Looks up what Keras stored as one of its ops, or as bytecode, which is never run."""
    if entry.get("class_name") == "__lambda__":
        name = layer if key == "function" else f"{layer}_{key}"
        if (found := find_custom(name)) is None and key != "output_shape":
            raise UnknownObjectError(
                f"the Lambda {layer!r} was saved as Python bytecode, which layerkit never runs. "
                f"Pass its {key} in custom_objects={{{name!r}: ...}}."
            )
        return found
    if entry.get("class_name") == "function" and ".ops" in str(entry.get("module")):
        name, find = str(entry.get("config")), loader().published_function
        return find(name) or find(f"image.{name}") or entry
    return entry
