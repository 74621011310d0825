"""TensorFlow 2's names, as a thin layer over layerkit: `import layerkit.tf as tf`."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export
from layerkit.core.tape import GradientTape as GradientTape
from layerkit.core.tensor import Tensor as Tensor

if TYPE_CHECKING:  # imported on first use
    # Types, shapes, arrays and mathematics.

    # Strings, files, images and data.

    # Variables, functions, control flow and the runtime.
    from layerkit.core.custom_gradient import custom_gradient as custom_gradient

_export(__name__)
