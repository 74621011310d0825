"""Settings of the whole process."""

from layerkit.core.dtypes import floatx, set_floatx
from layerkit.core.exports import absent_names as _absent_names
from layerkit.core.settings import (
    backend,
    disable_traceback_filtering,
    epsilon,
    get_num_threads,
    image_data_format,
    isa,
    set_epsilon,
    set_image_data_format,
    set_num_threads,
)
from layerkit.graph.numerics import check_numerics
from layerkit.graph.options import disable_graph_passes, run_functions_eagerly

__all__ = [
    "backend",
    "check_numerics",
    "disable_graph_passes",
    "disable_traceback_filtering",
    "epsilon",
    "floatx",
    "get_num_threads",
    "image_data_format",
    "isa",
    "run_functions_eagerly",
    "set_epsilon",
    "set_floatx",
    "set_image_data_format",
    "set_num_threads",
]
__getattr__ = _absent_names(__name__)
