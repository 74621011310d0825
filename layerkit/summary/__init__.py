"""Logs for TensorBoard, with the names of `tf.summary`. They need tensorboardX."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.summary.recording import (
        histogram as histogram,
        image as image,
        scalar as scalar,
        text as text,
    )
    from layerkit.summary.writers import (
        SummaryWriter as SummaryWriter,
        create_file_writer as create_file_writer,
        create_noop_writer as create_noop_writer,
        flush as flush,
        record_if as record_if,
    )


_export(__name__)
