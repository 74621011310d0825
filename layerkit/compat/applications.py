"""The members of `keras.applications.efficientnet`, which KerasTuner reads as it is imported."""

from typing import Any, NoReturn

from layerkit.core.absent import SEE_KERAS_PAGE
from layerkit.core.errors import UnsupportedError
from layerkit.core.exports import Absent, export as _export

__all__ = [f"EfficientNetB{size}" for size in range(8)]


class _AbsentModel(Absent):
    """A name that can be looked up, and says that it is absent when it is called."""

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise UnsupportedError(f"layerkit lacks EfficientNet. {self.advice} {SEE_KERAS_PAGE}")


globals().update(dict.fromkeys(__all__, _AbsentModel("Save it in Keras, and use load_model.")))

_export(__name__)
