"""Folds residual sums and ReLUs into batch and layer normalization."""

from typing import Any

from layerkit.core.registry import Kernel, Op
from layerkit.core.spec import Spec
from layerkit.graph.ir import Node, Value
from layerkit.graph.passes.fusion import Editor, rewrite
from layerkit.ops.nn import normalization as plain
from layerkit.ops.numpy.arithmetic import ADD
from layerkit.ops.numpy.fused_activations import RELU


def _with_ending(op: Op, plain_inputs: int) -> Op:
    """`op`, followed by the addition of a last input if there is one, and then perhaps a ReLU."""

    def kernel(_: Any, *inputs: Spec, **params: Any) -> Kernel:
        has_residual = len(inputs) > plain_inputs
        return plain.batch_norm_kernel(op.name, inputs[0], has_residual=has_residual, **params)

    name = f"fused_{op.name}"
    return Op(name, attributes=["epsilon", "relu"], rule=op.rule, kernel=kernel, flops=op.flops)


_FUSED = {
    plain.BATCH_NORM: _with_ending(plain.BATCH_NORM, 3),
    plain.BATCH_NORM_INFERENCE: _with_ending(plain.BATCH_NORM_INFERENCE, 5),
}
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


def _normalizer(editor: Editor, value: Value, *ops: Op) -> Node | None:
    node = editor.private_producer(value, *ops)
    return node if node and value is node.outputs[0] else None


@rewrite(ADD)
def _fold_residual(editor: Editor, node: Node) -> None:
    for result, residual in (node.inputs, node.inputs[::-1]):
        norm = _normalizer(editor, result, *_FUSED)
        if norm and residual.spec.shape == result.spec.shape:
            inputs, outputs = [*norm.inputs, residual], [*node.outputs, *norm.outputs[1:]]
            attributes = (*norm.attributes, False)
            if editor.replace([norm, node], _FUSED[norm.op], inputs, attributes, outputs):
                return


@rewrite(RELU)
def _fold_relu(editor: Editor, node: Node) -> None:
    if norm := _normalizer(editor, node.inputs[0], *_FUSED, *_FUSED.values()):
        op, outputs = _FUSED.get(norm.op, norm.op), [*node.outputs, *norm.outputs[1:]]
        editor.replace([norm, node], op, norm.inputs, (norm.attributes[0], True), outputs)


@rewrite(plain.LAYER_NORM)
def _fold_sum(editor: Editor, node: Node) -> None:
    x, *weights = node.inputs
    addition = editor.producer(x, ADD)
    if addition and x not in weights and all(y.spec.shape == x.spec.shape for y in addition.inputs):
        first, second = addition.inputs
        inputs, outputs = [first, *weights, second], [*node.outputs, x]
        editor.replace([node, addition], _LAYER_NORM_OF_SUM, inputs, node.attributes, outputs)
