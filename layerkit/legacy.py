"""`keras.legacy`: what Keras 3 keeps of Keras 2."""

from layerkit.core.exports import export as _export
from layerkit.utils import legacy as _legacy

__all__ = ["saving"]

saving = _legacy

_export(__name__)
