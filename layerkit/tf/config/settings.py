"""The functions of `tf.config`. A hint about speed or memory is only remembered."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from layerkit.core import settings
from layerkit.core.errors import ArgumentError
from layerkit.core.validation import whole_number
from layerkit.graph import options
from layerkit.native.cores import usable_cores
from layerkit.tf.devices import PhysicalDevice, get_visible_devices, list_physical_devices

_given: dict[Any, Any] = {}


class LogicalDevice(NamedTuple):
    """A device that `tf.device` takes, with a `name` such as "/device:CPU:0"."""

    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """One of several names for a physical device. They all share the whole of its memory."""

    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


def _checked(device: Any) -> PhysicalDevice:
    if device not in list_physical_devices(getattr(device, "device_type", "CPU")):
        raise ArgumentError(f"expected a device from list_physical_devices, got {device!r:.60}")
    return device


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Has `list_logical_devices` give this `device` once for each of `logical_devices`."""
    _given["logical", _checked(device)] = list(logical_devices)


def get_logical_device_configuration(device: PhysicalDevice) -> list[Any] | None:
    """What `set_logical_device_configuration` was given for this `device`, or None."""
    return _given.get(("logical", _checked(device)))


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The devices that `tf.device` takes, or those of one `device_type`."""
    kinds = [
        each.device_type
        for each in get_visible_devices(device_type)
        for _ in get_logical_device_configuration(each) or [each]
    ]
    return [
        LogicalDevice(f"/device:{kind}:{kinds[:at].count(kind)}", kind)
        for at, kind in enumerate(kinds)
    ]


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """What is known of a `device`, which for the CPU is nothing."""
    return {} if _checked(device).device_type == "CPU" else {"device_name": device.device_type}


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """A hint on whether to `enable` a `device` to take memory as needed. jax decides that."""
    _given["growth", _checked(device)] = bool(enable)


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """What `set_memory_growth` was given for this `device`, or None."""
    return _given.get(("growth", _checked(device)))


def run_functions_eagerly(run_eagerly: bool) -> None:
    """If `run_eagerly`, every `tf.function`, and `fit` and the like, run their Python each time."""
    options.run_functions_eagerly(run_eagerly)


def functions_run_eagerly() -> bool:
    """What `run_functions_eagerly` was given."""
    return options.are_all_eager()


def enable_op_determinism() -> None:
    """Asks for the same results on each run, which one seed always gives."""


def disable_op_determinism() -> None:
    """Allows results to vary from run to run. They still do not."""


def is_op_determinism_enabled() -> bool:
    """Always true."""
    return True


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """A hint that less precise products are `enabled`. They stay in full precision."""


def tensor_float_32_execution_enabled() -> bool:
    """Always false."""
    return False


def set_synchronous_execution(enable: bool | None) -> None:
    """A hint on whether to `enable` waiting for each eager op. Each is waited for."""


def get_synchronous_execution() -> bool:
    """Always true."""
    return True


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Sets the most threads that an op uses. With `num_threads` 0, layerkit chooses."""
    count = whole_number("num_threads", num_threads, least=0)
    settings.set_num_threads(count or settings.threads_from_environment() or usable_cores())
    _given["intra"] = count


def get_intra_op_parallelism_threads() -> int:
    """What `set_intra_op_parallelism_threads` was given, or 0."""
    return int(_given.get("intra", 0))


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Allows up to `num_threads` ops to run at once. They run one after another."""
    _given["inter"] = whole_number("num_threads", num_threads, least=0)


def get_inter_op_parallelism_threads() -> int:
    """What `set_inter_op_parallelism_threads` was given, or 0."""
    return int(_given.get("inter", 0))


def set_jit(enabled: bool | str) -> None:
    """A hint on whether XLA is `enabled`. To use XLA, choose a device."""
    _given["jit"] = "autoclustering" if enabled else ""


def get_jit() -> str:
    """The word "autoclustering" after `set_jit(True)`, and otherwise an empty string."""
    return str(_given.get("jit", ""))


def set_experimental_options(options: dict[str, Any]) -> None:
    """Hints, in the dict `options`, on which of TensorFlow's graph passes to run."""
    _given["passes"] = get_experimental_options() | options


def get_experimental_options() -> dict[str, Any]:
    """What `set_experimental_options` was given."""
    return dict(_given.get("passes", {}))
