"""Seeds. Every draw is a function of one key: a seed, and the number of draws made before it."""

import contextlib
import functools
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layerkit.core.context import isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError
from layerkit.core.naming import unique_name
from layerkit.core.registry import Kernel, Op
from layerkit.core.serialization import Configurable
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, TensorLike, from_array
from layerkit.core.trackable import Trackable
from layerkit.core.variable import Variable

__all__ = ["SeedGenerator"]

_fresh_seeds = random.Random()
# A data-parallel job sets this, to make each rank's draws its own.
key_filter: Callable[[Tensor], Tensor] | None = None


def check_key(key: Spec) -> Spec:
    if key.shape != (2,) or key.dtype != "int64":
        raise DTypeError(f"a seed that is a tensor must hold two integers, got {key}")
    return key


NEXT_KEY = Op("next_key", rule=check_key, kernel=lambda *_: Kernel("next_key", "any"), writes=True)


def fresh_seed() -> int:
    """A seed for something that was given none. `set_global_seed` fixes their sequence."""
    return _fresh_seeds.getrandbits(63)


@functools.lru_cache(maxsize=256)
def _first_key(seed: int) -> Tensor:
    return from_array(np.array([seed % 2**64, 0], "uint64").view("int64"), "int64")


def _whole_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer):
        raise DTypeError(f"a seed must be a whole number or None, got {seed!r}")
    return int(seed)


class SeedGenerator(Trackable, Configurable):
    """Gives new random values at each use as a `seed`. Its state is saved in checkpoints.

    Args:
        seed: A whole number, or None for one drawn from the global seed.
        name: A name for display.
    """

    _family = "random"
    _is_seed_generator = True

    def __init__(self, seed: int | None = None, name: str | None = None) -> None:
        self.seed = None if seed is None else _whole_seed(seed)
        self.name = name or unique_name("seed_generator")
        key = _first_key(fresh_seed() if self.seed is None else self.seed)
        self.state = Variable(key, trainable=False, name="seed_generator_state")

    def next(self) -> Tensor:
        """The key for one draw. The state moves on."""
        key: Tensor = apply(NEXT_KEY, (self.state,))
        return key if key_filter is None else key_filter(key)


# Graphs bind this one's state, so it is assigned to and never replaced.
global_generator = SeedGenerator(name="global_seed_generator")


def set_global_seed(seed: int) -> None:
    """Reseeds the global generator, and the source of seeds for generators that are given none."""
    _fresh_seeds.seed(_whole_seed(seed))
    with isolated():
        global_generator.state.assign(_first_key(fresh_seed()))


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Sets the global seed for a block, after which the streams go on from where they were."""
    with isolated():
        seeds, key = _fresh_seeds.getstate(), global_generator.state.value
    set_global_seed(seed)
    try:
        yield
    finally:
        _fresh_seeds.setstate(seeds)
        with isolated():
            global_generator.state.assign(key)


def draw_key(seed: Any) -> Tensor:
    """The key for one draw, from anything that a `seed` argument may be."""
    if seed is None:
        seed = global_generator
    if isinstance(seed, SeedGenerator):
        return seed.next()
    if isinstance(seed, TensorLike):
        return as_tensor(seed, None if seed._spec.is_float else "int64")
    if not isinstance(seed, int | np.integer):
        raise DTypeError(f"a seed must be a whole number, a SeedGenerator or None, got {seed!r}")
    return _first_key(int(seed))
