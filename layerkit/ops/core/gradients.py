"""Derivatives of functions, as shorthands for tapes."""

from collections.abc import Callable, Sequence
from typing import Any

from layerkit.core.custom_gradient import custom_gradient as decorate
from layerkit.core.dispatch import apply
from layerkit.core.errors import ArgumentError
from layerkit.core.registry import Step
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor
from layerkit.core.tree import flatten, map_nest, pack_like
from layerkit.core.validation import as_int
from layerkit.ops.numpy.casting import copy
from layerkit.ops.numpy.creation import zeros_like
from layerkit.ops.numpy.shapes import IDENTITY

Function = Callable[..., Any]


def custom_gradient(f: Function) -> Function:
    """The same as `layerkit.custom_gradient`.

    Args:
        f: A function that returns `(result, backward)`.
    """
    return decorate(f)


def grad(f: Function, argnums: int | Sequence[int] = 0) -> Function:
    """The function that gives the gradient of the sum of `f`'s result.

    Args:
        f: A function of tensors.
        argnums: The position of the argument to differentiate by, or a tuple of them.
    """
    places = [as_int(place, "argnums") for place in flatten(argnums)]

    def gradient(*args: Any, **kwargs: Any) -> Any:
        inputs = list(args)
        for place in places:
            if not -len(args) <= place < len(args):
                raise ArgumentError(f"grad: argnums has {place}, for {len(args)} arguments")
            inputs[place] = map_nest(copy, args[place])
        sources = pack_like(argnums, [inputs[place] for place in places])
        with GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(sources)
            result = f(*inputs, **kwargs)
        return tape.gradient(result, sources, unconnected_gradients="zero")

    return gradient


def jvp(
    fun: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> Any:
    """fun(*primals), and its derivative in the direction `tangents`.

    Args:
        fun: A function of tensors.
        primals: A list of its arguments.
        tangents: A list with a tensor of the same shape for each.
        has_aux: Whether `fun` returns a pair, whose second item is passed on as a third result.
    """
    listed = isinstance(primals, list | tuple) and isinstance(tangents, list | tuple)
    if not listed or not 0 < len(primals) == len(tangents):
        raise ArgumentError("jvp: primals and tangents must be lists, with an item for each input")
    inputs = map_nest(copy, primals)
    with GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(inputs)
        returned = fun(*inputs)
    if has_aux and not (isinstance(returned, list | tuple) and len(returned) == 2):
        raise ArgumentError("jvp: with has_aux, the function must return (result, anything else)")
    result, *rest = returned if has_aux else (returned,)
    # The gradient is linear in the outputs' weights, so its own gradient by them is the answer.
    weights = map_nest(zeros_like, result)
    with GradientTape(watch_accessed_variables=False) as outer:
        outer.watch(weights)
        gradients = tape.gradient(result, inputs, weights, unconnected_gradients="zero")
    return result, outer.gradient(gradients, weights, tangents, unconnected_gradients="zero"), *rest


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
