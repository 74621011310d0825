"""How `CausalLM.generate` chooses each next token."""

from layerkit.core.exports import export as _export
from layerkit.hub.samplers.sampling import (
    GreedySampler as GreedySampler,
    RandomSampler as RandomSampler,
    Sampler as Sampler,
    TopKSampler as TopKSampler,
    TopPSampler as TopPSampler,
)

_export(__name__)
