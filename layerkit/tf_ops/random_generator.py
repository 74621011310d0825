"""`tf.random.Generator`: a stream of random numbers whose state is a variable."""

import secrets
from typing import Any

from layerkit.core.conversion import as_tensor
from layerkit.core.errors import ArgumentError
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_count, as_int
from layerkit.ops.random.seed_generator import SeedGenerator
from layerkit.tf_ops import random
from layerkit.tf_ops.conversion import dtype_name


def create_rng_state(seed: int, alg: Any) -> Tensor:
    """The state in which a `Generator` of this seed starts: the seed, and the draws so far."""
    random.check_algorithm(alg)
    return as_tensor([(as_int(seed, "a seed") + 2**63) % 2**64 - 2**63, 0], "int64")


class Generator(SeedGenerator):
    """Draws values that depend only on its own state, which checkpoints save.

    The methods that draw take the arguments of the functions of `tf.random`.

    Args:
        copy_from: Another generator, whose state this one starts from.
        state: Two integers, if there is no `copy_from`.
        alg: None or "philox".
    """

    algorithm = random.Algorithm.PHILOX.value

    def __init__(
        self, copy_from: "Generator | None" = None, state: Any = None, alg: Any = None
    ) -> None:
        if (copy_from is None) == (state is None):
            raise ArgumentError("give `copy_from` or `state`, or use Generator.from_seed")
        first = random.as_key(state if copy_from is None else copy_from.state, alg)
        super().__init__(int(first[0]))
        self.state.assign(first)

    @classmethod
    def from_seed(cls, seed: int, alg: Any = None) -> "Generator":
        """A generator that gives the same values for the same seed."""
        return cls(state=create_rng_state(seed, alg))

    @classmethod
    def from_state(cls, state: Any, alg: Any) -> "Generator":
        """A generator that goes on from another's `state`."""
        return cls(state=state, alg=alg)

    @classmethod
    def from_non_deterministic_state(cls, alg: Any = None) -> "Generator":
        """A generator that the operating system seeds."""
        return cls.from_seed(secrets.randbits(63), alg)

    def reset(self, state: Any) -> None:
        """Goes on from this state."""
        self.state.assign(random.as_key(state))

    def reset_from_seed(self, seed: int) -> None:
        """Starts again, as `from_seed` would."""
        self.reset(create_rng_state(seed, None))

    def make_seeds(self, count: int = 1) -> Tensor:
        """Seeds for the stateless functions, as the columns of a matrix (2, count)."""
        return random.bits(self.next(), (2, count))

    def split(self, count: int = 1) -> list["Generator"]:
        """`count` new generators, independent of this one and of each other."""
        seeds = random.bits(self.next(), as_count(count, "count"))
        return [type(self).from_seed(seed) for seed in seeds.tolist()]

    def normal(
        self,
        shape: Any,
        mean: Any = 0.0,
        stddev: Any = 1.0,
        dtype: Any = "float32",
        name: str | None = None,
    ) -> Tensor:
        """Values from a normal distribution."""
        return random.stateless_normal(shape, self.next(), mean, stddev, dtype)

    def truncated_normal(
        self,
        shape: Any,
        mean: Any = 0.0,
        stddev: Any = 1.0,
        dtype: Any = "float32",
        name: str | None = None,
    ) -> Tensor:
        """Normal values within two `stddev` of the `mean`."""
        return random.stateless_truncated_normal(shape, self.next(), mean, stddev, dtype)

    def uniform(
        self,
        shape: Any,
        minval: Any = 0,
        maxval: Any = None,
        dtype: Any = "float32",
        name: str | None = None,
    ) -> Tensor:
        """Values from `minval` up to, and not including, `maxval`."""
        return random.stateless_uniform(shape, self.next(), minval, maxval, dtype)

    def uniform_full_int(self, shape: Any, dtype: Any = "int64", name: str | None = None) -> Tensor:
        """Integers from the whole range of their dtype."""
        return random.full_range(self.next(), shape, dtype_name(dtype, "int64"))

    def binomial(
        self, shape: Any, counts: Any, probs: Any, dtype: Any = "int32", name: str | None = None
    ) -> Tensor:
        """The successes in `counts` trials of probability `probs`."""
        return random.stateless_binomial(shape, self.next(), counts, probs, dtype)


_global_generator: Generator | None = None


def get_global_generator() -> Generator:
    """The process's `Generator`, which the operating system seeds. `set_seed` does not reach it."""
    global _global_generator
    if _global_generator is None:
        _global_generator = Generator.from_non_deterministic_state()
    return _global_generator


def set_global_generator(generator: Generator) -> None:
    """Replaces what `get_global_generator` gives."""
    global _global_generator
    _global_generator = generator
