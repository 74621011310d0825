"""Records a graph while the code runs eagerly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from layerkit.core.context import context, observed_by
from layerkit.core.errors import user_line
from layerkit.core.functions import rules_for
from layerkit.core.plan import as_tuple
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.trackable import Trackable
from layerkit.core.tree import flatten, map_nest
from layerkit.core.variable import Variable
from layerkit.graph import signature
from layerkit.graph.guard import Guard
from layerkit.graph.ir import HOST, READ, Graph, Node, Site, Value
from layerkit.graph.sites import LayerTracker
from layerkit.graph.undo import Undo

# Results that cannot hide a tensor, and so can be handed out again as they are.
_PLAIN = (type(None), bool, int, float, str, bytes, np.generic, Trackable)


class Recorder(LayerTracker):
    """Gives each tensor that it sees made an `_origin` of (token, value, whether it can vary)."""

    def __init__(self, undo: Undo | None) -> None:
        super().__init__()
        self._undo = undo
        self.nodes: list[Node] = []
        self.owners: dict[int, Trackable] = {}
        self.refusal: str | None = None  # why the recording cannot stand for the code
        self.in_host_code = False
        self._token = object()
        self._constants: dict[Tensor, Value] = {}

    def refuse(self, reason: str) -> None:
        self.refusal = self.refusal or f"{reason} at {user_line()}"

    def declare(self, tensor: Tensor, varies: bool = True) -> Value:
        value = Value(tensor._spec)
        tensor._origin = (self._token, value, varies)
        return value

    def _origin(self, tensor: Any) -> tuple[object, Value, bool] | None:
        origin = getattr(tensor, "_origin", None)
        return origin if origin is not None and origin[0] is self._token else None

    def varies(self, tensor: Any) -> bool:
        origin = self._origin(tensor)
        return origin is not None and origin[2]

    def value_of(self, tensor: Tensor) -> Value:
        if origin := self._origin(tensor):
            return origin[1]
        if tensor not in self._constants:
            self._constants[tensor] = Value(tensor._spec, signature.alias(tensor))
        return self._constants[tensor]

    def observe(
        self, op: Any, inputs: tuple[Any, ...], attributes: tuple[Any, ...], result: Any
    ) -> None:
        if self.in_host_code:
            if any(map(self.varies, inputs)):
                self._refuse_capture()
            return
        variables = [x for x in inputs if isinstance(x, Variable)]
        if variables and self._undo is not None:
            self._undo.after_use(variables, op.writes)
        values = [self.value_of(x) for x in inputs[len(variables) :]]
        varies = bool(variables) or op is HOST or any(map(self.varies, inputs))
        outputs = [self.declare(output, varies) for output in as_tuple(result)]
        site = Site(self.layer_of(result), user_line())
        self.nodes.append(Node(op, variables, values, attributes, outputs, site))

    def observe_read(self, variable: Any, value: Any) -> None:
        self.depends_on(variable)
        self.observe(READ, (variable,), (), value)

    def before_write(self, operands: tuple[Any, ...]) -> None:
        if self._undo is not None:
            self._undo.before_write([x for x in operands if isinstance(x, Variable)])

    def observe_value_read(self, tensor: Tensor) -> None:
        if self.varies(tensor):
            self._refuse_capture() if self.in_host_code else self.refuse(
                "it reads a tensor's value"
            )

    def _refuse_capture(self) -> None:
        self.refuse("a py_function uses a tensor that is not among its inputs")

    def observe_call(self, layer: Any, serial: int) -> None:
        self.depends_on(layer)

    def observe_added_losses(self, layer: Any) -> None:
        pass

    def depends_on(self, owner: Any) -> None:
        if isinstance(owner, Trackable) and not self.in_host_code:
            self.owners[id(owner)] = owner


class Recording:
    """One eager call of `function(*arguments)`, and the graph that it traced.

    `tensors` are those that `signature.split` found in the arguments. The graph is None if it
    cannot stand for the code, and then `refusal` says why.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Any,
        tensors: list[Tensor],
        undo: Undo | None = None,
    ) -> None:
        recorder = Recorder(undo)
        tensors = [signature.alias(tensor) for tensor in tensors]
        inputs = [recorder.declare(tensor) for tensor in tensors]
        for leaf in flatten(arguments):
            recorder.depends_on(leaf)
        context.recorder = recorder
        try:
            with observed_by(recorder):
                result = map_nest(_densify, function(*signature.refill(arguments, iter(tensors))))
        finally:
            context.recorder = None
        for leaf in flatten(result):
            if type(leaf) is not Tensor and not isinstance(leaf, _PLAIN):
                recorder.refuse(f"it returns a {type(leaf).__name__}, not a nest of tensors,")

        self._result = result
        self.refusal, self.guard = recorder.refusal, Guard(recorder.owners.values())
        self.graph: Graph | None = None
        if self.refusal is None:
            outputs: list[Tensor] = []
            self.result_key = signature.split(result, outputs)
            self.template = signature.template_of(result)
            self.graph = Graph(inputs, recorder.nodes, map(recorder.value_of, outputs))

    def take_result(self) -> Any:
        result, self._result = self._result, None
        return result


def _densify(leaf: Any) -> Any:
    lazy = (
        isinstance(leaf, TensorLike) and not isinstance(leaf, Variable) and rules_for(leaf) is None
    )
    return leaf._as_tensor() if lazy else leaf
