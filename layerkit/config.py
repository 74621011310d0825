"""Settings of the whole process."""

from layerkit.console.output import (
    disable_interactive_logging as disable_interactive_logging,
    enable_interactive_logging as enable_interactive_logging,
    is_interactive_logging_enabled as is_interactive_logging_enabled,
)
from layerkit.core.dtype_policy import (
    global_policy as _global_policy,
    set_global_policy as _set_global_policy,
)
from layerkit.core.dtypes import floatx as floatx, set_floatx as set_floatx
from layerkit.core.exports import export as _export
from layerkit.core.settings import (
    backend as backend,
    disable_flash_attention as disable_flash_attention,
    disable_traceback_filtering as disable_traceback_filtering,
    enable_flash_attention as enable_flash_attention,
    enable_traceback_filtering as enable_traceback_filtering,
    epsilon as epsilon,
    get_num_threads as get_num_threads,
    image_data_format as image_data_format,
    is_flash_attention_enabled as is_flash_attention_enabled,
    is_nnx_enabled as is_nnx_enabled,
    is_traceback_filtering_enabled as is_traceback_filtering_enabled,
    isa as isa,
    max_epochs as max_epochs,
    max_steps_per_epoch as max_steps_per_epoch,
    set_epsilon as set_epsilon,
    set_image_data_format as set_image_data_format,
    set_max_epochs as set_max_epochs,
    set_max_steps_per_epoch as set_max_steps_per_epoch,
    set_num_threads as set_num_threads,
)
from layerkit.graph.numerics import check_numerics as check_numerics
from layerkit.graph.options import (
    disable_graph_passes as disable_graph_passes,
    run_functions_eagerly as run_functions_eagerly,
)

dtype_policy = _global_policy
set_dtype_policy = _set_global_policy

_export(__name__)
