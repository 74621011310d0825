"""The gradient of a fused op, taken from the same computation in ordinary ops."""

from collections.abc import Callable
from typing import Any

from layerkit.core.dispatch import apply
from layerkit.core.registry import Step
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten
from layerkit.ops.numpy.shapes import IDENTITY


def composed_gradient(
    function: Callable[..., Any], step: Step, upstream: Any
) -> list[Tensor | None]:
    """Differentiates `function(*step.inputs)` in a way that an outer tape can follow."""
    # Aliases, so that a tensor that is given twice gets a gradient for each place.
    inputs = [apply(IDENTITY, (x,)) for x in step.inputs]
    sources = [x for x, needed in zip(inputs, step.needed) if needed]
    with GradientTape() as tape:
        tape.watch(sources)
        outputs = flatten(function(*inputs))
    used = [(y, weight) for y, weight in zip(outputs, flatten(upstream)) if weight is not None]
    found = iter(tape.gradient([y for y, _ in used], sources, [weight for _, weight in used]))
    return [next(found) if needed else None for needed in step.needed]
