"""TensorFlow 2's names, as a thin layer over layerkit: `import layerkit.tf as tf`."""

from typing import TYPE_CHECKING

import layerkit as keras  # noqa: F401
from layerkit.core.exports import export as _export
from layerkit.core.tape import GradientTape as GradientTape
from layerkit.core.tensor import Tensor as Tensor
from layerkit.tf.version import VERSION as _VERSION

if TYPE_CHECKING:  # imported on first use
    # Types, shapes, arrays and mathematics.

    # Strings, files, images and data.

    # Variables, functions, control flow and the runtime.
    from layerkit import (
        initializers as initializers,
        losses as losses,
        metrics as metrics,
        optimizers as optimizers,
    )
    from layerkit.core.custom_gradient import custom_gradient as custom_gradient
    from layerkit.tf import compat as compat, version as version

__version__ = _VERSION

_export(__name__)
