"""The record for ops that work element by element, which a graph may fuse into one chain."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from layerkit.core.conversion import as_float, as_tensor, promote
from layerkit.core.dim import Shape, is_known, public_shape
from layerkit.core.dispatch import apply
from layerkit.core.dtypes import COMPLEX, ITEM_BYTES
from layerkit.core.errors import DTypeError, ShapeError
from layerkit.core.operators import op_table
from layerkit.core.registry import Kernel, Op, Step, block_function
from layerkit.core.spec import Spec
from layerkit.core.tensor import Tensor
from layerkit.ops.numpy.shapes import sum_to
from layerkit.ops.numpy.strides import MAX_RANK, contiguous_strides, merge_axes


class Link(NamedTuple):
    """One function of a chain. Slots are numbered: inputs, then outputs, then temporaries."""

    function: str
    dtype: str
    result: int
    arguments: tuple[int, ...]
    nanoseconds: float


def broadcast_shapes(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    result = []
    for sizes in zip(*[(1,) * (rank - len(shape)) + shape for shape in shapes]):
        wide = [size for size in sizes if size != 1]
        known = set(filter(is_known, wide))
        if len(known) > 1:
            listed = " and ".join(str(public_shape(shape)) for shape in shapes)
            raise ShapeError(f"shapes {listed} do not broadcast: sizes must be equal or 1")
        result.append(known.pop() if known else wide[0] if wide else 1)
    return tuple(result)


def chain_kernel(inputs: Sequence[Spec], outputs: Sequence[Spec], links: Sequence[Link]) -> Kernel:
    shape, views = outputs[0].shape, []
    for spec in inputs:
        strides = [
            step * (size != 1) for step, size in zip(contiguous_strides(spec.shape), spec.shape)
        ]
        views.append([0] * (len(shape) - spec.ndim) + strides)
    sizes, views = merge_axes(shape, views)
    table = []
    for spec, strides in zip(inputs, views):
        table += [ITEM_BYTES[spec.dtype], *strides, *[0] * (MAX_RANK - len(strides) + 1)]
    table += [ITEM_BYTES[spec.dtype] for spec in outputs]
    for link in links:
        table += [block_function(link.function, link.dtype), link.result, *(link.arguments * 3)[:3]]
    return Kernel(
        "elementwise",
        "any",
        count=math.prod(shape),
        rank=len(sizes),
        shape=sizes,
        inputs=len(inputs),
        outputs=len(outputs),
        temporaries=max(link.result for link in links) + 1 - len(inputs) - len(outputs),
        steps=len(links),
        nanoseconds_per_element=sum(link.nanoseconds for link in links),
        table=table,
    )


class Elementwise(Op):
    """An op whose kernel is the C block function of the same name, with broadcasting.

    Args:
        partials: For each input, None or `partial(upstream, output, *inputs)`, which gives that
            input's gradient in the output's shape.
        gives: The output's dtype, if not the inputs'.
        nanoseconds: A rough time per element, from which the team's size follows.
    """

    # Whether it has a complex derivative, whose conjugate a complex gradient is multiplied by.
    is_analytic = True

    def __init__(
        self,
        name: str,
        *partials: Callable[..., Any] | None,
        gives: str | None = None,
        nanoseconds: float = 0.1,
        attributes: Sequence[str] = (),
    ) -> None:
        self.partials, self.gives, self.nanoseconds = partials, gives, nanoseconds
        gradient = self._gradient if any(partials) else None
        super().__init__(
            name, attributes=attributes, rule=self._rule, kernel=self._kernel, gradient=gradient
        )

    def link(
        self, output: Spec, inputs: Sequence[Spec], result: int, arguments: Sequence[int]
    ) -> Link:
        return Link(self.name, inputs[-1].dtype, result, tuple(arguments), self.nanoseconds)

    def _rule(self, *inputs: Spec) -> Spec:
        dtype = inputs[-1].dtype
        if any(spec.dtype != dtype for spec in inputs):
            raise DTypeError(f"expected inputs of one dtype, got {list(inputs)}")
        block_function(self.name, dtype)
        return Spec(broadcast_shapes(*[spec.shape for spec in inputs]), self.gives or dtype)

    def _kernel(self, output: Spec, *inputs: Spec, **_: Any) -> Kernel:
        return chain_kernel(
            inputs, [output], [self.link(output, inputs, len(inputs), range(len(inputs)))]
        )

    def _gradient(self, step: Step, upstream: Tensor) -> list[Any]:
        values = (step.output, *step.inputs)
        if upstream._spec.dtype == COMPLEX and self.is_analytic:
            values = tuple(map(op_table.conjugate, values))
        return [
            sum_to(partial(upstream, *values), x._spec.shape) if needed and partial else None
            for x, partial, needed in zip(step.inputs, self.partials, step.needed)
        ]


def unary(op: Op, x: Any) -> Tensor:
    return apply(op, (x if type(x) is Tensor else as_tensor(x),))


def unary_float(op: Op, x: Any) -> Tensor:
    x = x if type(x) is Tensor else as_tensor(x)
    return apply(op, (x if x._spec.has_gradient else as_float(x),))


def binary(op: Op, x1: Any, x2: Any, floating: bool = False) -> Tensor:
    if type(x1) is Tensor and type(x2) is Tensor and x1._spec.dtype == x2._spec.dtype:
        if not floating or x1._spec.is_float:
            return apply(op, (x1, x2))
    return apply(op, tuple(promote(x1, x2, floating=floating)))
