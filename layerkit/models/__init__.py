"""Models, with the names and arguments of `keras.models`."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export
from layerkit.models.model import (
    Functional as Functional,
    Model as Model,
)
from layerkit.models.sequential import Sequential as Sequential

if TYPE_CHECKING:  # imported on first use
    from layerkit.loading.model_files import (
        load_model as load_model,
        model_from_json as model_from_json,
    )
    from layerkit.models.cloning import clone_model as clone_model
    from layerkit.models.function import Function as Function
    from layerkit.saving.model_files import save_model as save_model

_export(__name__)
