"""Keras 2's helpers for images, text and sequences. The layers are in `layerkit.layers`."""

from layerkit.core.exports import export as _export
from layerkit.preprocessing import image as image, sequence as sequence, text as text
from layerkit.utils.image_dataset import (
    image_dataset_from_directory as image_dataset_from_directory,
)
from layerkit.utils.text_dataset import text_dataset_from_directory as text_dataset_from_directory
from layerkit.utils.timeseries import timeseries_dataset_from_array as timeseries_dataset_from_array

_export(__name__)
