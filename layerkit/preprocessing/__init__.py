"""Older names for parts of `layerkit.utils`. The preprocessing layers are in `layerkit.layers`."""

from layerkit.core.exports import absent_names
from layerkit.preprocessing import image, sequence
from layerkit.utils.folders import image_dataset_from_directory, text_dataset_from_directory
from layerkit.utils.splits import timeseries_dataset_from_array

__all__ = [
    "image",
    "image_dataset_from_directory",
    "sequence",
    "text_dataset_from_directory",
    "timeseries_dataset_from_array",
]
__getattr__ = absent_names(__name__)
