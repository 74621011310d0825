"""Seeds. Every draw is a function of one key: a seed, and the number of draws made before it."""

import contextlib
import functools
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from layerkit.core.context import Observer, isolated
from layerkit.core.conversion import as_tensor
from layerkit.core.dispatch import apply
from layerkit.core.errors import DTypeError
from layerkit.core.naming import unique_name
from layerkit.core.registry import Kernel, Op
from layerkit.core.serialization import Configurable
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor, TensorLike, from_array
from layerkit.core.trackable import Kind, Trackable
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


def mixed(*parts: int | str) -> int:
    """A seed of 63 bits that depends on every part, and on nothing else."""
    from hashlib import blake2b  # slow to import

    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest(), "little") >> 1


class DrawScope(Observer):
    """Gives the draws for one element of a pipeline, and leaves every generator as it is.

    It is also an observer, so that compiled functions run their Python: a graph would draw from the
    generators' own state.

    Args:
        seed: For the global generator, and any other that has no seed.
        seeds: Those of the generators that are known to be used, by their `id`.
        place: Says which pass and which element this is.
    """

    saw_write = False

    def __init__(self, seed: int, seeds: dict[int, int], place: tuple[int, ...]) -> None:
        self._seed, self._seeds, self.place = seed, seeds, place
        self._counts: dict[Any, int] = {}

    def observe(self, op: Any, inputs: Any, attributes: Any, result: Any) -> None:
        self.saw_write |= op.writes

    def has_seed_for(self, generator: Any) -> bool:
        return id(generator) in self._seeds

    def next_seed(self, generator: Any = None) -> int:
        """Two generators of one seed give the same numbers, as an image and its mask need."""
        seed = self._seeds.get(id(generator), getattr(generator, "seed", None))
        if seed is None:
            seed, generator = self._seed, None
        count = self._counts[generator] = self._counts.get(generator, 0) + 1
        return mixed(seed, *self.place, count)


class _Drawing(threading.local):
    scope: DrawScope | None = None


drawing = _Drawing()


def fresh_seed() -> int:
    """A seed for something that was given none. `set_global_seed` fixes their sequence."""
    return _fresh_seeds.getrandbits(63) if drawing.scope is None else drawing.scope.next_seed()


def _key(seed: int) -> Tensor:
    return from_array(np.array([seed % 2**64, 0], "uint64").view("int64"), "int64")


_first_key = functools.lru_cache(maxsize=256)(_key)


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

    _lk_family = "random"
    _lk_kind = Kind.SEED_GENERATOR

    def __init__(self, seed: int | None = None, name: str | None = None) -> None:
        self.seed = None if seed is None else _whole_seed(seed)
        self.name = name or unique_name("seed_generator")
        key = _first_key(fresh_seed() if self.seed is None else self.seed)
        self.state = Variable(key, trainable=False, name="seed_generator_state")

    def next(self) -> Tensor:
        """The key for one draw. The state moves on."""
        if drawing.scope is not None:
            return _key(drawing.scope.next_seed(self))
        key: Tensor = apply(NEXT_KEY, (self.state,))
        return key if key_filter is None else key_filter(key)


# Graphs bind this one's state, so it is assigned to and never replaced.
global_generator = SeedGenerator(name="global_seed_generator")


class _PipelineSeeds:
    """Counts the seeds that pipelines have taken since the global seed was set.

    They are apart from `fresh_seed`'s, so that adding a `map` changes no first weight.
    """

    taken = 0


_pipeline_seeds = _PipelineSeeds()


def global_seed_token() -> object:
    """An object that is replaced whenever the global seed is set."""
    return _pipeline_seeds


def pipeline_seed() -> int:
    """A seed for the draws of one function in a pipeline, which is the same on every rank."""
    if drawing.scope is not None:
        return drawing.scope.next_seed()
    _pipeline_seeds.taken += 1
    with isolated():
        return mixed(int(global_generator.state.numpy()[0]), _pipeline_seeds.taken)


def seed_from(generator: SeedGenerator) -> int:
    """One draw, as a number that is the same on every rank."""
    if drawing.scope is not None:
        return drawing.scope.next_seed(generator)
    with isolated():
        return mixed(*apply(NEXT_KEY, (generator.state,)).tolist())


def set_global_seed(seed: int) -> None:
    """Reseeds the global generator, and the source of seeds for generators that are given none."""
    global _pipeline_seeds
    _fresh_seeds.seed(_whole_seed(seed))
    _pipeline_seeds = _PipelineSeeds()
    with isolated():
        global_generator.state.assign(_first_key(_fresh_seeds.getrandbits(63)))


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Sets the global seed for a block, after which the streams go on from where they were."""
    global _pipeline_seeds
    pipelines = _pipeline_seeds
    with isolated():
        seeds, key = _fresh_seeds.getstate(), global_generator.state.value
    set_global_seed(seed)
    try:
        yield
    finally:
        _fresh_seeds.setstate(seeds)
        _pipeline_seeds = pipelines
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
