"""What this installation can run on. Devices other than the CPU come with jax."""

import importlib.util
from typing import Any

from layerkit.core.validation import refuse
from layerkit.tf.devices import get_visible_devices


def _has(*packages: str) -> bool:
    return any(map(importlib.util.find_spec, packages))


def is_built_with_cuda() -> bool:
    """Whether jax's plugin for NVIDIA's GPUs is installed."""
    return _has("jax_cuda12_plugin", "jax_cuda13_plugin")


def is_built_with_rocm() -> bool:
    """Whether jax's plugin for AMD's GPUs is installed."""
    return _has("jax_rocm60_plugin", "jax_rocm7_plugin")


def is_built_with_gpu_support() -> bool:
    """Whether either plugin for GPUs is installed."""
    return is_built_with_cuda() or is_built_with_rocm()


def is_built_with_xla() -> bool:
    """Whether jax is installed."""
    return _has("jax")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether there is a GPU, with `cuda_only` one of NVIDIA's. Its capability is not known."""
    found = bool(get_visible_devices("GPU")) and (is_built_with_cuda() or not cuda_only)
    refuse("min_cuda_compute_capability", found and min_cuda_compute_capability, "leave it out")
    return found


def gpu_device_name() -> str:
    """The first GPU's name, or an empty string."""
    return "/device:GPU:0" if is_gpu_available() else ""


def get_build_info() -> dict[str, bool]:
    """Which kinds of GPU this installation can use."""
    return {"is_cuda_build": is_built_with_cuda(), "is_rocm_build": is_built_with_rocm()}
