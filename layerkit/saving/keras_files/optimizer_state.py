"""An optimizer's state, from any version of Keras."""

import functools
import itertools
from typing import Any

import numpy as np

from layerkit.core.variable import Variable
from layerkit.optimizers.ftrl import Ftrl
from layerkit.optimizers.loss_scale_optimizer import unwrapped
from layerkit.optimizers.nadam import Nadam
from layerkit.optimizers.optimizer import Optimizer
from layerkit.saving.keras_files.files import Converted, KerasFile, Stored


def optimizer_values(
    optimizer: Optimizer, trained: list[Variable], stored: list[Stored], file: KerasFile
) -> list[tuple[Any, Any]] | None:
    """Pairs a built optimizer's variables with a file's arrays, or gives None if they do not fit.

    `trained` has the model's trainable variables in the order that the file's slots have.
    """
    if (inner := unwrapped(optimizer)) is not optimizer:
        if file.release < (3,):  # which saved the inner one's alone
            return optimizer_values(inner, trained, stored, file)
        if len(stored) == 4:  # neither of the two had started
            return []
    variables = optimizer.variables
    if file.release >= (3,):
        unstarted = len(stored) <= 2 and not any(array.shape for array in stored)
        return _fitting(variables[: len(stored)] if unstarted else variables, stored)
    # Keras 2 has no variable for the learning rate, and at first none for some step counts.
    scalars = len(list(itertools.takewhile(lambda array: not array.shape, stored)))
    targets = variables[: min(scalars, 1)]
    if scalars == len(stored) == 1:
        return _fitting(targets, stored)
    if isinstance(optimizer, Nadam):
        if scalars == 1:  # some releases did not save the product, which follows from the count
            product = functools.partial(_momentum_product, optimizer.beta_1)
            stored = [stored[0], Converted(stored[0], (), product), *stored[1:]]  # type: ignore[list-item]
        elif scalars != 2:
            return None
        targets.append(optimizer.momentum_product)
    slots = [list(optimizer._lk_optimizer.slots.get(variable, {}).values()) for variable in trained]
    if file.release >= (2, 11) and ("iteration:" in stored[0].path or not file.is_legacy):
        made = {slot for each in slots for slot in each}
        targets += [variable for variable in variables if variable in made]
    elif isinstance(optimizer, Ftrl):
        targets += [slot for each in slots for slot in each]
    else:
        targets += [slot for of_one_kind in zip(*slots) for slot in of_one_kind]
    return _fitting(targets, stored[: len(targets)])  # what follows is for options that are off


def _momentum_product(beta_1: float, count: Any) -> Any:
    steps = np.arange(1, min(int(count), 10**6) + 1)  # it has reached 0 long before that
    return np.prod(beta_1 * (1 - 0.5 * 0.96**steps))


def _fitting(variables: list[Any], stored: list[Stored]) -> list[tuple[Any, Any]] | None:
    fits = [variable.shape for variable in variables] == [array.shape for array in stored]
    return list(zip(variables, stored)) if fits else None
