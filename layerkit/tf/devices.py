"""`tf.device`, and the devices that a program may name."""

import contextlib
import re
from typing import Any, NamedTuple

from layerkit.core.context import context
from layerkit.core.errors import ArgumentError, DeviceError, user_line
from layerkit.graph import devices as core

_NAME = re.compile(
    r"(?:/?(?:job:\w+|replica:\d+|task:\d+))*"
    r"(?:/?(?:device:|physical_device:)?(?:XLA_)?(CPU|GPU|TPU)(?::(\d{1,9}|\*))?)?",
    re.IGNORECASE,
)

_is_soft = True
_logs_placement = False
_hidden: frozenset["PhysicalDevice"] = frozenset()


class PhysicalDevice(NamedTuple):
    """A processor of this host, with a `name` such as "/physical_device:CPU:0"."""

    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The host's devices, or those of one `device_type`: "CPU", "GPU" or "TPU".

    The last two are found through jax.
    """
    return [
        PhysicalDevice(f"/physical_device:{kind}:{number}", kind)
        for kind in ("CPU", "GPU", "TPU")
        if device_type in (None, kind)
        for number in range(len(core.names_of_kind(kind)))
    ]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """Those of `list_physical_devices(device_type)` that `tf.device` may use."""
    return [each for each in list_physical_devices(device_type) if each not in _hidden]


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Hides all of this `device_type`, or of every type, but these `devices`."""
    global _hidden
    shown = {devices} if isinstance(devices, PhysicalDevice) else set(devices)
    if unknown := shown - set(list_physical_devices()):
        raise ArgumentError(f"expected devices from list_physical_devices, got {unknown.pop()!r}")
    _hidden = (_hidden | set(list_physical_devices(device_type))) - shown


def get_soft_device_placement() -> bool:
    """Whether the CPU stands in for a device that is not there. At first it does."""
    return _is_soft


def set_soft_device_placement(enabled: bool) -> None:
    """With `enabled` false, `tf.device` raises for a device that is not there."""
    global _is_soft
    _is_soft = bool(enabled)


def get_log_device_placement() -> bool:
    """What `set_log_device_placement` was given."""
    return _logs_placement


def set_log_device_placement(enabled: bool) -> None:
    """If `enabled`, each `tf.device` prints which device it chose."""
    global _logs_placement
    _logs_placement = bool(enabled)


def device(device_name: Any) -> contextlib.AbstractContextManager[None]:
    """Runs `fit`, `evaluate`, `predict` and each `tf.function` in a `with` block on a device.

    Args:
        device_name: Such as "/CPU:0" or "/device:GPU:1". The CPU stands in for one that is absent.
    """
    name = getattr(device_name, "name", device_name) or ""
    if not isinstance(name, str) or (match := _NAME.fullmatch(name.strip())) is None:
        raise ArgumentError(f'expected a device such as "/CPU:0" or "/GPU:1", got {name!r:.60}')
    if not match[1] or context.recorder is not None:  # a compiled function runs on one device
        return contextlib.nullcontext()
    kind, number = match[1].upper(), int((match[2] or "0").replace("*", "0"))
    visible = [] if kind == "CPU" else get_visible_devices(kind)
    if number < len(visible):
        chosen = visible[number].name.removeprefix("/physical_device:").lower()
    elif kind == "CPU" or _is_soft:
        chosen = "cpu"
    else:
        raise DeviceError(f"there is no device {name}, and soft device placement is off")
    if _logs_placement:
        print(f"{user_line()}: {name} is {chosen}")
    return core.device(chosen)
