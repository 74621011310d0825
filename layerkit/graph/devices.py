"""Which device runs compiled code."""

import contextlib
import contextvars
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from layerkit.core.errors import (
    ArgumentError,
    DeviceError,
    LayerkitError,
    MissingDependencyError,
    add_context,
)
from layerkit.graph.engines.engine import JAX_PACKAGES, Engine
from layerkit.graph.engines.native import NATIVE
from layerkit.native import system

# TensorFlow's spellings, such as "/device:GPU:0", are taken too.
_NAME = re.compile(r"/?(?:device:)?(cpu|gpu|tpu|xla:cpu)(?::([0-9]{1,9}))?", re.IGNORECASE)


class Device(NamedTuple):
    kind: str
    number: int | None

    @classmethod
    def named(cls, name: object) -> "Device":
        match = _NAME.fullmatch(name.strip()) if isinstance(name, str) else None
        if match is None or (match[1].lower() == "cpu" and int(match[2] or 0)):
            raise ArgumentError(
                'a device is "cpu", or "gpu", "tpu" or "xla:cpu" with perhaps a number, as in '
                f'"gpu:1"; got {name!r:.60}'
            )
        return cls(match[1].lower(), None if match[2] is None else int(match[2]))


class _Settings:
    # The devices among which batches are split: some, () for all of a kind, or None to use one.
    shared: tuple[Device, ...] | None = None
    # A forked process has none of the threads that jax needs.
    is_forked = False


_chosen: contextvars.ContextVar[Device | None] = contextvars.ContextVar("device", default=None)
_engines: dict[Device | None, Engine] = {}


@contextlib.contextmanager
def device(device_name: str) -> Iterator[None]:
    """Runs `fit`, `evaluate`, `predict` and every `function` in a `with` block on a device.

    Variables move there by themselves, and can be read and saved at any time. Eager ops still run
    on the CPU. The choice holds for this thread; LAYERKIT_DEVICE sets it for the whole process.

    Args:
        device_name: "cpu" for the C core; "gpu" or "tpu", or one of several such as "gpu:1"; or
            "xla:cpu" for XLA on the processor. All but "cpu" need jax.

    Example:
        ```python
        import layerkit as keras

        model = keras.Sequential([keras.layers.Dense(1)])
        with keras.device("cpu"):  # or "gpu"
            model.predict(keras.ops.ones((2, 4)))
        ```
    """
    token = _chosen.set(Device.named(device_name))
    try:
        current_engine()  # so that an absent device is refused at once
        yield
    finally:
        _chosen.reset(token)


def current_engine() -> Engine:
    chosen = _chosen.get()
    return _engines.get(chosen) or _engines.setdefault(chosen, _find_engine(chosen))


def _find_engine(chosen: Device | None) -> Engine:
    shared = _Settings.shared
    if _Settings.is_forked:
        return NATIVE
    if chosen is None and not shared:
        return _engine_from_environment()
    if shared and (chosen is None or chosen == (shared[0].kind, None)):
        return _engine_on(shared[0].kind, [each.number or 0 for each in shared])
    assert chosen is not None
    takes_all = shared == () and chosen.number is None
    return _engine_on(chosen.kind, None if takes_all else [chosen.number or 0])


def _engine_from_environment() -> Engine:
    try:
        return _find_engine(Device.named(os.environ.get("LAYERKIT_DEVICE") or "cpu"))
    except LayerkitError as error:
        add_context(error, "LAYERKIT_DEVICE")
        raise


def _engine_on(kind: str, numbers: Sequence[int] | None) -> Engine:
    if kind == "cpu":
        return NATIVE
    _require_jax(kind)
    from layerkit.graph.engines.xla.engine import engine_on

    NATIVE.shares_variables = True
    return engine_on(kind, numbers)


def _require_jax(kind: str) -> None:
    try:
        import jax  # noqa: F401
    except ModuleNotFoundError:
        raise MissingDependencyError(
            f"the device {kind!r} needs jax. Install it with `pip install {JAX_PACKAGES[kind]}`."
        ) from None


def names_of_kind(name: str) -> list[str]:
    """This host's devices of one kind, of which there are none without jax."""
    kind = Device.named(name).kind
    if kind == "cpu":
        return ["cpu:0"]
    try:
        _require_jax(kind)
        from layerkit.graph.engines.xla.engine import devices_of_kind

        return [f"{kind}:{number}" for number in range(len(devices_of_kind(kind)))]
    except (MissingDependencyError, DeviceError):
        return []


def checked_devices(names: Sequence[str]) -> tuple[Device, ...]:
    """Devices that can share a batch: some of one kind, which this host has."""
    listed = [names] if isinstance(names, str) else names
    found = [Device(kind, number or 0) for kind, number in map(Device.named, listed)]
    if len({each.kind for each in found}) != 1 or len(set(found)) < len(found):
        raise ArgumentError(f"expected one or more different devices of one kind, got {names!r}")
    _engine_on(found[0].kind, [each.number or 0 for each in found])
    return tuple(found)


def split_batches(among: tuple[Device, ...] | None) -> None:
    """Splits batches among these devices, with () among all of the chosen kind, or not at all."""
    _Settings.shared = among
    _engines.clear()


def _after_fork() -> None:
    _Settings.is_forked = NATIVE.shares_variables
    _engines.clear()


system.at_fork(after_in_child=_after_fork)
