"""The losses as classes. Each takes its function's options, and those of `Loss`."""

from typing import Any

from layerkit.core.errors import ArgumentError
from layerkit.losses import margins, overlap, probabilistic, regression, transcription
from layerkit.losses.loss import MEAN, _FunctionLoss

__all__ = [
    "BinaryCrossentropy",
    "BinaryFocalCrossentropy",
    "CTC",
    "CategoricalCrossentropy",
    "CategoricalFocalCrossentropy",
    "CategoricalGeneralizedCrossEntropy",
    "CategoricalHinge",
    "Circle",
    "CosineSimilarity",
    "Dice",
    "Hinge",
    "Huber",
    "KLDivergence",
    "LogCosh",
    "MeanAbsoluteError",
    "MeanAbsolutePercentageError",
    "MeanSquaredError",
    "MeanSquaredLogarithmicError",
    "Poisson",
    "SparseCategoricalCrossentropy",
    "SparseCategoricalFocalCrossentropy",
    "SquaredHinge",
    "Tversky",
]


class _PlainLoss(_FunctionLoss):
    """One with no options. Its name is by default its function's."""

    def __init__(
        self, reduction: str | None = MEAN, name: str | None = None, dtype: Any = None
    ) -> None:
        self._setup(reduction, name or self.fn.__name__, dtype)


class MeanSquaredError(_PlainLoss):
    """`mean_squared_error` with weights and a reduction."""

    fn = staticmethod(regression.mean_squared_error)


class MeanAbsoluteError(_PlainLoss):
    """`mean_absolute_error` with weights and a reduction."""

    fn = staticmethod(regression.mean_absolute_error)


class MeanAbsolutePercentageError(_PlainLoss):
    """`mean_absolute_percentage_error` with weights and a reduction."""

    fn = staticmethod(regression.mean_absolute_percentage_error)


class MeanSquaredLogarithmicError(_PlainLoss):
    """`mean_squared_logarithmic_error` with weights and a reduction."""

    fn = staticmethod(regression.mean_squared_logarithmic_error)


class Huber(_FunctionLoss):
    """`huber` with weights and a reduction."""

    fn = staticmethod(regression.huber)

    def __init__(
        self,
        delta: float = 1.0,
        reduction: str | None = MEAN,
        name: str | None = "huber_loss",
        dtype: Any = None,
    ) -> None:
        self._setup(reduction, name, dtype, delta=delta)


class LogCosh(_PlainLoss):
    """`log_cosh` with weights and a reduction."""

    fn = staticmethod(regression.log_cosh)


class Poisson(_PlainLoss):
    """`poisson` with weights and a reduction."""

    fn = staticmethod(regression.poisson)


class CosineSimilarity(_FunctionLoss):
    """`cosine_similarity` with weights and a reduction."""

    fn = staticmethod(regression.cosine_similarity)

    def __init__(
        self,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "cosine_similarity",
        dtype: Any = None,
    ) -> None:
        self._setup(reduction, name, dtype, axis=axis)


class BinaryCrossentropy(_FunctionLoss):
    """`binary_crossentropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.binary_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "binary_crossentropy",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction,
            name,
            dtype,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class BinaryFocalCrossentropy(_FunctionLoss):
    """`binary_focal_crossentropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.binary_focal_crossentropy)

    def __init__(
        self,
        apply_class_balancing: bool = False,
        alpha: float = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "binary_focal_crossentropy",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction,
            name,
            dtype,
            apply_class_balancing=apply_class_balancing,
            alpha=alpha,
            gamma=gamma,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class CategoricalCrossentropy(_FunctionLoss):
    """`categorical_crossentropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.categorical_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "categorical_crossentropy",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction,
            name,
            dtype,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class CategoricalFocalCrossentropy(_FunctionLoss):
    """`categorical_focal_crossentropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.categorical_focal_crossentropy)

    def __init__(
        self,
        alpha: Any = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        label_smoothing: float = 0.0,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "categorical_focal_crossentropy",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction,
            name,
            dtype,
            alpha=alpha,
            gamma=gamma,
            from_logits=from_logits,
            label_smoothing=label_smoothing,
            axis=axis,
        )


class SparseCategoricalCrossentropy(_FunctionLoss):
    """`sparse_categorical_crossentropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.sparse_categorical_crossentropy)

    def __init__(
        self,
        from_logits: bool = False,
        ignore_class: int | None = None,
        reduction: str | None = MEAN,
        axis: int = -1,
        label_smoothing: float = 0.0,
        name: str | None = "sparse_categorical_crossentropy",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction,
            name,
            dtype,
            from_logits=from_logits,
            ignore_class=ignore_class,
            axis=axis,
            label_smoothing=label_smoothing,
        )


class SparseCategoricalFocalCrossentropy(_FunctionLoss):
    """`sparse_categorical_focal_crossentropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.sparse_categorical_focal_crossentropy)

    def __init__(
        self,
        alpha: Any = 0.25,
        gamma: float = 2.0,
        from_logits: bool = False,
        ignore_class: int | None = None,
        axis: int = -1,
        reduction: str | None = MEAN,
        name: str | None = "sparse_categorical_focal_crossentropy",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction,
            name,
            dtype,
            alpha=alpha,
            gamma=gamma,
            from_logits=from_logits,
            ignore_class=ignore_class,
            axis=axis,
        )


class CategoricalGeneralizedCrossEntropy(_FunctionLoss):
    """`categorical_generalized_cross_entropy` with weights and a reduction."""

    fn = staticmethod(probabilistic.categorical_generalized_cross_entropy)

    def __init__(
        self,
        q: float = 0.5,
        reduction: str | None = MEAN,
        name: str | None = "categorical_generalized_cross_entropy",
        dtype: Any = None,
    ) -> None:
        if not 0 < q < 1:
            raise ArgumentError(f"q must be between 0 and 1, got {q}")
        self._setup(reduction, name, dtype, q=q)


class KLDivergence(_PlainLoss):
    """`kl_divergence` with weights and a reduction."""

    fn = staticmethod(probabilistic.kl_divergence)


class Hinge(_PlainLoss):
    """`hinge` with weights and a reduction."""

    fn = staticmethod(margins.hinge)


class SquaredHinge(_PlainLoss):
    """`squared_hinge` with weights and a reduction."""

    fn = staticmethod(margins.squared_hinge)


class CategoricalHinge(_PlainLoss):
    """`categorical_hinge` with weights and a reduction."""

    fn = staticmethod(margins.categorical_hinge)


class Circle(_FunctionLoss):
    """`circle` with weights and a reduction."""

    fn = staticmethod(margins.circle)

    def __init__(
        self,
        gamma: float = 80.0,
        margin: float = 0.4,
        remove_diagonal: bool = True,
        reduction: str | None = MEAN,
        name: str | None = "circle",
        dtype: Any = None,
    ) -> None:
        self._setup(
            reduction, name, dtype, gamma=gamma, margin=margin, remove_diagonal=remove_diagonal
        )


class Dice(_FunctionLoss):
    """`dice` with weights and a reduction."""

    fn = staticmethod(overlap.dice)

    def __init__(
        self,
        reduction: str | None = MEAN,
        name: str | None = "dice",
        axis: Any = None,
        dtype: Any = None,
    ) -> None:
        self._setup(reduction, name, dtype, axis=axis)


class Tversky(_FunctionLoss):
    """`tversky` with weights and a reduction."""

    fn = staticmethod(overlap.tversky)

    def __init__(
        self,
        alpha: float = 0.5,
        beta: float = 0.5,
        reduction: str | None = MEAN,
        name: str | None = "tversky",
        axis: Any = None,
        dtype: Any = None,
    ) -> None:
        self._setup(reduction, name, dtype, alpha=alpha, beta=beta, axis=axis)


class CTC(_PlainLoss):
    """`ctc` with weights and a reduction."""

    fn = staticmethod(transcription.ctc)
