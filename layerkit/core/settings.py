"""Settings of the whole process. `layerkit.config` exports them."""

import operator
import os
from typing import SupportsIndex

from layerkit.core import registry
from layerkit.core.errors import ArgumentError, warn
from layerkit.native import ffi, lib
from layerkit.native.cores import usable_cores

_MOST_THREADS = 1024
_epsilon = 1e-7
_filters_tracebacks = os.environ.get("LAYERKIT_TRACEBACK_FILTERING") not in ("off", "0")
_image_data_format = "channels_last"
_flash_attention = True
_max_epochs: int | None = None
_max_steps_per_epoch: int | None = None


def epsilon() -> float:
    """The small number that keeps logarithms and divisions finite."""
    return _epsilon


def set_epsilon(value: float) -> None:
    """Sets the number that `epsilon` returns.

    Args:
        value: A small positive number. It starts as 1e-7.
    """
    global _epsilon
    _epsilon = float(value)


def backend() -> str:
    """The name of the engine, for scripts that ask Keras for its own."""
    return "layerkit"


def image_data_format() -> str:
    """The layout of images where none is given: "channels_last", or "channels_first"."""
    return _image_data_format


def set_image_data_format(data_format: str) -> None:
    """Sets the layout of images for the layers made, and the ops called, from now on.

    Args:
        data_format: "channels_last" or "channels_first". The kernels work with channels last, so
            the other layout costs two transposes a layer.
    """
    global _image_data_format
    if (layout := str(data_format).lower()) not in ("channels_last", "channels_first"):
        raise ArgumentError(
            f"`data_format` must be 'channels_last' or 'channels_first', got {data_format!r}"
        )
    _image_data_format = layout


def enable_traceback_filtering() -> None:
    """Leaves layerkit's own frames out of tracebacks, as is the default."""
    global _filters_tracebacks
    _filters_tracebacks = True


def disable_traceback_filtering() -> None:
    """Keeps tracebacks whole, as `LAYERKIT_TRACEBACK_FILTERING=off` does."""
    global _filters_tracebacks
    _filters_tracebacks = False


def is_traceback_filtering_enabled() -> bool:
    """Whether layerkit's own frames are left out of tracebacks."""
    return _filters_tracebacks


def enable_flash_attention() -> None:
    """Lets attention run as one kernel, which never stores all its scores. This is the default."""
    global _flash_attention
    _flash_attention = True


def disable_flash_attention() -> None:
    """Makes attention run as separate products and a softmax, which `profile` then shows."""
    global _flash_attention
    _flash_attention = False


def is_flash_attention_enabled() -> bool:
    """Whether attention may run as one kernel."""
    return _flash_attention


def is_nnx_enabled() -> bool:
    """Whether layers are modules of Flax NNX, for scripts that ask. They never are."""
    return False


def max_epochs() -> int | None:
    """The most epochs that any `fit` runs, or None for no limit."""
    return _max_epochs


def set_max_epochs(max_epochs: int | None) -> None:
    """Cuts every `fit` short, to try a script out. So does the variable KERAS_MAX_EPOCHS.

    Args:
        max_epochs: The most epochs, or None or 0 for no limit.
    """
    global _max_epochs
    _max_epochs = _limit("max_epochs", max_epochs)


def max_steps_per_epoch() -> int | None:
    """The most steps in an epoch of any `fit`, or None for no limit."""
    return _max_steps_per_epoch


def set_max_steps_per_epoch(max_steps_per_epoch: int | None) -> None:
    """Cuts each epoch and its validation short. So does the variable KERAS_MAX_STEPS_PER_EPOCH.

    Args:
        max_steps_per_epoch: The most steps, or None or 0 for no limit.
    """
    global _max_steps_per_epoch
    _max_steps_per_epoch = _limit("max_steps_per_epoch", max_steps_per_epoch)


def _limit(name: str, value: object) -> int | None:
    if value is not None and not str(value).isdecimal():
        raise ArgumentError(f"{name} must be None or a whole number, got {value!r:.60}")
    return int(str(value or 0)) or None


def get_num_threads() -> int:
    """The most threads that one op or program uses."""
    return int(lib.lk_get_threads())


def set_num_threads(count: int) -> None:
    """Sets the most threads that one op or program uses. Results do not depend on it.

    Args:
        count: At least 1. It starts as LAYERKIT_NUM_THREADS or OMP_NUM_THREADS, or else as the
            number of cores that the process may use.
    """
    if not isinstance(count, SupportsIndex) or not 1 <= count <= _MOST_THREADS:
        raise ArgumentError(f"the number of threads must be 1 to {_MOST_THREADS}, got {count!r}")
    if count > 1 and not lib.lk_has_openmp():
        warn("this build of layerkit has no OpenMP, so it uses one thread")
    lib.lk_set_threads(operator.index(count))


def available_isas() -> list[str]:
    """The instruction sets that both this build and this processor have, the best last."""
    names: list[str] = []
    while name := lib.lk_isa_name(len(names)):
        names.append(ffi.string(name).decode())
    return names


def isa() -> str:
    """The instruction set in use: the best available, unless LAYERKIT_ISA names another."""
    return available_isas()[lib.lk_get_isa()]


def set_isa(name: str) -> None:
    """Chooses the kernels for plans made from now on. Compiled programs keep theirs."""
    if name not in available_isas():
        choices = ", ".join(available_isas())
        raise ArgumentError(f"the instruction set must be one of {choices} here, got {name!r}")
    lib.lk_set_isa(available_isas().index(name))
    registry.forget_plans()


def threads_from_environment() -> int | None:
    for name in ("LAYERKIT_NUM_THREADS", "OMP_NUM_THREADS"):
        text = os.environ.get(name, "").split(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            return min(int(text), _MOST_THREADS)
        if text:
            warn(f"ignoring {name}={text!r}, which is not a positive whole number")
    return None


def configure_from_environment() -> None:
    set_isa(os.environ.get("LAYERKIT_ISA") or available_isas()[-1])
    lib.lk_set_threads(threads_from_environment() or usable_cores())
    set_max_epochs(_limit("KERAS_MAX_EPOCHS", os.environ.get("KERAS_MAX_EPOCHS") or None))
    steps = os.environ.get("KERAS_MAX_STEPS_PER_EPOCH") or None
    set_max_steps_per_epoch(_limit("KERAS_MAX_STEPS_PER_EPOCH", steps))
