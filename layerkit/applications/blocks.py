"""The pieces that the families are built from."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from layerkit import layers
from layerkit.core.symbolic import SymbolicTensor
from layerkit.core.validation import is_channels_first
from layerkit.layers.base.layer import Layer

Features: TypeAlias = SymbolicTensor
WindowSize: TypeAlias = int | tuple[int, int]

_RELU = functools.partial(layers.Activation, "relu")


@dataclass(frozen=True)
class Blocks:
    """How one family sets up and names its convolutions, and the layers that follow them.

    Attributes:
        suffixes: What a unit's name takes for its convolution, normalization and activation. A
            layer is numbered instead if its suffix or the unit's name is None.
    """

    suffixes: tuple[str, str, str | None] = ("_conv", "_bn", "_relu")
    normalization: Callable[..., Layer] = layers.BatchNormalization
    activation: Callable[..., Layer] = _RELU
    initializer: Any = "glorot_uniform"
    use_bias: bool = False

    def conv(
        self, x: Features, filters: int, size: WindowSize = 1, strides: int = 1, **options: Any
    ) -> Features:
        options = {"padding": "same", "use_bias": self.use_bias, **options}
        initializer = self.initializer
        return layers.Conv2D(filters, size, strides, kernel_initializer=initializer, **options)(x)

    def depthwise(
        self, x: Features, size: int, strides: int, padding: str, **options: Any
    ) -> Features:
        options.update(use_bias=False, depthwise_initializer=self.initializer)
        return layers.DepthwiseConv2D(size, strides, padding, **options)(x)

    def normalize(self, x: Features, name: str | None = None) -> Features:
        return self.normalization(channel_axis(), name=name)(x)

    def activate(self, x: Features, name: str | None = None) -> Features:
        return self.activation(name=name)(x)

    def normalize_and_activate(self, x: Features, unit: str | None) -> Features:
        return self.activate(self.normalize(x, self._name(unit, 1)), self._name(unit, 2))

    def unit(
        self,
        x: Features,
        name: str | None,
        filters: int,
        size: WindowSize = 1,
        strides: int = 1,
        padding: str = "same",
        linear: bool = False,
    ) -> Features:
        """A convolution, its normalization and, unless the unit is linear, its activation."""
        x = self.conv(x, filters, size, strides, padding=padding, name=self._name(name, 0))
        if linear:
            return self.normalize(x, self._name(name, 1))
        return self.normalize_and_activate(x, name)

    def _name(self, unit: str | None, place: int) -> str | None:
        suffix = self.suffixes[place]
        return None if unit is None or suffix is None else unit + suffix


def padded(x: Features, size: int, strides: int, name: str) -> tuple[Features, str]:
    """The input and the padding for a window that keeps the size, or with stride 2 halves it.

    A strided window gets its zeros from a layer of their own. An unknown size is taken to be even.
    """
    if strides == 1:
        return x, "same"
    half = size // 2
    padding = tuple((half - 1 + (side or 0) % 2, half) for side in sides(x))
    return layers.ZeroPadding2D(padding, name=name)(x), "valid"


def separable(
    x: Features, filters: int, size: int, name: str, strides: int = 1, padding: str = "same"
) -> Features:
    return layers.SeparableConv2D(filters, size, strides, padding, use_bias=False, name=name)(x)


def concatenate(parts: list[Features], name: str | None = None) -> Features:
    return layers.Concatenate(channel_axis(), name=name)(parts)


def channel_axis() -> int:
    return 1 if is_channels_first(None) else -1


def channels(x: Features) -> int:
    return x._spec.shape[channel_axis()]


def sides(x: Features) -> tuple[int | None, ...]:
    return x.shape[2:] if is_channels_first(None) else x.shape[1:3]


def laid_out(height: int | None, width: int | None, depth: int | None) -> tuple[Any, ...]:
    """The shape of an image in the layout that `config.image_data_format` gives."""
    return (depth, height, width) if is_channels_first(None) else (height, width, depth)


def nearest_width(filters: float) -> int:
    """The nearest multiple of 8, which suits vector units."""
    return max(8, int(filters + 4) // 8 * 8)


def rounded_width(filters: float) -> int:
    """The nearest multiple of 8, or the next one if that would lose more than a tenth."""
    nearest = nearest_width(filters)
    return nearest + 8 * (nearest < 0.9 * filters)
