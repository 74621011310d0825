"""The ways to choose a token from its logits."""

from typing import Any

from layerkit import ops, random
from layerkit.core.errors import ArgumentError
from layerkit.core.serialization import Configurable
from layerkit.core.tensor import Tensor
from layerkit.layers.base.arguments import number_in, whole_number


class Sampler(Configurable):
    """The base of samplers. A subclass defines `get_next_token`.

    Args:
        temperature: What the logits are divided by. Lower is more cautious, and 0 is greedy.
    """

    _lk_family = "hub.samplers"

    def __init__(self, temperature: float = 1.0) -> None:
        self.temperature = number_in(temperature, "temperature")

    def __call__(self, logits: Tensor) -> Tensor:
        if not self.temperature:
            return ops.argmax(logits, -1)
        return self.get_next_token(ops.softmax(logits / self.temperature))

    def get_next_token(self, probabilities: Tensor) -> Tensor:
        """One token's id for each row.

        Args:
            probabilities: (batch, vocabulary size).
        """
        raise NotImplementedError


class GreedySampler(Sampler):
    """Takes the likeliest token.

    Args:
        temperature: Changes nothing.
    """

    def __call__(self, logits: Tensor) -> Tensor:
        return self.get_next_token(logits)

    def get_next_token(self, probabilities: Tensor) -> Tensor:
        return ops.argmax(probabilities, -1)


class RandomSampler(Sampler):
    """Draws from all the tokens, each with its probability.

    Args:
        seed: Starts a stream of its own. By default the draws follow `utils.set_random_seed`.
        temperature: What the logits are divided by.
    """

    def __init__(self, seed: int | None = None, temperature: float = 1.0) -> None:
        super().__init__(temperature)
        self.seed = seed
        self.seed_generator = None if seed is None else random.SeedGenerator(seed)

    def get_next_token(self, probabilities: Tensor) -> Tensor:
        return random.categorical(ops.log(probabilities), 1, seed=self.seed_generator)[:, 0]


def _draw_among(sampler: RandomSampler, probabilities: Tensor, ids: Tensor) -> Tensor:
    places = RandomSampler.get_next_token(sampler, probabilities)
    return ops.take_along_axis(ids, ops.expand_dims(places, 1), 1)[:, 0]


class TopKSampler(RandomSampler):
    """Draws from the `k` likeliest tokens.

    Args:
        k: How many.
        seed: Starts a stream of its own. By default the draws follow `utils.set_random_seed`.
        temperature: What the logits are divided by.

    Example:
        ```python
        import layerkit as keras

        sampler = keras.hub.samplers.TopKSampler(k=2, temperature=0.7)
        assert int(sampler(keras.tensor([[0.0, 3.0, 1.0, 2.5]]))[0]) in (1, 3)
        ```
    """

    def __init__(self, k: int = 5, seed: int | None = None, temperature: float = 1.0) -> None:
        super().__init__(seed, temperature)
        self.k = whole_number(k, "k")

    def get_next_token(self, probabilities: Tensor) -> Tensor:
        return _draw_among(self, *_likeliest(probabilities, self.k))


class TopPSampler(RandomSampler):
    """Draws from the fewest likeliest tokens whose probabilities add up to `p`.

    Args:
        p: From 0 to 1.
        k: If given, all but so many tokens are left out first, and `p` is a share of the rest.
        seed: Starts a stream of its own. By default the draws follow `utils.set_random_seed`.
        temperature: What the logits are divided by.
    """

    def __init__(
        self,
        p: float = 0.1,
        k: int | None = None,
        seed: int | None = None,
        temperature: float = 1.0,
    ) -> None:
        super().__init__(seed, temperature)
        self.p, self.k = number_in(p, "p", 0, 1), None if k is None else whole_number(k, "k")

    def get_next_token(self, probabilities: Tensor) -> Tensor:
        ordered, ids = _likeliest(probabilities, self.k)
        totals = ops.cumsum(ordered, -1)
        is_kept = totals - ordered <= self.p * totals[:, -1:]
        return _draw_among(self, ops.where(is_kept, ordered, 0), ids)


def _likeliest(probabilities: Tensor, count: int | None) -> tuple[Tensor, Tensor]:
    size = probabilities._spec.shape[-1]
    return ops.top_k(probabilities, min(count or size, size))


_BY_NAME = {
    "greedy": GreedySampler,
    "random": RandomSampler,
    "top_k": TopKSampler,
    "top_p": TopPSampler,
}


def as_sampler(identifier: Any) -> Sampler:
    if isinstance(identifier, Sampler):
        return identifier
    if not isinstance(identifier, str) or identifier not in _BY_NAME:
        names = ", ".join(map(repr, _BY_NAME))
        raise ArgumentError(f"sampler must be a Sampler or one of {names}; got {identifier!r:.60}")
    return _BY_NAME[identifier]()
