"""A graph of ops and layers as a callable."""

from typing import Any

from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.tree import flatten
from layerkit.layers.core.input_layer import Input
from layerkit.models.model import Model


class Function(Model):
    """What lies between some symbolic tensors, to be called on others.

    Args:
        inputs: Symbolic tensors, alone or in lists and dicts. A bare `KerasTensor` serves too.
        outputs: What ops and layers have made of them, nested in any way.
        name: A name for display.

    Example:
        ```python
        import layerkit as keras

        x = keras.KerasTensor((None, 3))
        length = keras.Function(x, keras.ops.sqrt(keras.ops.sum(x * x, axis=-1)))
        print(length(keras.ops.ones((2, 3))))
        ```
    """

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None) -> None:
        for x in flatten(inputs):
            if type(x) is SymbolicTensor and x._origin is None:  # the calls so far hold this object
                x._origin = Input(tensor=x, name=x.name)._origin
        super().__init__(inputs, outputs, name)

    def _lk_config_value(self, name: str) -> Any:
        return None if name in ("inputs", "outputs") else super()._lk_config_value(name)
