"""The few names under `tensorflow.python` that programs and add-ons reach for."""

from layerkit.core.exports import export as _export

__all__: list[str] = []

_export(__name__)
