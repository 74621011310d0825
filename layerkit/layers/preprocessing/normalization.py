"""The Normalization layer."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError, StateError
from layerkit.core.serialization import deserialize
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis
from layerkit.data.batching import Batch
from layerkit.data.dataset import Dataset
from layerkit.layers.preprocessing import adapt_data
from layerkit.layers.preprocessing.adaptable import AdaptableLayer, adapt, progress_title
from layerkit.layers.preprocessing.rescaling import plain_numbers

_CHUNK_VALUES = 2**20
_ROUNDING = 2.0**-50


class Normalization(AdaptableLayer):
    """(x - mean) / sqrt(variance), with statistics that are given or come from `adapt`.

    A feature that is constant gets the variance 1, so that a later change in it is not magnified.

    Args:
        axis: The axis or axes along which each place has its own statistics. None gives one mean
            and one variance.
        mean: A fixed mean, in place of `adapt`: a number, or one for each place.
        variance: The variance that goes with it.
        invert: Whether to undo the normalization instead.

    Output shape:
        The input's.

    Example:
        ```python
        import layerkit as keras

        layer = keras.layers.Normalization()
        layer.adapt([[1.0, 10.0], [3.0, 30.0]])
        assert layer([[3.0, 20.0]]).tolist() == [[1.0, 0.0]]
        ```
    """

    supports_masking = True
    _lk_untracked = frozenset({"_lk_fixed"})

    def __init__(
        self,
        axis: Any = -1,
        mean: Any = None,
        variance: Any = None,
        invert: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if (mean is None) != (variance is None):
            raise ArgumentError("give both mean and variance, or neither")
        if variance is not None and np.min(variance) < 0:
            raise ArgumentError(f"a variance cannot be negative, got {np.min(variance)}")
        if variance is not None and not np.all(variance):
            variance = np.where(np.equal(variance, 0), 1.0, variance)
        self.axis = () if axis is None else tuple(axis) if np.ndim(axis) else (axis,)
        self._lk_given = {"mean": plain_numbers(mean), "variance": plain_numbers(variance)}
        self._lk_fixed: list[Tensor] | None = None
        self.invert = invert

    def _lk_config_value(self, name: str) -> Any:
        return self._lk_given[name] if name in self._lk_given else super()._lk_config_value(name)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        layer = super().from_config(config)
        if config.get("variance") is not None:  # a model keeps the scale that it was trained with
            layer._lk_given["variance"] = plain_numbers(deserialize(config["variance"]))
        return layer

    def build(self, input_shape: tuple[Any, ...]) -> None:
        kept = _kept_axes(self, len(input_shape))
        if any(input_shape[axis] is None for axis in kept):
            raise ShapeError(
                f"the axes {self.axis} must have known sizes, but the input's shape is "
                f"{tuple(input_shape)}. For a single feature pass axis=None."
            )
        shape = tuple(input_shape[axis] for axis in kept)
        self._lk_layout = tuple(
            size if axis in kept else 1 for axis, size in enumerate(input_shape)
        )
        if self._lk_given["mean"] is not None:
            self._lk_fixed = [_spread(self, name, shape) for name in self._lk_given]
            return
        self.adapt_mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
        self.adapt_variance = self.add_weight(shape, "ones", trainable=False, name="variance")
        # Unused, as in Keras, whose files have a place for it.
        self.count = self.add_weight((), "zeros", "int64", trainable=False, name="count")

    @property
    def mean(self) -> Tensor:
        """The mean, shaped to broadcast against the input."""
        return ops.reshape(_statistics(self)[0], self._lk_layout)

    @property
    def variance(self) -> Tensor:
        """The variance, shaped to broadcast against the input."""
        return ops.reshape(_statistics(self)[1], self._lk_layout)

    def adapt(self, data: Any) -> None:
        """Sets the statistics to those of the data.

        Args:
            data: An array, a list or a table; or a Dataset or other source of batches.
        """
        stages = data._stage.upstream() if isinstance(data, Dataset) else None
        if stages and not any(isinstance(stage, Batch) for stage in stages):
            data = map(functools.partial(_example_as_batch, self), adapt_data.pieces(data))
        adapt(self, data)

    @property
    def _lk_is_adapted(self) -> bool:
        return bool(self.built or self._lk_given["mean"] is not None or self._lk_restore)

    def _lk_tallied(self, tally: Any, piece: Any) -> Any:
        if self._lk_given["mean"] is not None:
            raise StateError("this layer was given its mean and variance, so it cannot adapt")
        firsts = (as_tensor(x, "float64") for x in (0, 0, math.inf, -math.inf))
        seen, mean, squares, least, most = tally or (0, *firsts)
        with isolated():
            for chunk in _chunks(self, piece):
                x = as_tensor(chunk, "float64")
                axes = tuple(set(range(x.ndim)) - set(_kept_axes(self, x.ndim)))
                count = math.prod(x.shape[axis] for axis in axes)
                # Merging deviations, not raw sums of squares, stays exact for large means.
                shift, total = ops.mean(x, axes) - mean, seen + count
                squares += ops.var(x, axes) * count + shift * shift * (seen * count / total)
                seen, mean = total, mean + shift * (count / total)
                least = ops.minimum(least, ops.min(x, axes))
                most = ops.maximum(most, ops.max(x, axes))
        return seen, mean, squares, least, most

    def _lk_take(self, tally: Any) -> None:
        if tally is None or not tally[0]:
            raise ArgumentError("cannot adapt to data that is empty")
        seen, mean, squares, least, most = tally
        with isolated():
            self.adapt_mean.assign(mean)
            # Values that differ only by rounding, as 0.1 + 0.2 and 0.3 do, are constant too.
            is_constant = most - least <= abs(mean) * _ROUNDING
            self.adapt_variance.assign(ops.where(is_constant, 1.0, squares / seen))

    def call(self, inputs: Any) -> Tensor:
        x = ops.cast(inputs, self.dtype)
        mean, variance = _statistics(self)
        if mean.size == 1 and x.ndim <= 1:
            layout = [1] * x.ndim
        else:
            _check(self, x.shape)
            sizes = dict(zip(_kept_axes(self, x.ndim), mean.shape))
            layout = [sizes.get(axis, 1) for axis in range(min(sizes, default=x.ndim), x.ndim)]
        mean, variance = ops.reshape(mean, layout), ops.reshape(variance, layout)
        deviation = ops.maximum(ops.sqrt(variance), epsilon())
        return mean + x * deviation if self.invert else (x - mean) / deviation


def _kept_axes(layer: Normalization, rank: int) -> list[int]:
    return sorted({as_axis(axis, rank) for axis in layer.axis})


def _spread(layer: Normalization, name: str, shape: tuple[int, ...]) -> Tensor:
    values = np.asarray(layer._lk_given[name])
    try:
        fits = values.size == math.prod(shape) and values.ndim != len(shape)
        values = values.reshape(shape) if fits else np.broadcast_to(values, shape)
    except ValueError:
        raise ShapeError(f"expected a {name} of shape {shape}, got {values.shape}") from None
    return as_tensor(values, layer.dtype)


def _statistics(layer: Normalization) -> list[Any]:
    if not layer.built:
        raise StateError(f"the layer {layer.name!r} has no statistics yet: call adapt first")
    return layer._lk_fixed or [layer.adapt_mean, layer.adapt_variance]


def _example_as_batch(layer: Normalization, example: Any) -> Any:
    array = adapt_data.numbers(example)
    return np.reshape(array, (1, -1) if layer.axis else -1) if array.ndim <= 1 else array


def _chunks(layer: Normalization, piece: Any) -> Iterator[Any]:
    array = adapt_data.numbers(piece)
    if not array.ndim:
        array = _example_as_batch(layer, array)
    elif array.ndim == 1 and layer.axis:  # a column, or one example of a known width
        array = np.reshape(array, (-1, math.prod(layer._lk_layout) if layer.built else 1))
    kept = _kept_axes(layer, array.ndim)
    if not layer.built:
        layer.build((array.shape[0] if 0 in kept else None, *array.shape[1:]))
    _check(layer, array.shape)
    if array.size:
        most = array.size if 0 in kept else _CHUNK_VALUES
        yield from adapt_data.finite_chunks(array, most, piece, progress_title(layer))


def _check(layer: Normalization, shape: tuple[Any, ...]) -> None:
    sizes = [shape[axis] for axis in _kept_axes(layer, len(shape))]
    wanted = _statistics(layer)[0].shape
    if len(sizes) != len(wanted) or any(a not in (None, b) for a, b in zip(sizes, wanted)):
        raise ShapeError(
            f"the statistics have shape {wanted} along the axes {layer.axis}, but the data has "
            f"shape {tuple(shape)}"
        )
