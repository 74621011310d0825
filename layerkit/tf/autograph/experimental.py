"""Directions to TensorFlow's rewriting of Python."""

from layerkit.core.exports import export as _export
from layerkit.tf.autograph.unconverted import (
    do_not_convert as do_not_convert,
    set_loop_options as set_loop_options,
)

_export(__name__)
