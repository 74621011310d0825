"""Utilities, with the names and arguments of `keras.utils`. Each loads on first use."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.console.output import (
        disable_interactive_logging as disable_interactive_logging,
        enable_interactive_logging as enable_interactive_logging,
        is_interactive_logging_enabled as is_interactive_logging_enabled,
    )
    from layerkit.core.dtypes import standardize_dtype as standardize_dtype
    from layerkit.core.serialization import (
        custom_object_scope as custom_object_scope,
        register_keras_serializable as register_keras_serializable,
    )
    from layerkit.data.packing import (
        pack_x_y_sample_weight as pack_x_y_sample_weight,
        unpack_x_y_sample_weight as unpack_x_y_sample_weight,
    )
    from layerkit.data.py_dataset import PyDataset as PyDataset
    from layerkit.datasets.download import get_file as get_file
    from layerkit.saving.serialization import (
        CustomObjectScope as CustomObjectScope,
        deserialize_keras_object as deserialize_keras_object,
        get_custom_objects as get_custom_objects,
        get_registered_name as get_registered_name,
        get_registered_object as get_registered_object,
        serialize_keras_object as serialize_keras_object,
    )
    from layerkit.utils import bounding_boxes as bounding_boxes, legacy as legacy
    from layerkit.utils.arrays import (
        normalize as normalize,
        pad_sequences as pad_sequences,
        to_categorical as to_categorical,
    )
    from layerkit.utils.audio_dataset import (
        audio_dataset_from_directory as audio_dataset_from_directory,
    )
    from layerkit.utils.config import Config as Config
    from layerkit.utils.feature_space import FeatureSpace as FeatureSpace
    from layerkit.utils.image_dataset import (
        image_dataset_from_directory as image_dataset_from_directory,
    )
    from layerkit.utils.images import (
        array_to_img as array_to_img,
        img_to_array as img_to_array,
        load_img as load_img,
        save_img as save_img,
    )
    from layerkit.utils.keras_tensors import (
        get_source_inputs as get_source_inputs,
        is_keras_tensor as is_keras_tensor,
    )
    from layerkit.utils.plotting import model_to_dot as model_to_dot, plot_model as plot_model
    from layerkit.utils.progbar import Progbar as Progbar
    from layerkit.utils.session import (
        clear_session as clear_session,
        set_random_seed as set_random_seed,
    )
    from layerkit.utils.splits import split_dataset as split_dataset
    from layerkit.utils.text_dataset import (
        text_dataset_from_directory as text_dataset_from_directory,
    )
    from layerkit.utils.timeseries import (
        timeseries_dataset_from_array as timeseries_dataset_from_array,
    )

    Sequence = PyDataset

_export(__name__)
