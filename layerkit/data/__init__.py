"""Input pipelines, with the names of `tf.data`."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.data.py_dataset import PyDataset

__all__ = ["PyDataset"]
__getattr__ = _absent_names(__name__)
