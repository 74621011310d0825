"""What programs ask of the build."""

from layerkit.core.exports import export as _export
from layerkit.tf.test.build import get_build_info as get_build_info

_export(__name__)
