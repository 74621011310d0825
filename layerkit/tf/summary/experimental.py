"""The step of summaries that give none."""

from typing import Any

from layerkit.core.exports import export as _export
from layerkit.summary.writers import Setting, defaults

__all__ = ["get_step", "set_step"]


def set_step(step: Any) -> None:
    """Makes `step`, a whole number or a variable, this thread's default."""
    defaults.step = Setting(step)


def get_step() -> Any:
    """This thread's default step, or None."""
    return defaults.step.value


_export(__name__)
