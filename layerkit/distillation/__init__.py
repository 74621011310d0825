"""Training a small model on a large one's outputs."""

from layerkit.core.exports import export as _export
from layerkit.distillation.distiller import Distiller as Distiller
from layerkit.distillation.losses import (
    DistillationLoss as DistillationLoss,
    FeatureDistillation as FeatureDistillation,
    LogitsDistillation as LogitsDistillation,
)

_export(__name__)
