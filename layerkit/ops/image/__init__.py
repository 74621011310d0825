"""Functions on images, with the names and arguments of `keras.ops.image`.

Each takes one image (height, width, channels) or a batch of them.
"""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.core.functions import publish_all as _publish_all
from layerkit.ops.image.colour import *
from layerkit.ops.image.filtering import *
from layerkit.ops.image.framing import *
from layerkit.ops.image.resizing import *
from layerkit.ops.image.warping import *

__all__ = _exports_of(globals())
_publish_all(globals(), prefix="image.")
__getattr__ = _absent_names(__name__)
