"""Input pipelines, with the names of `tf.data`."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.data.dataset import AUTOTUNE, Dataset
from layerkit.data.py_dataset import PyDataset
from layerkit.data.signature import TensorSpec
from layerkit.data.stage import INFINITE as INFINITE_CARDINALITY
from layerkit.data.stage import UNKNOWN as UNKNOWN_CARDINALITY

__all__ = [
    "AUTOTUNE",
    "Dataset",
    "INFINITE_CARDINALITY",
    "PyDataset",
    "TensorSpec",
    "UNKNOWN_CARDINALITY",
]
__getattr__ = _absent_names(__name__)
