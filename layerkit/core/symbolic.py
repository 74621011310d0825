"""Symbolic tensors, and the history from which a Functional model is made.

History points backwards only, from a tensor to the call that made it and on to that call's
arguments. So it has no cycles, and a layer never keeps its users alive.
"""

from collections.abc import Callable
from typing import Any, NoReturn, cast

import numpy as np

from layerkit.core.context import context, isolated
from layerkit.core.dim import Dim, Shape, is_known, public_shape
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, SymbolicError, user_frame
from layerkit.core.functions import FUNCTIONS, Redirect
from layerkit.core.pickling import pickled_as
from layerkit.core.size_tensors import formulas_of
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.core.tensor_shape import TensorShape, shape_over
from layerkit.core.tree import map_nest, sorted_leaves


class SymbolicTensor(Tensor):
    """A shape and a dtype with no values: what `Input` gives, and layers make of it.

    Args:
        shape: Its sizes, with None for any that is unknown.
        dtype: The dtype of the values that it stands for.
        name: A name for display.
        sparse: Whether those may come as a SparseTensor.
        ragged: Whether they may come as a RaggedTensor.
    """

    # `_origin` is (node, index among its outputs' sorted leaves), or None within a layer's call.
    __slots__ = ("name", "sparse", "ragged")

    def __init__(
        self,
        shape: Shape,
        dtype: Any = "float32",
        name: str | None = None,
        *,
        sparse: bool = False,
        ragged: bool = False,
    ) -> None:
        if sparse and ragged:
            raise ArgumentError("a tensor cannot be both `sparse` and `ragged`")
        sizes = tuple(Dim.unknown() if size is None else size for size in shape)
        self._spec = Spec(sizes, standardize_dtype(dtype))
        self._notes = self._origin = None
        self.name, self.sparse, self.ragged = name, bool(sparse), bool(ragged)

    @property
    def shape(self) -> TensorShape:
        shows_dims = context.frame is not None and context.frame is context.shows_dims_to
        if shows_dims and user_frame()[1] == 1:  # only to the user's own code
            return self._spec.shown_shape
        return shape_over(public_shape(self._spec.shape))

    def set_shape(self, shape: Any) -> None:
        """Takes the sizes of `shape` in place of unknown ones. The others must agree."""
        merged = shape_over(public_shape(self._spec.shape)).merge_with(shape)
        sizes = [old if new is None else new for old, new in zip(self._spec.shape, merged)]
        self._spec = Spec(tuple(sizes), self._spec.dtype)

    def as_sizes(self) -> Any:
        """The values where sizes are wanted: a Dim, or nested lists of ints and Dims."""
        if (formulas := formulas_of(self)) is not None:
            return formulas.tolist()
        if not self.dtype.is_integer or self.ndim > 2 or not is_known(*self._spec.shape):
            self._view()
        return map_nest(lambda _: Dim.unknown(), np.zeros(self._spec.shape, bool).tolist())

    @property
    def _keras_mask(self) -> Tensor | None:
        mask = self._notes.get("mask") if self._notes else None
        if mask is None or self._origin is None or context.symbolic:
            return mask
        return Node("mask_of", (self,), {}, mask).outputs  # so that it can be given to a layer

    @_keras_mask.setter
    def _keras_mask(self, mask: Tensor | None) -> None:
        self._notes = {**(self._notes or {}), "mask": mask}

    # Outside layers `==` is an op, and also how lists and dicts look for a tensor. So the truth of
    # a comparison of two symbolic tensors says whether they are the same one.
    def __eq__(self, other: object) -> Any:
        try:
            return super().__eq__(other)
        except ArgumentError:
            if not _have_history(self, other):
                raise
            return self._origin == cast(SymbolicTensor, other)._origin

    def __hash__(self) -> int:
        return object.__hash__(self) if self._origin is None else hash(self._origin)

    def __bool__(self) -> bool:
        node = self._origin and self._origin[0]
        if node and node.operation in ("equal", "not_equal") and _have_history(*node.args):
            return (node.args[0]._origin == node.args[1]._origin) == (node.operation == "equal")
        return super().__bool__()

    def _view(self) -> NoReturn:
        raise SymbolicError(
            f"{self!r} has no values, since it only stands for a model's data. Compute on it with "
            "layers and layerkit.ops. A layer whose call needs values also needs a "
            "compute_output_shape method."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        made = pickled_as(SymbolicTensor, self._spec.shape, self._spec.dtype, self.name)
        mask = self._notes.get("mask") if self._notes else None
        return made if mask is None else (*made, (None, {"_keras_mask": mask}))

    def __repr__(self) -> str:
        name = f", name={self.name!r}" if self.name else ""
        return f"SymbolicTensor(shape={self.shape}, dtype={self.dtype}{name})"

    __str__ = __repr__


def _have_history(*pair: Any) -> bool:
    return len(pair) == 2 and all(type(x) is SymbolicTensor and x._origin for x in pair)


class Node:
    """One symbolic call of a layer, or of the function that has this name in FUNCTIONS."""

    __slots__ = ("operation", "args", "kwargs", "_results", "__weakref__")

    def __init__(
        self, operation: Any, args: tuple[Any, ...], kwargs: dict[str, Any], results: Any
    ) -> None:
        self.operation = operation
        # Copies, so that appending to a list after passing it does not rewrite history.
        self.args, self.kwargs = map_nest(lambda leaf: leaf, (args, kwargs))
        self._results = map_nest(_stand_in, results)

    @property
    def inputs(self) -> list[SymbolicTensor]:
        return [x for x in sorted_leaves((self.args, self.kwargs)) if type(x) is SymbolicTensor]

    @property
    def outputs(self) -> Any:
        """New objects each time: tell symbolic tensors apart by `_origin`, not by identity."""
        outputs = map_nest(_stand_in, self._results)
        for index, leaf in enumerate(sorted_leaves(outputs)):
            if isinstance(leaf, SymbolicTensor):
                leaf._origin = (self, index)
        return outputs


def without_history(value: Any) -> Any:
    """A symbolic tensor like this one that comes from nowhere. Anything else is left as it is."""
    return _stand_in(value) if type(value) is SymbolicTensor else value


def _stand_in(value: Any) -> Any:
    if not isinstance(value, Tensor):
        return value
    copy = SymbolicTensor(value._spec.shape, value.dtype, getattr(value, "name", None))
    if type(value) is SymbolicTensor:
        copy.sparse, copy.ragged = value.sparse, value.ragged
    if value._notes and (mask := value._notes.get("mask")) is not None:
        copy._keras_mask = _stand_in(mask)
    if (formulas := formulas_of(value)) is not None:
        copy._notes = {**(copy._notes or {}), "sizes": formulas}
    return copy


def _with_sizes_for_ends(value: Any) -> Any:
    """A slice is no nest, so a model would not find a symbolic tensor in it. It does find a Dim."""
    if type(value) is not slice:
        return value
    ends = (value.start, value.stop, value.step)
    return slice(*[end.as_sizes() if type(end) is SymbolicTensor else end for end in ends])


def add_function_node(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    args, kwargs = map_nest(_with_sizes_for_ends, (args, kwargs))
    with isolated(symbolic=True):
        bare_args, bare_kwargs = map_nest(without_history, (args, kwargs))
        results = function(*bare_args, **bare_kwargs)
    if type(results) is Tensor and args and type(args[0]) is SymbolicTensor:
        if formulas_of(args[0]) is not None:
            return results  # a known size, taken from a shape that also has unknown ones
    return Node(name, args, kwargs, results).outputs


def redirect_to_graph(op_name: str) -> Redirect:
    message = (
        f"{op_name} was given a symbolic tensor outside a layer. Only layers and the functions of "
        "layerkit.ops can be used between an Input and a Model: move this code into a layer."
    )
    return Redirect(message, add_function_node)


KerasTensor = SymbolicTensor
FUNCTIONS["mask_of"] = lambda x: x._keras_mask


def is_unknown(value: Any) -> bool:
    """Whether it has no value, as while a model's shapes are worked out."""
    return isinstance(value, SymbolicTensor | Dim)
