"""Settings of the whole process."""

from layerkit.core.dtypes import floatx, set_floatx
from layerkit.core.settings import (
    backend,
    disable_traceback_filtering,
    epsilon,
    get_num_threads,
    image_data_format,
    isa,
    set_epsilon,
    set_num_threads,
)

__all__ = [
    "backend",
    "disable_traceback_filtering",
    "epsilon",
    "floatx",
    "get_num_threads",
    "image_data_format",
    "isa",
    "set_epsilon",
    "set_floatx",
    "set_num_threads",
]
