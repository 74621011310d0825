"""The means of losses, as metrics."""

from typing import Any

from layerkit.losses import margins, probabilistic, regression
from layerkit.metrics.means import _FunctionMean

__all__ = [
    "BinaryCrossentropy",
    "CategoricalCrossentropy",
    "CategoricalHinge",
    "Hinge",
    "KLDivergence",
    "LogCoshError",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanSquaredError",
    "MeanSquaredLogarithmicError",
    "Poisson",
    "SparseCategoricalCrossentropy",
    "SquaredHinge",
]


class _MeanLoss(_FunctionMean):
    """Its name is by default its function's."""

    _direction = "down"

    def __init__(self, name: str | None = None, dtype: Any = None) -> None:
        self._setup(name or self.fn.__name__, dtype)


class MeanSquaredError(_MeanLoss):
    """The mean of `losses.mean_squared_error`."""

    fn = staticmethod(regression.mean_squared_error)


class MeanAbsoluteError(_MeanLoss):
    """The mean of `losses.mean_absolute_error`."""

    fn = staticmethod(regression.mean_absolute_error)


class MeanAbsolutePercentageError(_MeanLoss):
    """The mean of `losses.mean_absolute_percentage_error`."""

    fn = staticmethod(regression.mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(_MeanLoss):
    """The mean of `losses.mean_squared_logarithmic_error`."""

    fn = staticmethod(regression.mean_squared_logarithmic_error)


class LogCoshError(_MeanLoss):
    """The mean of `losses.log_cosh`."""

    fn = staticmethod(regression.log_cosh)

    def __init__(self, name: str | None = "logcosh", dtype: Any = None) -> None:
        self._setup(name, dtype)


class Poisson(_MeanLoss):
    """The mean of `losses.poisson`."""

    fn = staticmethod(regression.poisson)


class Hinge(_MeanLoss):
    """The mean of `losses.hinge`."""

    fn = staticmethod(margins.hinge)


class SquaredHinge(_MeanLoss):
    """The mean of `losses.squared_hinge`."""

    fn = staticmethod(margins.squared_hinge)


class CategoricalHinge(_MeanLoss):
    """The mean of `losses.categorical_hinge`."""

    fn = staticmethod(margins.categorical_hinge)


class KLDivergence(_MeanLoss):
    """The mean of `losses.kl_divergence`."""

    fn = staticmethod(probabilistic.kl_divergence)


class BinaryCrossentropy(_MeanLoss):
    """The mean of `losses.binary_crossentropy`."""

    fn = staticmethod(probabilistic.binary_crossentropy)

    def __init__(
        self,
        name: str | None = "binary_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
    ) -> None:
        self._setup(name, dtype, from_logits=from_logits, label_smoothing=label_smoothing)


class CategoricalCrossentropy(_MeanLoss):
    """The mean of `losses.categorical_crossentropy`."""

    fn = staticmethod(probabilistic.categorical_crossentropy)

    def __init__(
        self,
        name: str | None = "categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        label_smoothing: float = 0,
        axis: int = -1,
    ) -> None:
        self._setup(
            name, dtype, from_logits=from_logits, label_smoothing=label_smoothing, axis=axis
        )


class SparseCategoricalCrossentropy(_MeanLoss):
    """The mean of `losses.sparse_categorical_crossentropy`."""

    fn = staticmethod(probabilistic.sparse_categorical_crossentropy)

    def __init__(
        self,
        name: str | None = "sparse_categorical_crossentropy",
        dtype: Any = None,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
    ) -> None:
        self._setup(name, dtype, from_logits=from_logits, ignore_class=ignore_class, axis=axis)
