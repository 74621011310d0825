"""The few names under `tensorflow.python` that programs and add-ons reach for."""

from typing import NamedTuple

from layerkit.core.exports import export as _export
from layerkit.ops.random.seed_generator import fresh_seed
from layerkit.tf.config.settings import list_logical_devices

__all__ = ["global_seed", "list_local_devices"]


class DeviceAttributes(NamedTuple):
    name: str
    device_type: str
    physical_device_desc: str = ""


def list_local_devices() -> list[DeviceAttributes]:
    """The host's devices."""
    return [DeviceAttributes(*each) for each in list_logical_devices()]


def global_seed() -> int:
    """A seed that follows from the global one, for code that sets its own and then goes back."""
    return fresh_seed() % 2**31


_export(__name__)
