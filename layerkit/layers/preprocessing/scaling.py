"""Layers that shift and scale features."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from layerkit import ops
from layerkit.core.context import isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError, ShapeError, StateError
from layerkit.core.settings import epsilon
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_axis
from layerkit.data import Dataset
from layerkit.data.batching import Batch
from layerkit.layers.layer import Layer
from layerkit.layers.preprocessing import adapting

__all__ = ["Normalization", "Rescaling"]

_CHUNK_VALUES = 2**20


def _plain(value: Any) -> Any:
    """A number, or nested lists of them, as Keras's configs have."""
    return None if value is None else np.asarray(value, "float64").tolist()


class Rescaling(Layer):
    """x * scale + offset, as floats. Each may be a number, or one for each channel."""

    supports_masking = True

    def __init__(self, scale: Any, offset: Any = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale, self.offset = _plain(scale), _plain(offset)

    def call(self, inputs: Any) -> Tensor:
        scaled = ops.multiply(ops.cast(inputs, self.dtype), self.scale)
        return scaled if self.offset == 0 else ops.add(scaled, self.offset)


class Normalization(Layer):
    """(x - mean) / sqrt(variance), with statistics that are given or come from `adapt`.

    Args:
        axis: The axis or axes along which each place has its own statistics. None gives one mean
            and one variance.
        mean, variance: Fixed statistics, in place of `adapt`.
        invert: Whether to undo the normalization instead.
    """

    supports_masking = True
    _untracked = frozenset({"_fixed"})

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
        self.axis = () if axis is None else tuple(axis) if np.ndim(axis) else (axis,)
        self._given = {"mean": _plain(mean), "variance": _plain(variance)}
        self._fixed: list[Tensor] | None = None
        self.invert = invert

    def _config_value(self, name: str) -> Any:
        return self._given[name] if name in self._given else super()._config_value(name)

    def _kept_axes(self, rank: int) -> list[int]:
        return sorted({as_axis(axis, rank) for axis in self.axis})

    def build(self, input_shape: tuple[Any, ...]) -> None:
        kept = self._kept_axes(len(input_shape))
        if any(input_shape[axis] is None for axis in kept):
            raise ShapeError(
                f"the axes {self.axis} must have known sizes, but the input's shape is "
                f"{tuple(input_shape)}. For a single feature pass axis=None."
            )
        shape = tuple(input_shape[axis] for axis in kept)
        self._layout = tuple(size if axis in kept else 1 for axis, size in enumerate(input_shape))
        if self._given["mean"] is not None:
            self._fixed = [self._spread(name, shape) for name in self._given]
            return
        self.adapt_mean = self.add_weight(shape, "zeros", trainable=False, name="mean")
        self.adapt_variance = self.add_weight(shape, "ones", trainable=False, name="variance")
        # Unused, as in Keras, whose files have a place for it.
        self.count = self.add_weight((), "zeros", "int64", trainable=False, name="count")

    def _spread(self, name: str, shape: tuple[int, ...]) -> Tensor:
        values = np.asarray(self._given[name])
        try:
            fits = values.size == math.prod(shape) and values.ndim != len(shape)
            values = values.reshape(shape) if fits else np.broadcast_to(values, shape)
        except ValueError:
            raise ShapeError(f"expected a {name} of shape {shape}, got {values.shape}") from None
        return as_tensor(values, self.dtype)

    def _statistics(self) -> list[Any]:
        if not self.built:
            raise StateError(f"the layer {self.name!r} has no statistics yet: call adapt first")
        return self._fixed or [self.adapt_mean, self.adapt_variance]

    @property
    def mean(self) -> Tensor:
        """The mean, shaped to broadcast against the input."""
        return ops.reshape(self._statistics()[0], self._layout)

    @property
    def variance(self) -> Tensor:
        """The variance, shaped to broadcast against the input."""
        return ops.reshape(self._statistics()[1], self._layout)

    def adapt(self, data: Any) -> None:
        """Sets the statistics to those of an array, a list, a table or a dataset."""
        if self._given["mean"] is not None:
            raise StateError("this layer was given its mean and variance, so it cannot adapt")
        seen, mean, squares = 0, as_tensor(0, "float64"), as_tensor(0, "float64")
        with isolated():
            for chunk in self._chunks(data):
                x = as_tensor(chunk, "float64")
                axes = tuple(set(range(x.ndim)) - set(self._kept_axes(x.ndim)))
                count = math.prod(x.shape[axis] for axis in axes)
                # Merging deviations, not raw sums of squares, stays exact for large means.
                shift, total = ops.mean(x, axes) - mean, seen + count
                squares += ops.var(x, axes) * count + shift * shift * (seen * count / total)
                seen, mean = total, mean + shift * (count / total)
            if not seen:
                raise ArgumentError("cannot adapt to data that is empty")
            self.adapt_mean.assign(mean)
            self.adapt_variance.assign(squares / seen)

    def _chunks(self, data: Any) -> Iterator[Any]:
        stages = data._stage.upstream() if isinstance(data, Dataset) else None
        is_unbatched = stages and not any(isinstance(stage, Batch) for stage in stages)
        for piece in adapting.pieces(data):
            array = adapting.numbers(piece)
            if not array.ndim or (array.ndim == 1 and is_unbatched):
                array = np.reshape(array, (1, -1) if self.axis else -1)
            elif array.ndim == 1 and self.axis:  # a column, or one example of a known width
                array = np.reshape(array, (-1, math.prod(self._layout) if self.built else 1))
            kept = self._kept_axes(array.ndim)
            if not self.built:
                self.build((array.shape[0] if 0 in kept else None, *array.shape[1:]))
            self._check(array.shape)
            if array.size:
                most = array.size if 0 in kept else _CHUNK_VALUES
                yield from adapting.finite_chunks(array, most, piece)

    def _check(self, shape: tuple[Any, ...]) -> None:
        sizes = [shape[axis] for axis in self._kept_axes(len(shape))]
        wanted = self._statistics()[0].shape
        if len(sizes) != len(wanted) or any(a not in (None, b) for a, b in zip(sizes, wanted)):
            raise ShapeError(
                f"the statistics have shape {wanted} along the axes {self.axis}, but the data has "
                f"shape {tuple(shape)}"
            )

    def call(self, inputs: Any) -> Tensor:
        x = ops.cast(inputs, self.dtype)
        mean, variance = self._statistics()
        if mean.size == 1 and x.ndim <= 1:
            layout = [1] * x.ndim
        else:
            self._check(x.shape)
            sizes = dict(zip(self._kept_axes(x.ndim), mean.shape))
            layout = [sizes.get(axis, 1) for axis in range(min(sizes, default=x.ndim), x.ndim)]
        mean, variance = ops.reshape(mean, layout), ops.reshape(variance, layout)
        deviation = ops.maximum(ops.sqrt(variance), epsilon())
        return mean + x * deviation if self.invert else (x - mean) / deviation
