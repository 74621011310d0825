"""Losses: functions that give a value for each sample, and classes that weigh and reduce them."""

from layerkit.core.exports import export as _export
from layerkit.core.functions import publish_all as _publish_all
from layerkit.losses.circle_loss import Circle as Circle, circle as circle
from layerkit.losses.ctc_loss import CTC as CTC, ctc as ctc
from layerkit.losses.hinge_losses import (
    CategoricalHinge as CategoricalHinge,
    Hinge as Hinge,
    SquaredHinge as SquaredHinge,
    categorical_hinge as categorical_hinge,
    hinge as hinge,
    squared_hinge as squared_hinge,
)
from layerkit.losses.loss import (
    Loss as Loss,
    LossFunctionWrapper as LossFunctionWrapper,
    Reduction as Reduction,
)
from layerkit.losses.overlap import (
    Dice as Dice,
    Tversky as Tversky,
    dice as dice,
    tversky as tversky,
)
from layerkit.losses.probabilistic import (
    BinaryCrossentropy as BinaryCrossentropy,
    BinaryFocalCrossentropy as BinaryFocalCrossentropy,
    CategoricalCrossentropy as CategoricalCrossentropy,
    CategoricalFocalCrossentropy as CategoricalFocalCrossentropy,
    CategoricalGeneralizedCrossEntropy as CategoricalGeneralizedCrossEntropy,
    KLDivergence as KLDivergence,
    SparseCategoricalCrossentropy as SparseCategoricalCrossentropy,
    SparseCategoricalFocalCrossentropy as SparseCategoricalFocalCrossentropy,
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
    CosineSimilarity as CosineSimilarity,
    Huber as Huber,
    LogCosh as LogCosh,
    MeanAbsoluteError as MeanAbsoluteError,
    MeanAbsolutePercentageError as MeanAbsolutePercentageError,
    MeanSquaredError as MeanSquaredError,
    MeanSquaredLogarithmicError as MeanSquaredLogarithmicError,
    Poisson as Poisson,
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
    deserialize as deserialize,
    get as get,
    serialize as serialize,
)

_publish_all(globals(), "losses.", skip=[get, serialize, deserialize])

# Keras 2's short names
mse = MSE = mean_squared_error
mae = MAE = mean_absolute_error
mape = MAPE = mean_absolute_percentage_error
msle = MSLE = mean_squared_logarithmic_error
kld = KLD = kullback_leibler_divergence = kl_divergence
logcosh = log_cosh

_export(__name__)
