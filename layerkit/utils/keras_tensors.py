"""Questions about symbolic tensors."""

from typing import Any

from layerkit.core.symbolic import SymbolicTensor


def is_keras_tensor(x: Any) -> bool:
    """Whether this is symbolic: what `Input` gives, or a layer makes of it."""
    return isinstance(x, SymbolicTensor)


def get_source_inputs(tensor: Any) -> Any:
    """The list of Inputs from which a symbolic tensor is computed. Others come back as they are.

    Args:
        tensor: A tensor in a Functional model.
    """
    if not is_keras_tensor(tensor) or tensor._origin is None:
        return tensor
    sources: list[Any] = []
    seen, waiting = set(), [tensor]
    while waiting:
        x = waiting.pop()
        node = x._origin[0] if x._origin else None  # a bare KerasTensor has none
        if (key := node or id(x)) not in seen:
            seen.add(key)
            earlier = node.inputs if node else []
            sources += [] if earlier else [x]
            waiting += reversed(earlier)
    return sources
