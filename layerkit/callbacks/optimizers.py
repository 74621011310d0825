"""A model's optimizers, and their learning rates in the logs."""

from typing import Any

from layerkit.callbacks.callback import Logs
from layerkit.core.errors import StateError
from layerkit.optimizers.loss_scale_optimizer import unwrapped
from layerkit.optimizers.multi_optimizer import MultiOptimizer
from layerkit.optimizers.optimizer import Optimizer


def optimizers_of(model: Any) -> dict[str, Optimizer]:
    """The model's optimizer, or those in its MultiOptimizer, by the key of each one's rate."""
    if model.optimizer is None:
        raise StateError("this callback needs an optimizer: pass one to the model's compile()")
    if not isinstance(optimizer := unwrapped(model.optimizer), MultiOptimizer):
        return {"learning_rate": optimizer}
    return {f"learning_rate_{each.name}": each for each in optimizer.optimizers}


def log_rates(model: Any, logs: Logs) -> None:
    if logs is not None:
        for key, optimizer in optimizers_of(model).items():
            logs[key] = float(optimizer.learning_rate)
