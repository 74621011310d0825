"""Folds residual sums and activations into batch and layer normalization, and their gradients."""

from typing import Any

from layerkit.core.registry import Kernel, Op, block_function
from layerkit.core.spec import Spec
from layerkit.graph.ir import Node
from layerkit.graph.passes.epilogues import Fusable
from layerkit.graph.passes.fusion import Editor, rewrite
from layerkit.ops.nn import normalization as plain
from layerkit.ops.nn.activations import RELU6, RELU6_GRADIENT, SELF_GATED
from layerkit.ops.numpy.arithmetic import ADD
from layerkit.ops.numpy.fused_activations import RELU, RELU_GRADIENT

_NORMS = Fusable(plain.BATCH_NORM, plain.BATCH_NORM_INFERENCE)
# A rectifier's gradient is given its result, and comes out the same from its input.
_RECTIFIERS: dict[Op, Op] = {RELU_GRADIENT: RELU, RELU6_GRADIENT: RELU6}


def _gradient_kernel(_: Any, g: Spec, *__: Spec, epsilon: float, slope: Op) -> Kernel:
    function = block_function(slope.name, g.dtype)
    return plain.batch_norm_kernel("batch_norm_gradient", g, epsilon=epsilon, activation=function)


# An activation's gradient and then the norm's. Its last input is beta, with which it works the
# activation's input out again. That is cheaper than keeping it.
_GRADIENT_THROUGH_ACTIVATION = Op(
    "fused_batch_norm_gradient",
    attributes=["epsilon", "slope"],
    rule=lambda *inputs, epsilon, slope: plain.BATCH_NORM_GRADIENT.rule(*inputs, epsilon=epsilon),
    kernel=_gradient_kernel,
    flops=plain.BATCH_NORM_GRADIENT.flops,
)
# Normalizes the sum of its first and last inputs, and gives that sum as a last output.
_LAYER_NORM_OF_SUM = Op(
    "fused_layer_norm",
    attributes=plain.LAYER_NORM.attributes,
    rule=plain.layer_norm_rule,
    kernel=lambda _, x, *__, **params: plain.layer_norm_kernel(
        "layer_norm", x, has_residual=True, **params
    ),
    flops=plain.LAYER_NORM.flops,
)


@rewrite(plain.BATCH_NORM_GRADIENT)
def _fold_activation_gradient(editor: Editor, node: Node) -> None:
    upstream, x, gamma, mean, variance = node.inputs
    slope = editor.private_producer(upstream, *_RECTIFIERS, *SELF_GATED.values())
    norm = editor.producer(mean, plain.BATCH_NORM, _NORMS.fused[plain.BATCH_NORM])
    if not (slope and norm and slope.inputs[1] is norm.outputs[0] and len(norm.inputs) == 3):
        return
    epilogue = norm.op.named(norm.attributes).get("epilogue")
    if (epilogue and epilogue.activation) is not _RECTIFIERS.get(slope.op):
        return
    if norm.inputs[:2] == [x, gamma] and slope.inputs[0].spec.shape == x.spec.shape:
        inputs = [slope.inputs[0], x, gamma, mean, variance, norm.inputs[2]]
        attributes = (*node.attributes, slope.op)
        editor.replace(
            [slope, node], _GRADIENT_THROUGH_ACTIVATION, inputs, attributes, node.outputs
        )
        for user in editor.consumers(norm.outputs[0]):  # which may now be the only one
            if user.op in SELF_GATED:
                _NORMS.fold_activation(editor, user)


@rewrite(plain.LAYER_NORM)
def _fold_sum(editor: Editor, node: Node) -> None:
    x, *weights = node.inputs
    addition = editor.producer(x, ADD)
    if addition and x not in weights and all(y.spec.shape == x.spec.shape for y in addition.inputs):
        first, second = addition.inputs
        inputs, outputs = [first, *weights, second], [*node.outputs, x]
        editor.replace([node, addition], _LAYER_NORM_OF_SUM, inputs, node.attributes, outputs)
