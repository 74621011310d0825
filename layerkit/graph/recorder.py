"""Records a graph while the code runs eagerly."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from layerkit.core.added_losses import RecordedCalls, next_serial
from layerkit.core.context import context, observed_by
from layerkit.core.errors import user_line
from layerkit.core.functions import rules_for
from layerkit.core.plan import as_tuple
from layerkit.core.tensor import Tensor, TensorLike
from layerkit.core.trackable import Trackable
from layerkit.core.tree import flatten, map_nest
from layerkit.core.variable import Variable
from layerkit.graph import signature
from layerkit.graph.ir import HOST, READ, Graph, Node, Site, Value
from layerkit.graph.repeatable.admission import Admission, NotRepeatableError
from layerkit.graph.repeatable.guard import Guard
from layerkit.graph.repeatable.tracing import Trace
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
        # Held weakly, so that what the call made for its own use is gone by its end.
        self.in_use: dict[int, weakref.ref[Any]] = {}
        self.questions: dict[tuple[int, Any], tuple[weakref.ref[Any], Any]] = {}
        self.calls: dict[int, tuple[weakref.ref[Any], int]] = {}  # of layers, with the last serial
        self._first_serial = next_serial()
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
        if not self.in_host_code:
            self.in_use[id(layer)] = reference = weakref.ref(layer)
            self.calls[id(layer)] = reference, serial

    def observe_added_losses(self, layer: Any) -> None:
        if self.in_host_code or self.calls.get(id(layer), (None, 0))[1] < self._first_serial:
            self.refuse("it shares added losses with a call that is not its own")

    def observe_question(self, root: Trackable, question: Any) -> None:
        if not self.in_host_code:
            self.questions[id(root), question] = weakref.ref(root), question

    def depends_on(self, owner: Any) -> None:
        if type(owner).__weakrefoffset__ and not self.in_host_code:
            self.in_use[id(owner)] = weakref.ref(owner)


class Recording:
    """One eager call of `function(*arguments)`, and the graph that it traced.

    Attributes:
        graph: None if it does not hold all that the call computed.
        guard: None if the graph cannot be shown to stand for later calls too.
        refusal: Why either is None.
        code: The ids of the user's code that ran.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: Any,
        tensors: list[Tensor],
        undo: Undo | None = None,
    ) -> None:
        """`tensors` are those that `signature.split` found in the arguments."""
        recorder = Recorder(undo)
        trace = Trace(lambda: recorder.in_host_code)
        tensors = [signature.alias(tensor) for tensor in tensors]
        inputs = [recorder.declare(tensor) for tensor in tensors]
        given = signature.Arguments(arguments, tensors)
        context.recorder = recorder
        try:
            with observed_by(recorder), given, trace.running():
                result = map_nest(_densify, function(*given.nest))
        finally:
            context.recorder = None
        for leaf in flatten(result):
            if type(leaf) is not Tensor and not isinstance(leaf, _PLAIN):
                recorder.refuse(f"it returns a {type(leaf).__name__}, not a nest of tensors,")
        if given.were_edited:
            recorder.refuse("it edits a list or a dict among its arguments")

        self._result, self.refusal = result, recorder.refusal
        self.graph: Graph | None = None
        self.guard: Guard | None = None
        self.code: set[int] = set()
        if self.refusal is None:
            outputs: list[Tensor] = []
            self.result_key = signature.split(result, outputs)
            self.template = signature.template_of(result)
            self.calls = RecordedCalls(_alive(recorder.calls.values()), outputs)
            self.graph = Graph(inputs, recorder.nodes, map(recorder.value_of, outputs))
            self._admit(Admission(trace, self.graph), [function, *flatten(given.nest)], recorder)

    def _admit(self, admission: Admission, roots: list[Any], recorder: Recorder) -> None:
        in_use = [
            each for reference in recorder.in_use.values() if (each := reference()) is not None
        ]
        try:
            self.guard = admission.admit(roots, in_use, _alive(recorder.questions.values()))
            self.code = admission.examined
        except NotRepeatableError as error:
            self.refusal = str(error)
        except Exception as error:  # the call itself has succeeded, whatever its objects are
            self.refusal = f"its Python state cannot be examined ({error!r})"
        finally:
            admission.close()

    def take_result(self) -> Any:
        result, self._result = self._result, None
        return result


def _alive(pairs: Iterable[tuple["weakref.ref[Any]", Any]]) -> list[tuple[Any, Any]]:
    return [(each, other) for reference, other in pairs if (each := reference()) is not None]


def _densify(leaf: Any) -> Any:
    lazy = (
        isinstance(leaf, TensorLike) and not isinstance(leaf, Variable) and rules_for(leaf) is None
    )
    return leaf._as_tensor() if lazy else leaf
