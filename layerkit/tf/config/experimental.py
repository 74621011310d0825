"""More settings, and older names for those of `tf.config`."""

from layerkit.core.exports import export as _export
from layerkit.tf.config.settings import (
    LogicalDeviceConfiguration as _LogicalDeviceConfiguration,
    disable_op_determinism as disable_op_determinism,
    enable_op_determinism as enable_op_determinism,
    enable_tensor_float_32_execution as enable_tensor_float_32_execution,
    get_device_details as get_device_details,
    get_logical_device_configuration as _get_configuration,
    get_memory_growth as get_memory_growth,
    get_synchronous_execution as get_synchronous_execution,
    is_op_determinism_enabled as is_op_determinism_enabled,
    list_logical_devices as list_logical_devices,
    set_logical_device_configuration as _set_configuration,
    set_memory_growth as set_memory_growth,
    set_synchronous_execution as set_synchronous_execution,
    tensor_float_32_execution_enabled as tensor_float_32_execution_enabled,
)
from layerkit.tf.devices import (
    get_visible_devices as get_visible_devices,
    list_physical_devices as list_physical_devices,
    set_visible_devices as set_visible_devices,
)

VirtualDeviceConfiguration = _LogicalDeviceConfiguration
get_virtual_device_configuration = _get_configuration
set_virtual_device_configuration = _set_configuration

_export(__name__)
