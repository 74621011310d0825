"""The release of TensorFlow that `layerkit.tf` follows."""

from layerkit.core.exports import export as _export
from layerkit.core.version import __version__ as _own

__all__ = ["GIT_VERSION", "VERSION"]

VERSION = "2.22.0"
GIT_VERSION = f"layerkit-{_own}"

_export(__name__)
