"""Input pipelines, with the names of `tf.data`."""

from layerkit.core.exports import export as _export
from layerkit.core.tensor_spec import TensorSpec as TensorSpec
from layerkit.data.dataset import AUTOTUNE as AUTOTUNE, Dataset as Dataset
from layerkit.data.py_dataset import PyDataset as PyDataset
from layerkit.data.stage import INFINITE as _INFINITE, UNKNOWN as _UNKNOWN

INFINITE_CARDINALITY = _INFINITE
UNKNOWN_CARDINALITY = _UNKNOWN

_export(__name__)
