"""A computation with no weights."""

from typing import Any

from layerkit.layers.base.layer import Layer


class Operation(Layer):
    """A function of tensors that is one node of a model. Subclasses compute in `call`.

    It is a layer that casts nothing. Define `compute_output_spec` too if `call` needs values, and
    so cannot be traced.

    Args:
        name: A name for display.
    """

    def __init__(self, name: str | None = None) -> None:
        super().__init__(name=name, autocast=False)

    def symbolic_call(self, *args: Any, **kwargs: Any) -> Any:
        """The same as calling the operation on symbolic tensors."""
        return self(*args, **kwargs)

    def _lk_common_config(self) -> dict[str, Any]:
        return {"name": self.name}
