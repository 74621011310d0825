"""Folds transposes, biases and ReLU gradients into products and convolutions."""

from layerkit.core.registry import Op
from layerkit.graph.ir import Node, Value
from layerkit.graph.passes.fusion import Editor, rewrite
from layerkit.ops.nn.convolution_records import CONV, CONV_TRANSPOSE
from layerkit.ops.numpy.arithmetic import ADD
from layerkit.ops.numpy.fused_activations import RELU_GRADIENT
from layerkit.ops.numpy.matrix_product import GATED_MATMUL, MATMUL
from layerkit.ops.numpy.shapes import TRANSPOSE


def _open_product(editor: Editor, value: Value, *convolutions: Op) -> Node | None:
    """The product that makes `value`, if more can be added to its end.

    One with a transposed `a` may cut its sum into parts, but only if nothing is fused into it.
    """
    node = editor.private_producer(value, MATMUL, *convolutions)
    options = node.op.named(node.attributes) if node else {}
    return None if options.get("transpose_a") or options.get("activation") else node


@rewrite(MATMUL)
def _fold_transpose(editor: Editor, node: Node) -> None:
    a, b, *bias = node.inputs
    transpose, rank = editor.private_producer(b, TRANSPOSE), b.spec.ndim
    if a.spec.shape[-2] <= 2:
        return  # against a transposed `b`, so few rows are summed in another order
    if transpose and transpose.attributes[0] == (*range(rank - 2), rank - 1, rank - 2):
        transpose_a, transpose_b, activation = node.attributes
        attributes = (transpose_a, not transpose_b, activation)
        editor.replace(
            [transpose, node], MATMUL, [a, *transpose.inputs, *bias], attributes, node.outputs
        )


@rewrite(ADD)
def _fold_bias(editor: Editor, node: Node) -> None:
    for result, bias in (node.inputs, node.inputs[::-1]):
        product = _open_product(editor, result, CONV, CONV_TRANSPOSE)
        if product and len(product.inputs) == 2 and bias.spec.shape == result.spec.shape[-1:]:
            inputs = [*product.inputs, bias]
            editor.replace([product, node], product.op, inputs, product.attributes, node.outputs)
            return


@rewrite(RELU_GRADIENT)
def _fold_relu_gradient(editor: Editor, node: Node) -> None:
    upstream, gate = node.inputs
    product = _open_product(editor, upstream)
    if product and len(product.inputs) == 2 and gate.spec.shape == upstream.spec.shape:
        inputs = [*product.inputs, gate]
        editor.replace([product, node], GATED_MATMUL, inputs, product.attributes[:2], node.outputs)
