"""Models, with the names and arguments of `keras.models`."""

from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.exports import exports_of as _exports_of
from layerkit.models.cloning import *
from layerkit.models.model import *
from layerkit.models.sequential import *

_LATE = {"load_model": "loading.files", "save_model": "saving.writing"}

__all__ = [*_exports_of(globals()), *_LATE]
__getattr__ = _absent_names(__name__, **_LATE)


def __dir__() -> list[str]:
    return list(__all__)
