"""What the layers that merge several inputs have in common."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar

from layerkit import ops
from layerkit.core.errors import ArgumentError, ShapeError, add_advice
from layerkit.core.tree import describe, is_nest
from layerkit.layers.base.masks import SavesMaskSettings, mask_over_features


class BaseMerge(SavesMaskSettings):
    _lk_mask_settings = ("supports_masking", "intersects_masks")
    # As before Keras 3.4: a step is masked if it is in any input, and masked values are merged too.
    intersects_masks = False
    _lk_count: ClassVar[int | None] = None  # of the inputs, if it is fixed


def checked_inputs(layer: BaseMerge, inputs: Any) -> list[Any]:
    is_list = isinstance(inputs, list | tuple) and inputs and not any(map(is_nest, inputs))
    if not is_list or layer._lk_count not in (None, len(inputs)):
        wanted = f"a list of {layer._lk_count or 'some'} tensors, as in layer([x, y])"
        raise ArgumentError(f"expected {wanted}; got {describe(inputs)}")
    return [x if hasattr(x, "_spec") else ops.convert_to_tensor(x) for x in inputs]


def check_masks(inputs: Any, mask: Any) -> None:
    if mask is not None and not (is_nest(mask) and is_nest(inputs) and len(mask) == len(inputs)):
        raise ArgumentError(
            f"expected a list of inputs and a mask for each, got {describe(inputs)} and "
            f"{describe(mask)}"
        )


def widened(x: Any) -> Any:
    """Small integers as int32, so that sums and products of pixels or samples do not wrap."""
    return ops.cast(x, "int32") if x._spec.dtype in ("uint8", "int8", "int16") else x


def skipped_by(layer: BaseMerge, x: Any) -> Any:
    """The mask by which an input takes no part in a product or an extreme, or None."""
    return None if layer.intersects_masks else mask_over_features(x)


class ElementwiseMerge(BaseMerge):
    _lk_combine: ClassVar[Callable[[Any, Any], Any]]

    def call(self, inputs: Any) -> Any:
        inputs = checked_inputs(self, inputs)
        rank = max(x.ndim for x in inputs)
        try:
            return self._lk_merge([_of_rank(x, rank) for x in inputs])
        except ShapeError as error:
            add_advice(error, "Bring the inputs to one shape, as with a Dense, or use Concatenate.")
            raise

    def _lk_merge(self, inputs: list[Any]) -> Any:
        return functools.reduce(type(self)._lk_combine, map(widened, inputs))

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        """A step is masked if it is in every input."""
        check_masks(inputs, mask)
        masks = [each for each in mask or () if each is not None]
        if not masks or (len(masks) < len(mask) and not self.intersects_masks):
            return None
        return functools.reduce(ops.logical_and if self.intersects_masks else ops.logical_or, masks)


def _of_rank(x: Any, rank: int) -> Any:
    return x if x.ndim in (0, rank) else ops.expand_dims(x, tuple(range(1, 1 + rank - x.ndim)))


class ExtremeMerge(ElementwiseMerge):
    def _lk_merge(self, inputs: list[Any]) -> Any:
        best, best_mask = inputs[0], skipped_by(self, inputs[0])
        for x in inputs[1:]:
            if (mask := skipped_by(self, x)) is not None:
                x = ops.where(mask, x, best)
            if best_mask is not None:
                best = ops.where(best_mask, best, x)
            best, best_mask = (
                type(self)._lk_combine(best, x),
                self.compute_mask([x, best], [mask, best_mask]),
            )
        return best
