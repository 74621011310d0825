"""Saving and loading, with the names and arguments of `keras.saving`."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export
from layerkit.core.serialization import (
    custom_object_scope as custom_object_scope,
    register_keras_serializable as register_keras_serializable,
)
from layerkit.saving.serialization import (
    CustomObjectScope as CustomObjectScope,
    deserialize_keras_object as deserialize_keras_object,
    get_custom_objects as get_custom_objects,
    get_registered_name as get_registered_name,
    get_registered_object as get_registered_object,
    serialize_keras_object as serialize_keras_object,
)

if TYPE_CHECKING:  # imported on first use
    from layerkit.loading.files import load_model as load_model, load_weights as load_weights
    from layerkit.saving.writing import save_model as save_model, save_weights as save_weights

_export(__name__)
