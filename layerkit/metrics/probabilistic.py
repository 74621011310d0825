"""The means of the losses between distributions."""

from typing import Any

from layerkit.losses.probabilistic import (
    binary_crossentropy,
    categorical_crossentropy,
    kl_divergence,
    sparse_categorical_crossentropy,
)
from layerkit.losses.regression import poisson
from layerkit.metrics.reduction import MeanLoss, configure_mean


class Poisson(MeanLoss):
    """The mean of `losses.poisson`."""

    fn = staticmethod(poisson)


class KLDivergence(MeanLoss):
    """The mean of `losses.kl_divergence`."""

    fn = staticmethod(kl_divergence)


class BinaryCrossentropy(MeanLoss):
    """The mean of `losses.binary_crossentropy`."""

    fn = staticmethod(binary_crossentropy)

    def __init__(
        self,
        name: str | None = "binary_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
    ) -> None:
        configure_mean(self, name, dtype, from_logits=from_logits, label_smoothing=label_smoothing)


class CategoricalCrossentropy(MeanLoss):
    """The mean of `losses.categorical_crossentropy`."""

    fn = staticmethod(categorical_crossentropy)

    def __init__(
        self,
        name: str | None = "categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
        axis: int = -1,
    ) -> None:
        configure_mean(
            self, name, dtype, from_logits=from_logits, label_smoothing=label_smoothing, axis=axis
        )


class SparseCategoricalCrossentropy(MeanLoss):
    """The mean of `losses.sparse_categorical_crossentropy`."""

    fn = staticmethod(sparse_categorical_crossentropy)

    def __init__(
        self,
        name: str | None = "sparse_categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
    ) -> None:
        configure_mean(
            self, name, dtype, from_logits=from_logits, ignore_class=ignore_class, axis=axis
        )
