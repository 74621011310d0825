"""What programs ask of the build, and helpers for their tests."""

from typing import TYPE_CHECKING

from layerkit.core.exports import export as _export
from layerkit.tf.test.build import (
    gpu_device_name as gpu_device_name,
    is_built_with_cuda as is_built_with_cuda,
    is_built_with_gpu_support as is_built_with_gpu_support,
    is_built_with_rocm as is_built_with_rocm,
    is_built_with_xla as is_built_with_xla,
    is_gpu_available as is_gpu_available,
)

if TYPE_CHECKING:  # imported on first use
    from layerkit.tf.test.case import (
        TestCase as TestCase,
        compute_gradient as compute_gradient,
        main as main,
    )

_export(__name__)
