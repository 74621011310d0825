"""Symbolic tensors, and the history from which a Functional model is made.

History points backwards only, from a tensor to the call that made it and on to that call's
arguments. So it has no cycles, and a layer never keeps its users alive.
"""

import itertools
from collections.abc import Callable
from typing import Any, NoReturn

from layerkit.core.context import isolated
from layerkit.core.dim import Dim, Shape, public_shape
from layerkit.core.errors import SymbolicError
from layerkit.core.functions import Redirect
from layerkit.core.nest import flatten, map_nest, pack_like
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor

_serials = itertools.count()


class SymbolicTensor(Tensor):
    """A shape and a dtype with no values: what `Input` gives, and layers make of it.

    `_origin` is (node, index among the leaves of its outputs), or None within a layer's call.
    """

    __slots__ = ("name",)

    def __init__(self, shape: Shape, dtype: str, name: str | None = None) -> None:
        self._spec = Spec(tuple(Dim.unknown() if size is None else size for size in shape), dtype)
        self._notes = self._origin = None
        self.name = name

    @property
    def shape(self) -> tuple[Any, ...]:
        return public_shape(self._spec.shape)

    def _view(self) -> NoReturn:
        raise SymbolicError(
            f"{self!r} has no values, since it only stands for a model's data. Compute on it with "
            "layers and layerkit.ops. A layer whose call needs values also needs a "
            "compute_output_shape method."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return SymbolicTensor, (self.shape, self.dtype, self.name)

    def __repr__(self) -> str:
        name = f", name={self.name!r}" if self.name else ""
        return f"SymbolicTensor(shape={self.shape}, dtype={self.dtype}{name})"

    __str__ = __repr__


class Node:
    """One symbolic call of a layer, or of the function that has this name in FUNCTIONS."""

    __slots__ = ("operation", "args", "kwargs", "serial", "_results", "__weakref__")

    def __init__(
        self, operation: Any, args: tuple[Any, ...], kwargs: dict[str, Any], results: Any
    ) -> None:
        self.operation = operation
        # Copies, so that appending to a list after passing it does not rewrite history.
        self.args, self.kwargs = map_nest(lambda leaf: leaf, (args, kwargs))
        self.serial = next(_serials)
        self._results = map_nest(_without_history, results)

    @property
    def inputs(self) -> list[SymbolicTensor]:
        return [x for x in flatten((self.args, self.kwargs)) if isinstance(x, SymbolicTensor)]

    @property
    def outputs(self) -> Any:
        """New objects each time: tell symbolic tensors apart by `_origin`, not by identity."""
        leaves = [_without_history(leaf) for leaf in flatten(self._results)]
        for index, leaf in enumerate(leaves):
            if isinstance(leaf, SymbolicTensor):
                leaf._origin = (self, index)
        return pack_like(self._results, leaves)


def _without_history(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    copy = SymbolicTensor(value._spec.shape, value.dtype, getattr(value, "name", None))
    if (mask := value._keras_mask) is not None:
        copy._keras_mask = _without_history(mask)
    return copy


def _add_function_node(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    with isolated(symbolic=True):
        results = function(*args, **kwargs)
    return Node(name, args, kwargs, results).outputs


def redirect_to_graph(op_name: str) -> Redirect:
    message = (
        f"{op_name} was given a symbolic tensor outside a layer. Only layers and the functions of "
        "layerkit.ops can be used between an Input and a Model: move this code into a layer."
    )
    return Redirect(message, _add_function_node)
