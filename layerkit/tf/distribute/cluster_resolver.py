"""Finding a cluster. layerkit's is the MPI job that started the process."""

from typing import Any

from layerkit.core.errors import DeviceError
from layerkit.core.exports import export as _export

__all__ = ["TPUClusterResolver"]


class TPUClusterResolver:
    """Raises the ValueError by which programs learn that there is no TPU cluster to connect to."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise DeviceError(
            'layerkit connects to no TPU cluster. For this host\'s TPU, use tf.device("/TPU:0").'
        )

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> "TPUClusterResolver":
        """Raises likewise."""
        return cls()


_export(__name__)
