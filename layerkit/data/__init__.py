"""Input pipelines, with the names of `tf.data`."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.core.tensor_spec import TensorSpec as TensorSpec
    from layerkit.data.dataset import AUTOTUNE as AUTOTUNE, Dataset as Dataset
    from layerkit.data.py_dataset import PyDataset as PyDataset
    from layerkit.data.stage import INFINITE as _INFINITE, UNKNOWN as _UNKNOWN

    INFINITE_CARDINALITY = _INFINITE
    UNKNOWN_CARDINALITY = _UNKNOWN

_export(__name__)
