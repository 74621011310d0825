"""Ops that users write in NumPy, or in anything else that Python can call."""

from collections.abc import Callable
from typing import Any

from layerkit.core.context import context, depends_on
from layerkit.core.conversion import as_tensor
from layerkit.core.custom_gradient import attach_gradient, checked_gradients
from layerkit.core.dtypes import standardize_dtype
from layerkit.core.errors import ArgumentError, GradientError, ShapeError, UnsupportedError
from layerkit.core.functions import publish
from layerkit.core.registry import Step
from layerkit.core.spec import Spec
from layerkit.core.symbolic import SymbolicTensor, redirect_to_graph
from layerkit.core.tensor import Tensor
from layerkit.core.validation import as_sizes, check_shape
from layerkit.graph.py_function import py_function
from layerkit.ops.numpy.shapes import stop_gradient

Function = Callable[..., Any]


class _UserOp:
    def __init__(
        self, name: str, function: Function, shape_rule: Function, gradient: Function | None
    ) -> None:
        self.name, self.function, self.shape_rule, self.gradient = (
            name,
            function,
            shape_rule,
            gradient,
        )

    def specs(self, inputs: list[Tensor], options: dict[str, Any]) -> tuple[list[Spec], bool]:
        """The outputs' specs, and whether the op gives a tuple of them."""
        given = self.shape_rule(*[x._spec for x in inputs], **options)
        pairs = given if isinstance(given, list) else [given]
        if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
            raise ArgumentError(
                f"the shape rule of {self.name} must give (shape, dtype) or a list of such "
                f"pairs, got {given!r}"
            )
        specs = [
            Spec(check_shape(as_sizes(shape)), standardize_dtype(dtype)) for shape, dtype in pairs
        ]
        return specs, pairs is given

    def compute(
        self, specs: list[Spec], several: bool, options: Any, *inputs: Tensor
    ) -> list[Tensor]:
        results = self.function(*[x._view() for x in inputs], **options)
        results = list(results) if several else [results]
        outputs = [as_tensor(y, spec.dtype) for y, spec in zip(results, specs)]
        if len(results) != len(specs) or any(y.shape != s.shape for y, s in zip(outputs, specs)):
            raise ShapeError(
                f"the shape rule of {self.name} promised {specs}, but it gave "
                f"{[as_tensor(y)._spec for y in results]}"
            )
        return outputs

    def run(self, *args: Any, **options: Any) -> Any:
        depends_on(self)
        inputs = [as_tensor(x) for x in args]
        specs, several = self.specs(inputs, options)
        if context.symbolic or SymbolicTensor in map(type, inputs):
            outputs = self._stand_ins(specs)
            return tuple(outputs) if several else outputs[0]

        def backward(step: Step, upstream: list[Tensor]) -> list[Any]:
            if self.gradient is None:
                raise GradientError(
                    f"the op {self.name} was registered with no gradient. Give it one, or "
                    "pass its inputs through ops.stop_gradient."
                )
            ends = (tuple(upstream), step.output) if several else (upstream[0], step.output[0])
            found = self.gradient(*ends, *step.inputs, **options)
            return checked_gradients(self.name, found, step.inputs)

        # Recordings tell one piece of host code from another by its `func`, and show its name.
        def compute(*tensors: Tensor) -> list[Tensor]:
            return self.compute(specs, several, options, *tensors)

        vars(compute).update(func=self.function)
        compute.__name__ = self.name
        outputs = py_function(compute, [stop_gradient(x) for x in inputs])
        outputs = [stop_gradient(y) for y in outputs]
        attach_gradient(inputs, outputs, backward)
        return tuple(outputs) if several else outputs[0]

    def _stand_ins(self, specs: list[Spec]) -> list[Any]:
        if not context.symbolic:
            raise redirect_to_graph(self.name)
        if context.observers:
            raise UnsupportedError(f"the op {self.name} is Python code, and cannot be exported")
        return [SymbolicTensor(spec.shape, spec.dtype) for spec in specs]


def register_op(
    name: str, compute: Function, shape_rule: Function, gradient: Function | None = None
) -> Function:
    """Makes a function on tensors that works eagerly, between an Input and a Model, and in graphs.

    Its positional arguments are its inputs, and its keyword arguments are options, which are
    passed on to all three functions.

    Args:
        name: What errors and saved models call it. Register it again before loading such a model.
        compute: `compute(*arrays)` takes read-only NumPy arrays, and gives one or a tuple of them.
        shape_rule: `shape_rule(*inputs)` takes objects with a `shape` and a `dtype`, and gives
            (shape, dtype), or a list of such pairs. Unknown sizes allow +, -, * and //.
        gradient: `gradient(upstream, output, *inputs)` gives a gradient or None for each input,
            computed with ops.
    """
    if not (isinstance(name, str) and name.isidentifier()):
        raise ArgumentError(f"an op's name must be a Python identifier, got {name!r}")
    if not all(map(callable, (compute, shape_rule, gradient or compute))):
        raise ArgumentError(f"the op {name} needs functions as compute, shape_rule and gradient")
    function = publish(f"user.{name}", _UserOp(name, compute, shape_rule, gradient).run, __name__)
    function.__doc__ = compute.__doc__
    return function
