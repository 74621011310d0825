"""Folds zero padding into a convolution, and a pointwise convolution into a depthwise one."""

import math
from typing import Any, NamedTuple

from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.graph.ir import Node
from layerkit.graph.passes.epilogues import PRODUCTS
from layerkit.graph.passes.fusion import Editor, rewrite
from layerkit.ops.nn.convolution_records import CONV
from layerkit.ops.nn.winograd import tiling
from layerkit.ops.numpy.slice_records import UNSLICE

_FUSED_CONV = PRODUCTS.fused[CONV]
_CACHED_BYTES = 2**20  # a smaller image between two convolutions is near enough as it is
_LEAST_CHANNELS = 16  # with fewer, the product has a kernel that sums in another order


@rewrite(CONV)
def _fold_padding(editor: Editor, node: Node) -> None:
    (padded, *weights), (window, *others) = node.inputs, node.attributes
    padding = editor.private_producer(padded, UNSLICE)
    if padding is None or window.padding != "valid" or max(window.size) == 1:
        return
    (x,), (starts, shape, steps) = padding.inputs, padding.attributes
    pads = [
        (start, whole - start - size) for start, whole, size in zip(starts, shape, x.spec.shape)
    ]
    if {*steps} != {1} or any(pads[0] + pads[-1]) or not x.spec.size:
        return
    folded, result = window._replace(padding=tuple(pads[1:-1])), node.outputs[0].spec.shape
    is_tiled = [bool(tiling(window, shape, result)), bool(tiling(folded, x.spec.shape, result))]
    if is_tiled[0] == is_tiled[1]:  # or the two would round differently
        editor.replace([padding, node], CONV, [x, *weights], (folded, *others), node.outputs)


class _Stage(NamedTuple):
    """One of two convolutions: its number of inputs, and its attributes."""

    inputs: int
    attributes: tuple[Any, ...]

    def result(self, specs: tuple[Spec, ...]) -> Spec:
        result: Spec = _FUSED_CONV.rule(*specs, **_FUSED_CONV.named(self.attributes))
        return result

    def kernel(self, specs: tuple[Spec, ...]) -> Kernel:
        assert _FUSED_CONV.kernel is not None
        return _FUSED_CONV.kernel(self.result(specs), *specs, **_FUSED_CONV.named(self.attributes))

    def __str__(self) -> str:
        return f"conv > {self.attributes[-1]}"


def _inputs_of_each(inputs: tuple[Spec, ...], first: _Stage) -> tuple[tuple[Spec, ...], ...]:
    own = inputs[: first.inputs]
    return own, (first.result(own), *inputs[first.inputs :])


def _kernel(_: Spec, *inputs: Spec, first: _Stage, second: _Stage) -> Kernel:
    product, kernel = (
        x.kernel(own) for x, own in zip((first, second), _inputs_of_each(inputs, first))
    )
    sizes = {"batch", "rows", "columns", "depth", "transpose_b"}
    params = {f"first_{name}": value for name, value in product.params.items() if name not in sizes}
    params.update(first_operands=first.inputs, first_channels=product.params["depth"])
    return Kernel("expanded_depthwise", kernel.dtype, **kernel.params, **params)


def _flops(result: Spec, *inputs: Spec, first: _Stage, second: _Stage) -> int:
    pixels = [math.prod(x.shape[:-1]) for x in (inputs[0], result)]
    return int(2 * (pixels[0] * inputs[1].size + pixels[1] * inputs[first.inputs].size))


_EXPANDED_DEPTHWISE = Op(
    "fused_expansion_and_depthwise",
    attributes=["first", "second"],
    rule=lambda *inputs, first, second: second.result(_inputs_of_each(inputs, first)[1]),
    kernel=_kernel,
    flops=_flops,
)


@rewrite(_FUSED_CONV)
def _fold_expansion(editor: Editor, node: Node) -> None:
    wide, is_finished = node.inputs[0], node.attributes[-1].activation is not None
    if not (
        is_finished
        and wide.spec.ndim == 4
        and wide.spec.nbytes >= _CACHED_BYTES * wide.spec.shape[0] > 0
    ):
        return
    maker = editor.private_producer(wide, _FUSED_CONV)
    if maker is None or maker.attributes[-1].has_addend or wide.spec.shape[-1] < _LEAST_CHANNELS:
        return
    stages = tuple(_Stage(len(each.inputs), each.attributes) for each in (maker, node))
    names = [
        stage.kernel(tuple(each.input_specs)).name for stage, each in zip(stages, (maker, node))
    ]
    if names == ["matmul", "sliding_depthwise"]:
        inputs = [*maker.inputs, *node.inputs[1:]]
        editor.replace([maker, node], _EXPANDED_DEPTHWISE, inputs, stages, node.outputs)
