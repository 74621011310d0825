"""Runs programs that were written for TensorFlow or Keras, unchanged."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.compat.aliases import install as install

_export(__name__)
