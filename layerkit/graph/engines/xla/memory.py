"""Finds out that a step will not fit before it has used up its variables' arrays."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from layerkit.core.errors import OutOfMemoryError

MOST_STEPS_AHEAD = 3  # each holds a batch and its outputs on the device


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error)


@contextlib.contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except OutOfMemoryError:
        raise
    except (jax.errors.JaxRuntimeError, ValueError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        said = str(error).partition("\n")[0]
        raise OutOfMemoryError(
            f"the device is out of memory, so this step was not taken. Use a smaller batch. {said}"
        ) from None


class Headroom:
    """The memory that a program needs besides its variables.

    XLA takes donated arrays even for a step that then fails to allocate. So that much is allocated
    and freed first, and again whenever more of the device is in use than it was then.
    """

    def __init__(self, compiled: Any, input_bytes: int, sharding: Any) -> None:
        sizes = compiled.memory_analysis()
        per_step = input_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
        self.bytes = sizes.temp_size_in_bytes + (MOST_STEPS_AHEAD + 1) * per_step
        self._sharding, self._device = sharding, next(iter(sharding.device_set))
        self._fitted_beside = -1

    def check(self) -> None:
        if self._device.platform == "cpu":
            np.empty(self.bytes, "uint8")  # which touches no page
            return
        in_use = (self._device.memory_stats() or {}).get("bytes_in_use", 0)
        if in_use > self._fitted_beside:
            jnp.zeros(self.bytes, "uint8", device=self._sharding).block_until_ready().delete()
            self._fitted_beside = in_use
