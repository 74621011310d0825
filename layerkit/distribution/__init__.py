"""Data-parallel training over a host's devices, and over machines with MPI."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export

if TYPE_CHECKING:  # imported on first use
    from layerkit.distribution.data_parallel import (
        DataParallel as DataParallel,
        distribution as distribution,
        get_device_count as get_device_count,
        initialize as initialize,
        list_devices as list_devices,
        set_distribution as set_distribution,
    )


_export(__name__)
