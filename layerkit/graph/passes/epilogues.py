"""Folds batch normalization, a residual sum and an activation into the product before them.

The steps run in the order of core_c/kernels/support/epilogue.h, so only a later one can be added.
"""

from typing import Any, NamedTuple

from layerkit.core.registry import Kernel, Op, block_function
from layerkit.core.spec import Spec
from layerkit.graph.ir import Node, Value
from layerkit.graph.passes.fusion import Editor, rewrite
from layerkit.ops.nn.activations import CEILINGS, SELF_GATED
from layerkit.ops.nn.convolution_records import CONV, CONV_TRANSPOSE
from layerkit.ops.nn.normalization import BATCH_NORM_INFERENCE
from layerkit.ops.numpy.arithmetic import ADD
from layerkit.ops.numpy.fused_activations import SIGMOID
from layerkit.ops.numpy.matrix_product import MATMUL
from layerkit.ops.numpy.trigonometry import TANH

ACTIVATIONS = (*CEILINGS, *SELF_GATED, SIGMOID, TANH)


class Epilogue(NamedTuple):
    """What follows an op. The norm's four vectors and the addend follow the op's own inputs."""

    epsilon: float | None = None
    has_addend: bool = False
    activation: Op | None = None

    @property
    def inputs(self) -> int:
        return 4 * (self.epsilon is not None) + self.has_addend

    def params(self, dtype: str) -> dict[str, Any]:
        params: dict[str, Any] = {"has_addend": self.has_addend}
        if self.epsilon is not None:
            params.update(has_norm=True, epsilon=self.epsilon)
        if self.activation in CEILINGS:
            params["ceiling"] = CEILINGS[self.activation]
        elif self.activation is not None:
            params["activation"] = block_function(self.activation.name, dtype)
        return params

    def __str__(self) -> str:
        steps = ["batch_norm"] * (self.epsilon is not None) + ["add"] * self.has_addend
        return " > ".join([*steps, self.activation.name] if self.activation else steps)


def with_epilogue(op: Op) -> Op:
    def own(inputs: tuple[Spec, ...], epilogue: Epilogue) -> tuple[Spec, ...]:
        return inputs[: len(inputs) - epilogue.inputs]

    def rule(*inputs: Spec, epilogue: Epilogue, **attributes: Any) -> Any:
        return op.rule(*own(inputs, epilogue), **attributes)

    def kernel(output: Any, *inputs: Spec, epilogue: Epilogue, **attributes: Any) -> Kernel:
        assert op.kernel is not None
        plain = op.kernel(output, *own(inputs, epilogue), **attributes)
        plain.params.update(epilogue.params(plain.dtype))
        return plain

    attributes = [*op.attributes, "epilogue"]
    return Op(f"fused_{op.name}", attributes=attributes, rule=rule, kernel=kernel, flops=op.flops)


class Fusable:
    """Some ops, each with its fused form, and the rules that add to their epilogues."""

    def __init__(self, *ops: Op) -> None:
        self.fused = {op: with_epilogue(op) for op in ops}
        rewrite(ADD)(self._fold_sum)
        rewrite(*ACTIVATIONS)(self.fold_activation)

    def open_maker(self, editor: Editor, value: Value) -> tuple[Node, Epilogue] | None:
        """The node whose first output is `value` and its epilogue, if more can follow that."""
        node = editor.private_producer(value, *self.fused, *self.fused.values())
        if node is None or value is not node.outputs[0]:
            return None
        options = node.op.named(node.attributes)
        epilogue = options.get("epilogue", Epilogue())
        # A product with a transposed `a` may cut its sum into parts, but not with an epilogue.
        is_closed = options.get("transpose_a") or options.get("activation") not in (None, "relu")
        return None if is_closed or epilogue.activation else (node, epilogue)

    def extend(
        self, editor: Editor, maker: Node, last: Node, inputs: list[Value], epilogue: Epilogue
    ) -> bool:
        op = self.fused.get(maker.op, maker.op)
        attributes = (*maker.attributes[: len(op.attributes) - 1], epilogue)
        outputs = [*last.outputs, *maker.outputs[1:]]
        return editor.replace([maker, last], op, [*maker.inputs, *inputs], attributes, outputs)

    def _fold_sum(self, editor: Editor, node: Node) -> None:
        for result, addend in (node.inputs, node.inputs[::-1]):
            found = addend.spec.shape == result.spec.shape and self.open_maker(editor, result)
            if found and not found[1].has_addend:
                if self.extend(
                    editor, found[0], node, [addend], found[1]._replace(has_addend=True)
                ):
                    return

    def fold_activation(self, editor: Editor, node: Node) -> None:
        if found := self.open_maker(editor, node.inputs[0]):
            self.extend(editor, found[0], node, [], found[1]._replace(activation=node.op))


PRODUCTS = Fusable(MATMUL, CONV, CONV_TRANSPOSE)


@rewrite(BATCH_NORM_INFERENCE)
def _fold_norm(editor: Editor, node: Node) -> None:
    x, *vectors = node.inputs
    if (found := PRODUCTS.open_maker(editor, x)) and found[1] == Epilogue():
        PRODUCTS.extend(editor, found[0], node, vectors, Epilogue(*node.attributes))
