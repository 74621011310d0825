"""Input pipelines."""

from layerkit.core.exports import export as _export
from layerkit.data import (
    AUTOTUNE as AUTOTUNE,
    INFINITE_CARDINALITY as INFINITE_CARDINALITY,
    UNKNOWN_CARDINALITY as UNKNOWN_CARDINALITY,
)
from layerkit.data.iterator import DatasetIterator as _DatasetIterator
from layerkit.data.options import Options as Options, ThreadingOptions as ThreadingOptions
from layerkit.data.records import (
    FixedLengthRecordDataset as FixedLengthRecordDataset,
    TextLineDataset as TextLineDataset,
)
from layerkit.data.signature import DatasetSpec as DatasetSpec
from layerkit.tf.data import experimental as experimental
from layerkit.tf.data.dataset import Dataset as Dataset

Iterator = NumpyIterator = _DatasetIterator

_export(__name__)
