"""Functions that bring their own gradient."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from layerkit.core.context import Observer, context, observed_by
from layerkit.core.conversion import as_tensor
from layerkit.core.dim import shapes_agree
from layerkit.core.errors import GradientError
from layerkit.core.operators import op_table
from layerkit.core.registry import Step
from layerkit.core.tape import GradientTape
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.tree import flatten, map_nest


class VariableReads(Observer):
    """Collects a value of each trainable variable that is read."""

    def __init__(self) -> None:
        self.values: dict[Any, Tensor] = {}

    def observe_read(self, variable: Any, value: Any) -> None:
        if variable.trainable and value._spec.has_gradient:
            self.values.setdefault(variable, value)


class _Rule:
    """Stands on a tape where an op would."""

    def __init__(self, gradient: Callable[[Step, Any], Sequence[Any]]) -> None:
        self.gradient = gradient


def attach_gradient(
    inputs: Sequence[Any],
    outputs: Sequence[Tensor],
    gradient: Callable[[Step, list[Tensor]], Sequence[Any]],
) -> None:
    """Tells the open tapes how `outputs` depend on `inputs`. Unused outputs get zeros."""

    def with_zeros(step: Step, upstream: list[Any]) -> Sequence[Any]:
        return gradient(
            step,
            [op_table.zeros_like(y) if g is None else g for g, y in zip(upstream, step.output)],
        )

    for observer in context.observers:
        if isinstance(observer, GradientTape):
            observer.observe(_Rule(with_zeros), tuple(inputs), (), tuple(outputs))


def checked_gradients(name: str, gradients: Any, inputs: Sequence[Any]) -> list[Any]:
    gradients = flatten(gradients)
    if len(gradients) != len(inputs):
        raise GradientError(
            f"the custom gradient of {name} must give one gradient for each of its {len(inputs)} "
            f"inputs, but gave {len(gradients)}"
        )
    checked = []
    for x, gradient in zip(inputs, gradients):
        if isinstance(x, Tensor):
            gradient = None if gradient is None else as_tensor(gradient, x.dtype)
            if gradient is not None and not shapes_agree(gradient._spec.shape, x._spec.shape):
                raise GradientError(
                    f"the custom gradient of {name} gave shape {gradient.shape} for an input of "
                    f"shape {x.shape}"
                )
            checked.append(gradient)
    return checked


def custom_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates a function to give it a gradient of your own.

    Args:
        function: It returns `(result, backward)`. `backward` takes the gradient of each result and
            gives one for each positional input, or for each that is a tensor. If the function reads
            trainable variables, `backward` must also take `variables=` and return
            `(input_gradients, variable_gradients)`.

    Example:
        ```python
        import layerkit as keras

        @keras.custom_gradient
        def straight_through_round(x):
            return keras.ops.round(x), lambda upstream: upstream

        x = keras.Variable(0.3)
        with keras.GradientTape() as tape:
            y = 2 * straight_through_round(x)
        assert float(tape.gradient(y, x)) == 2.0
        ```
    """
    name = getattr(function, "__name__", repr(function))

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        args = map_nest(lambda x: as_tensor(x) if hasattr(x, "__array__") else x, args)
        reads = VariableReads()
        with observed_by(reads):
            returned = function(*args, **kwargs)
        if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
            raise GradientError(f"{name} must return (result, backward function)")
        result, backward = map_nest(op_table.stop_gradient, returned[0]), returned[1]
        leaves = flatten(args)
        tensors = [leaf for leaf in leaves if isinstance(leaf, TensorLike)]

        def gradient(step: Step, upstream: list[Tensor]) -> list[Any]:
            given, of_variables = _call_backward(name, backward, upstream, list(reads.values))
            inputs = leaves if len(flatten(given)) == len(leaves) else tensors
            values = list(reads.values.values())
            return checked_gradients(name, given, inputs) + checked_gradients(
                name, of_variables, values
            )

        attach_gradient([*tensors, *reads.values.values()], flatten(result), gradient)
        return result

    return wrapper


def _call_backward(
    name: str, backward: Callable[..., Any], upstream: list[Tensor], variables: list[Any]
) -> tuple[Any, Any]:
    parameters = inspect.signature(backward).parameters
    if "upstream" in parameters and any(p.kind is p.VAR_POSITIONAL for p in parameters.values()):
        # Keras's portable spelling: backward(*args, upstream=None).
        backward = functools.partial(
            backward, upstream=upstream[0] if len(upstream) == 1 else upstream
        )
    if not variables:
        return backward(*upstream), []
    if "variables" not in parameters:
        raise GradientError(
            f"{name} reads the variables {[v.path for v in variables]}, so its custom gradient "
            "must take `variables=` and return (input_gradients, variable_gradients)"
        )
    both = backward(*upstream, variables=variables)
    if not isinstance(both, list | tuple) or len(both) != 2:
        raise GradientError(
            f"the custom gradient of {name} must return (input_gradients, variable_gradients)"
        )
    return both[0], both[1]
