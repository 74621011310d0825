"""Objects of the real Keras or TensorFlow, which a half-ported script hands to layerkit.

They compute outside layerkit's tapes, so using one as it is would train nothing, in silence.
"""

import inspect
import sys
from typing import Any

from layerkit.core.errors import DTypeError

_KERAS = ("keras", "tf_keras")
_PACKAGES = (*_KERAS, "tensorflow")


def _package(code: Any) -> str:
    return str(getattr(code, "__module__", None)).partition(".")[0]


def foreign_code(value: Any) -> Any:
    """The function or class of those packages that a value is, or derives from; or None."""
    if inspect.isroutine(value):
        return value if _package(value) in _PACKAGES else None
    classes = (value if isinstance(value, type) else type(value)).__mro__
    return next((cls for cls in classes if _package(cls) in _PACKAGES), None)


def is_keras_loaded() -> bool:
    return any(f"{name}.src" in sys.modules for name in _KERAS)


def is_keras_layer(value: Any) -> bool:
    return any(cls.__name__ == "Layer" and _package(cls) in _KERAS for cls in type(value).__mro__)


def refuse_foreign(value: Any, wanted: str) -> None:
    if (code := foreign_code(value)) is not None:
        raise _refusal(code, wanted)


def _refusal(code: Any, wanted: str) -> DTypeError:
    return DTypeError(
        f"expected {wanted} from layerkit, got {_package(code)}'s {code.__name__}, which layerkit "
        "can neither train nor differentiate. Import it from layerkit instead, or run the "
        "unchanged program with `layerkit run`."
    )


def own_identifier(value: Any, family: str) -> Any:
    """For one of Keras's own stateless objects, the name or config of its like in layerkit.

    Any other foreign object is refused, and everything else is given back.
    """
    if (code := foreign_code(value)) is None:
        return value
    is_stateless = family in ("activations", "constraints", "initializers", "regularizers")
    path = code.__module__.replace(".src.", ".").split(".")
    if is_stateless and path[0] in _KERAS and path[1:2] == [family]:
        if code is value:
            return code.__name__
        if code is type(value):
            return {"class_name": code.__name__, "config": value.get_config()}
    raise _refusal(code, f"one of the {family}")
