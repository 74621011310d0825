"""Losses: functions that give a value for each sample, and classes that weigh and reduce them."""

from layerkit.core.exports import export as _export
from layerkit.core.family import register_family as _register_family
from layerkit.core.functions import publish_all as _publish_all
from layerkit.losses.classes import (
    CTC as CTC,
    BinaryCrossentropy as BinaryCrossentropy,
    BinaryFocalCrossentropy as BinaryFocalCrossentropy,
    CategoricalCrossentropy as CategoricalCrossentropy,
    CategoricalFocalCrossentropy as CategoricalFocalCrossentropy,
    CategoricalGeneralizedCrossEntropy as CategoricalGeneralizedCrossEntropy,
    CategoricalHinge as CategoricalHinge,
    Circle as Circle,
    CosineSimilarity as CosineSimilarity,
    Dice as Dice,
    Hinge as Hinge,
    Huber as Huber,
    KLDivergence as KLDivergence,
    LogCosh as LogCosh,
    MeanAbsoluteError as MeanAbsoluteError,
    MeanAbsolutePercentageError as MeanAbsolutePercentageError,
    MeanSquaredError as MeanSquaredError,
    MeanSquaredLogarithmicError as MeanSquaredLogarithmicError,
    Poisson as Poisson,
    SparseCategoricalCrossentropy as SparseCategoricalCrossentropy,
    SparseCategoricalFocalCrossentropy as SparseCategoricalFocalCrossentropy,
    SquaredHinge as SquaredHinge,
    Tversky as Tversky,
)
from layerkit.losses.loss import Loss as Loss, LossFunctionWrapper as LossFunctionWrapper
from layerkit.losses.margins import (
    categorical_hinge as categorical_hinge,
    circle as circle,
    hinge as hinge,
    squared_hinge as squared_hinge,
)
from layerkit.losses.overlap import dice as dice, tversky as tversky
from layerkit.losses.probabilistic import (
    binary_crossentropy as binary_crossentropy,
    binary_focal_crossentropy as binary_focal_crossentropy,
    categorical_crossentropy as categorical_crossentropy,
    categorical_focal_crossentropy as categorical_focal_crossentropy,
    categorical_generalized_cross_entropy as categorical_generalized_cross_entropy,
    kl_divergence as kl_divergence,
    sparse_categorical_crossentropy as sparse_categorical_crossentropy,
    sparse_categorical_focal_crossentropy as sparse_categorical_focal_crossentropy,
)
from layerkit.losses.regression import (
    cosine_similarity as cosine_similarity,
    huber as huber,
    log_cosh as log_cosh,
    mean_absolute_error as mean_absolute_error,
    mean_absolute_percentage_error as mean_absolute_percentage_error,
    mean_squared_error as mean_squared_error,
    mean_squared_logarithmic_error as mean_squared_logarithmic_error,
    poisson as poisson,
)
from layerkit.losses.serialization import (
    ALIASES as _ALIASES,
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)
from layerkit.losses.transcription import ctc as ctc

_publish_all(globals(), "losses.", skip=[get, serialize, deserialize])
_register_family("losses", globals(), _ALIASES)
_export(__name__)
