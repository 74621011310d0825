"""Devices, threads and other settings of the whole process."""

from layerkit.core.exports import export as _export
from layerkit.tf.config import (
    experimental as experimental,
    optimizer as optimizer,
    threading as threading,
)
from layerkit.tf.config.settings import (
    LogicalDevice as LogicalDevice,
    LogicalDeviceConfiguration as LogicalDeviceConfiguration,
    functions_run_eagerly as functions_run_eagerly,
    get_logical_device_configuration as get_logical_device_configuration,
    list_logical_devices as list_logical_devices,
    run_functions_eagerly as run_functions_eagerly,
    set_logical_device_configuration as set_logical_device_configuration,
)
from layerkit.tf.devices import (
    PhysicalDevice as PhysicalDevice,
    get_soft_device_placement as get_soft_device_placement,
    get_visible_devices as get_visible_devices,
    list_physical_devices as list_physical_devices,
    set_soft_device_placement as set_soft_device_placement,
    set_visible_devices as set_visible_devices,
)

experimental_functions_run_eagerly = functions_run_eagerly
experimental_run_functions_eagerly = run_functions_eagerly

_export(__name__)
