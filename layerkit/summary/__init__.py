"""Logs for TensorBoard, with the names of `tf.summary`. They need tensorboardX."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.summary.recording import histogram, image, scalar, text
from layerkit.summary.writers import (
    SummaryWriter,
    create_file_writer,
    create_noop_writer,
    flush,
    record_if,
)

__all__ = [
    "SummaryWriter",
    "create_file_writer",
    "create_noop_writer",
    "flush",
    "histogram",
    "image",
    "record_if",
    "scalar",
    "text",
]
__getattr__ = _absent_names(__name__)
