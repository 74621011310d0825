"""Keras 2's helpers for sequences."""

from layerkit.compat.sequences import (
    TimeseriesGenerator as TimeseriesGenerator,
    make_sampling_table as make_sampling_table,
    skipgrams as skipgrams,
)
from layerkit.core.exports import export as _export
from layerkit.utils.arrays import pad_sequences as pad_sequences

_export(__name__)
