"""Hints to TensorFlow's compiler. They are remembered, and change nothing."""

from layerkit.core.exports import export as _export
from layerkit.tf.config.settings import (
    get_experimental_options as get_experimental_options,
    get_jit as get_jit,
    set_experimental_options as set_experimental_options,
    set_jit as set_jit,
)

_export(__name__)
