"""Taking values by index, and putting them back."""

from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.dim import Shape, Size, is_known, public_shape, shapes_agree
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX, ITEM_BYTES
from layerkit.core.errors import DTypeError, OutOfRangeError, ShapeError
from layerkit.core.functions import publish
from layerkit.core.registry import Kernel, Op, Step, block_function
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.validation import as_axis, check_shape
from layerkit.ops.numpy.arithmetic import add
from layerkit.ops.numpy.creation import iota
from layerkit.ops.numpy.elementwise import broadcast_shapes
from layerkit.ops.numpy.joining import concatenate
from layerkit.ops.numpy.logic import where
from layerkit.ops.numpy.shapes import broadcast_to, ravel, reshape
from layerkit.ops.numpy.strides import around_axes

_NARROW = frozenset({"uint8", "int8", "int16"})


def _indices_rule(indices: Spec, **_: Any) -> Spec:
    if indices.dtype not in ("int32", "int64"):
        raise DTypeError(f"indices must be int32 or int64, got {indices}")
    return Spec(indices.shape, "int64")


def gather_rule(x: Spec, indices: Spec, axis: int, along: bool, wraps: bool) -> Spec:
    _indices_rule(indices)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    if not 0 <= axis < x.ndim:
        raise ShapeError(f"axis {axis} is out of range for {x}")
    if x.shape[axis] == 0 and is_known(indices.size) and indices.size:
        raise OutOfRangeError(f"axis {axis} of {x} is empty, so no index is in range")
    if not along:
        return Spec(check_shape(before + indices.shape + after), x.dtype)
    others = indices.shape[:axis] + indices.shape[axis + 1 :]
    if indices.ndim != x.ndim or not shapes_agree(others, before + after):
        raise ShapeError(f"indices {indices} may differ from {x} only along axis {axis}")
    return Spec(indices.shape, x.dtype)


def indexing_params(x: Spec, indices: Spec, axis: int, along: bool, wraps: bool) -> dict[str, int]:
    return {
        **around_axes(x.shape, axis, axis + 1),
        "count": indices.shape[axis] if along else indices.size,
        "along": along,
        "wraps": wraps,
        "index_bytes": ITEM_BYTES[indices.dtype],
    }


def index_fault(index: int, length: int, /, axis: int, wraps: bool, **_: Any) -> OutOfRangeError:
    return OutOfRangeError(
        f"index {index} is out of range for axis {axis} of size {length}: it must be in "
        f"[{-length * wraps}, {length})"
        + ". An Embedding's input_dim must be above the largest id."
        * (not wraps and index > 0)
    )


def _gather_kernel(_: Spec, x: Spec, indices: Spec, **how: Any) -> Kernel:
    params = indexing_params(x, indices, **how)
    return Kernel("gather", "any", item_bytes=ITEM_BYTES[x.dtype], **params)


def _gather_gradient(step: Step, upstream: Tensor) -> list[Any]:
    (x, indices), (axis, along, wraps) = step.inputs, step.attributes
    if axis == 0 and not along and not step.watched:
        return [RowGradient(indices, upstream, x._spec.shape, wraps), None]
    return [apply(SCATTER_ADD, (upstream, indices), (*step.attributes, x._spec.shape)), None]


def check_updates(updates: Spec, indices: Spec, x: Spec, **how: Any) -> Spec:
    wanted = gather_rule(x, indices, **how)
    if not shapes_agree(updates.shape, wanted.shape) or updates.dtype != x.dtype:
        raise ShapeError(f"expected updates of {wanted} for indices {indices}, got {updates}")
    return x


def scatter_kernel(
    output: Spec, indices: Spec, combine: str | None, has_base: bool, **how: Any
) -> Kernel:
    if output.dtype == COMPLEX and combine in (None, "add") and not how["along"]:
        output = Spec((*output.shape, 2), "float32")
    function = block_function(combine, output.dtype) if combine else 0
    params = indexing_params(output, indices, **how)
    return Kernel(
        "scatter",
        output.dtype,
        has_base=has_base,
        adds=combine == "add",
        combine=function,
        **params,
    )


def _scatter_add_rule(updates: Spec, indices: Spec, shape: Shape, **how: Any) -> Spec:
    if updates.dtype == "bool":
        raise DTypeError("booleans cannot be summed: cast them first")
    return check_updates(updates, indices, Spec(check_shape(shape), updates.dtype), **how)


def _first_places_rule(indices: Spec) -> Spec:
    if indices.dtype not in ("int32", "int64") or indices.ndim != 1:
        raise DTypeError(f"expected a vector of int32 or int64, got {indices}")
    check_places(indices.size)
    return Spec(indices.shape, "int32")


def check_places(length: Size) -> None:
    if is_known(length) and length >= 2**31:
        raise ShapeError(f"places along an axis of size {length} do not fit in int32")


# Each index picks a slice across `axis`; or with `along`, a single element, as in take_along_axis.
# With `wraps`, negative indices count from the end.
GATHER = Op(
    "gather",
    attributes=["axis", "along", "wraps"],
    rule=gather_rule,
    kernel=_gather_kernel,
    gradient=_gather_gradient,
    fault=index_fault,
)
# Zeros of `shape`, with each update added where a gather would find it. Inputs: updates, indices.
SCATTER_ADD = Op(
    "scatter_add",
    attributes=["axis", "along", "wraps", "shape"],
    rule=_scatter_add_rule,
    kernel=lambda y, _, indices, shape, **how: scatter_kernel(y, indices, "add", False, **how),
    gradient=lambda step, g: [apply(GATHER, (g, step.inputs[1]), step.attributes[:3]), None],
    fault=index_fault,
)
# Indices counted from the front, as int64. `axis` is only for the error.
CHECK_INDICES = Op(
    "check_indices",
    attributes=["axis", "length", "wraps"],
    rule=_indices_rule,
    kernel=lambda _, x, axis, **how: Kernel(
        "check_indices", "any", count=x.size, index_bytes=ITEM_BYTES[x.dtype], **how
    ),
    fault=index_fault,
)
# For each index, the first place that holds the same one.
FIRST_PLACES = Op(
    "first_places",
    rule=_first_places_rule,
    kernel=lambda _, x: Kernel(
        "first_places", "any", count=x.size, index_bytes=ITEM_BYTES[x.dtype]
    ),
)


class RowGradient(TensorLike):
    """The gradient of a table from which rows were taken. Used as a tensor, it turns dense."""

    __slots__ = ("_spec", "_indices", "_values", "_wraps")

    def __init__(self, indices: Tensor, values: Tensor, shape: Shape, wraps: bool = False) -> None:
        self._indices, self._values, self._wraps = indices, values, wraps
        self._spec = Spec(shape, values._spec.dtype)

    @property
    def indices(self) -> Tensor:
        """The rows that were taken, as a vector. They may repeat, and none is negative."""
        indices = ravel(self._indices)
        return indices % self._spec.shape[0] if self._wraps else indices

    @property
    def values(self) -> Tensor:
        """What each of `indices` adds to its row."""
        return reshape(self._values, (self._indices.size, *self._spec.shape[1:]))

    def _merged(self) -> tuple[Tensor, Tensor]:
        """Indices and values with each row's sum at its first place, and -1 and zeros at others."""
        indices = self.indices
        places, sums = summed_at_first_places(indices, self.values)
        return where(places == iota(places.size), indices, -1), sums

    def _as_tensor(self) -> Tensor:
        attributes = (0, False, self._wraps, self._spec.shape)
        return apply(SCATTER_ADD, (self._values, self._indices), attributes)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, RowGradient) or other.shape != self.shape:
            return add(self, other)
        indices = concatenate([self.indices, other.indices])
        return RowGradient(indices, concatenate([self.values, other.values]), self._spec.shape)

    def __repr__(self) -> str:
        return f"RowGradient(indices={self.indices}, values={self.values}, shape={self.shape})"


def as_indices(indices: Any) -> Tensor:
    if type(indices) is not Tensor:
        is_empty_list = isinstance(indices, list | tuple) and not indices
        indices = as_tensor(indices, "int32" if is_empty_list else None)
    return as_tensor(indices, "int32") if indices._spec.dtype in _NARROW else indices


def _embedding_lookup(table: Any, ids: Any) -> Tensor:
    """The table's row for each id. An id that is negative or too large is an error."""
    return apply(GATHER, (as_tensor(table), as_indices(ids)), (0, False, False))


# Registered by name, so that a type's rule can take it over.
embedding_lookup = publish("embedding_lookup", _embedding_lookup, __name__)


def flat_indices(
    indices: list[Tensor], sizes: Shape, wraps: bool = True, first_axis: int = 0
) -> Tensor:
    """One index into several axes merged, from an index into each. Each is checked by itself."""
    flat: Any = None
    for axis, (index, size) in enumerate(zip(indices, sizes), first_axis):
        checked = apply(CHECK_INDICES, (index,), (axis, size, wraps))
        flat = checked if flat is None else flat * size + checked
    return flat


def summed_at_first_places(indices: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """For each index the first place that holds it, and `values` summed at those places."""
    places = apply(FIRST_PLACES, (indices,))
    return places, apply(SCATTER_ADD, (values, places), (0, False, False, values._spec.shape))


def take(x: Any, indices: Any, axis: int | None = None) -> Tensor:
    """The slices at some places along an axis.

    Args:
        x: A tensor.
        indices: Integers of any shape, which takes that axis's place. Negative ones count from the
            end.
        axis: The axis; by default, the flattened tensor.
    """
    x = ravel(x) if axis is None else as_tensor(x)
    axis = 0 if axis is None else as_axis(axis, x._spec.ndim)
    return apply(GATHER, (x, as_indices(indices)), (axis, False, True))


def take_along_axis(x: Any, indices: Any, axis: int | None = None) -> Tensor:
    """For each index, the value at that place along `axis`. The other axes broadcast.

    Args:
        x: A tensor.
        indices: Integers, with as many axes as `x`.
        axis: The axis to pick along; by default, the flattened tensor.
    """
    if axis is None:
        return take(x, indices)
    x, indices = as_tensor(x), as_indices(indices)
    axis = as_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ShapeError(
            f"take_along_axis: expected indices with as many axes as shape {x.shape}, got "
            f"{public_shape(indices._spec.shape)}"
        )
    shapes = x._spec.shape, indices._spec.shape
    shared = broadcast_shapes(*[(*shape[:axis], 1, *shape[axis + 1 :]) for shape in shapes])
    x, indices = (
        broadcast_to(each, (*shared[:axis], shape[axis], *shared[axis + 1 :]))
        for each, shape in zip((x, indices), shapes)
    )
    return apply(GATHER, (x, indices), (axis, True, True))
