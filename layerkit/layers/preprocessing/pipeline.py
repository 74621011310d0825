"""Several preprocessing layers as one."""

from collections.abc import Iterable
from typing import Any

from layerkit.core.errors import DTypeError
from layerkit.layers.base.layer import Layer


class Pipeline(Layer):
    """Calls its layers in turn. Unlike Sequential it is no model, and takes any shape of input.

    Random layers in it are in training mode by default, as `Dataset.map` needs.

    Args:
        layers: The layers, in order.
        name: A name for display.
    """

    def __init__(self, layers: Iterable[Layer], name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)
        self.layers = list(layers)
        for layer in self.layers:
            if not isinstance(layer, Layer):
                raise DTypeError(f"expected layers, got {layer!r:.60}: wrap a function in Lambda")
        self._lk_layer.cast_to = None  # each layer casts its own input

    def _lk_common_config(self) -> dict[str, Any]:
        return {"name": self.name}

    def call(self, inputs: Any, training: bool = True, mask: Any = None) -> Any:
        options = {} if mask is None else {"mask": mask}  # later layers find theirs on the outputs
        for layer in self.layers:
            if "training" in layer._lk_methods.call.names:
                options["training"] = training
            inputs, options = layer(inputs, **options), {}
        return inputs
