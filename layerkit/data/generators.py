"""One way to seed, save and restore each library's generator of random numbers."""

import random
from typing import Any

import numpy as np

from layerkit.data.reach import is_torch_generator


def global_generators() -> list[Any]:
    """Those behind the functions of `numpy.random` and `random`."""
    return [np.random.mtrand._rand, random.random.__self__]  # type: ignore[attr-defined]


def draw_seed(generator: Any) -> int:
    if isinstance(generator, random.Random):
        return generator.getrandbits(63)
    if is_torch_generator(generator):
        import torch

        return int(torch.randint(2**63 - 1, (), generator=generator))
    return int.from_bytes(generator.bytes(8), "little") >> 1


def set_seed(generator: Any, seed: int) -> None:
    if isinstance(generator, random.Random):
        generator.seed(seed)
    elif is_torch_generator(generator):
        generator.manual_seed(seed)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    elif isinstance(bits := generator._bit_generator, np.random.MT19937):
        generator.seed(divmod(seed, 2**32))
    else:
        generator.set_state({**type(bits)(seed).state, "has_gauss": 0, "gauss": 0.0})


def get_state(generator: Any) -> Any:
    if isinstance(generator, random.Random):
        return generator.getstate()
    if isinstance(generator, np.random.RandomState):
        state = generator.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":  # NumPy takes a list back 50 times as fast
            state["state"]["key"] = state["state"]["key"].tolist()
        return state
    return generator.get_state() if is_torch_generator(generator) else generator.bit_generator.state


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, random.Random):
        generator.setstate(state)
    elif isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    else:
        generator.set_state(state)


def same_state(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(same_state(item, second[key]) for key, item in first.items())
    return bool(
        first == second if isinstance(first, tuple | list) else np.array_equal(first, second)
    )
