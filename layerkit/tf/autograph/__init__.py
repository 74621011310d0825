"""TensorFlow's rewriting of Python. Here `if`, `while` and `for` work on tensors as they are."""

from layerkit.core.exports import export as _export
from layerkit.tf.autograph import experimental as experimental
from layerkit.tf.autograph.unconverted import (
    set_verbosity as set_verbosity,
    to_code as to_code,
    to_graph as to_graph,
)

_export(__name__)
