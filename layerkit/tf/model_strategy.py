"""What a model's `distribute_strategy` is."""

from typing import Any


def find_strategy() -> Any:
    from layerkit.tf.distribute.strategies import get_strategy  # not until a program asks

    return get_strategy()
