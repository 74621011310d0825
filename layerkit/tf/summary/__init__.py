"""Logs for TensorBoard. They need tensorboardX."""

from layerkit.core.exports import export as _export
from layerkit.summary.writers import (
    SummaryWriter as SummaryWriter,
    create_file_writer as create_file_writer,
    create_noop_writer as create_noop_writer,
    flush as flush,
    record_if as record_if,
)
from layerkit.tf.summary import experimental as experimental
from layerkit.tf.summary.recording import (
    audio as audio,
    histogram as histogram,
    image as image,
    scalar as scalar,
    should_record_summaries as should_record_summaries,
    text as text,
)

_export(__name__)
