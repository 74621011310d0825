"""`compile`, and the steps that subclasses may override."""

import functools
import inspect
from typing import Any

from layerkit import ops, optimizers
from layerkit.core.context import depends_on, isolated
from layerkit.core.conversion import as_float
from layerkit.core.errors import ArgumentError, StateError, warn
from layerkit.core.serialization import UnknownObjectError, deserialize, resolve, serialize
from layerkit.core.tape import GradientTape
from layerkit.core.trackable import Trackable, remembered, walk
from layerkit.core.validation import one_of, whole_number
from layerkit.core.variable import Variable
from layerkit.data.packing import unpack_x_y_sample_weight
from layerkit.layers.state import LayerState
from layerkit.losses.loss import function_name
from layerkit.metrics import Mean, Metric
from layerkit.training.class_weights import weights_by_class
from layerkit.training.data_adapters.columns import rows_of
from layerkit.training.data_adapters.shuffling import Shuffling
from layerkit.training.objective import (
    CompiledLoss,
    CompiledMetrics,
    look_up,
    mean_of,
)
from layerkit.training.outputs import Outputs
from layerkit.training.steps import AfterText, CompiledSteps, check_loss


class Compiled:
    """What one call of `compile` set up."""

    def __init__(self, model: "Compilable", arguments: dict[str, Any]) -> None:
        self.arguments = arguments
        self.resumed: dict[str, Any] = {}  # by key, the totals of metrics that are yet to be made
        self.loss = CompiledLoss(arguments["loss"], arguments["loss_weights"], self.resumed)
        self.tracker = Mean(name="loss")
        plain, weighted = arguments["metrics"], arguments["weighted_metrics"]
        self.metrics: CompiledMetrics | None = None
        if plain or weighted:
            self.metrics = CompiledMetrics(plain, weighted, self.loss, model._layer_names())
        self.unknown: dict[str, tuple[Any, str]] = {}  # entries of a config, and why they failed
        # Layers stand in for the weights that they have yet to make.
        self.frozen = [
            node
            for node, _, _ in walk(model)
            if isinstance(node, Variable) or (isinstance(node, LayerState) and not node.built)
            if node is not model and not node.trainable
        ]
        self.was_trainable = model.trainable
        self.noticed = self.warned_of_loss = False


def _own_metrics(model: Any) -> list[Metric]:
    """Those of the model and its layers. A model within it keeps its own to itself."""
    nodes = list(walk(model, lambda node: not isinstance(node, Metric)))
    owners = {id(model): model}
    for node, parent, _ in nodes[1:]:
        owners[id(node)] = node if isinstance(node, LayerState) else owners[id(parent)]
    found = [(node, owners[id(node)]) for node, _, _ in nodes if isinstance(node, Metric)]
    inner = [metric for metric, owner in found if not isinstance(owner, Compilable)]
    return [metric for metric, owner in found if owner is model] + inner


@functools.lru_cache(maxsize=64)
def _takes_training(function: Any) -> bool:
    parameters = inspect.signature(function).parameters
    return "training" in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _stored(given: Any) -> Any:
    """A callable with no config is stored by its name, for `custom_objects` to supply."""
    if isinstance(given, dict) and "class_name" not in given:
        return {key: _stored(item) for key, item in given.items()}
    if isinstance(given, list | tuple):
        return [_stored(item) for item in given]
    if isinstance(given, type):
        given = given()
    is_opaque = callable(given) and not (inspect.isroutine(given) or hasattr(given, "get_config"))
    return function_name(given) if is_opaque else serialize(given)


class Compilable(Trackable):
    """The half of `Trainer` that says what one step does."""

    _untracked = frozenset({"_compiled", "_steps", "run_eagerly", "steps_per_execution"})
    optimizer: Any = None
    loss: Any = None
    run_eagerly = False
    steps_per_execution = 1
    jit_compile: Any = "auto"
    _compiled: Any = None
    _steps: CompiledSteps | None = None
    _shuffling: Shuffling | None = None
    # From the layer that this is mixed into:
    __call__: Any
    _call_after_text: Any
    built: Any
    losses: Any
    name: Any
    trainable: Any
    trainable_weights: Any
    weights: Any

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool = False,
        steps_per_execution: int = 1,
        jit_compile: Any = "auto",
        auto_scale_loss: bool = True,
    ) -> None:
        """Sets what `fit` minimises, how, and what it reports.

        Args:
            optimizer: An optimizer or its name.
            loss: A loss, its name, or `function(y_true, y_pred)`. With several outputs, one for
                all, a list, or a dict by output name.
            loss_weights: What each output's loss is multiplied by, as a list or a dict.
            metrics: A list of metrics, names and functions, or one such list for each output.
                "accuracy" takes the form that suits the targets and the loss.
            weighted_metrics: The same, for metrics that get the sample or class weights.
            run_eagerly: Whether every step runs its Python code, as a debugger needs.
            steps_per_execution: How many steps pass between calls of batch hooks.
            jit_compile, auto_scale_loss: Accepted for Keras scripts. They concern XLA and mixed
                precision, of which layerkit has neither.
        """
        optimizer = resolve(optimizer, "optimizers")
        if optimizer is not None and not isinstance(optimizer, optimizers.Optimizer):
            raise ArgumentError(f"expected an optimizer or its name, got {optimizer!r:.80}")
        options = {
            "run_eagerly": bool(run_eagerly),
            "steps_per_execution": whole_number("steps_per_execution", steps_per_execution),
            "jit_compile": one_of("jit_compile", jit_compile, ("auto", True, False, None)),
        }
        objective = {"loss": loss, "loss_weights": loss_weights, "metrics": metrics}
        with isolated():
            self._compiled = Compiled(self, {**objective, "weighted_metrics": weighted_metrics})
        self.optimizer, self.loss, self._shuffling, self._steps = optimizer, loss, Shuffling(), None
        for name, value in options.items():
            setattr(self, name, value)

    @property
    def compiled(self) -> bool:
        """Whether `compile` has been called."""
        return self._compiled is not None

    def get_compile_config(self) -> dict[str, Any]:
        """The arguments of `compile` as a config, or an empty dict."""
        if self._compiled is None:
            return {}
        names = ("run_eagerly", "steps_per_execution", "jit_compile")
        config = _stored({"optimizer": self.optimizer, **self._compiled.arguments})
        config.update({name: entry for name, (entry, _) in self._compiled.unknown.items()})
        return {**config, **{name: getattr(self, name) for name in names}}

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Calls `compile`. If a loss or a metric is unknown, the model can still predict."""
        if type(self).compile is not Compilable.compile:
            warn(f"{type(self).__name__} has a compile() of its own: call it before training")
            return
        arguments, unknown = {}, {}
        for name in list(inspect.signature(Compilable.compile).parameters)[1:]:
            if name in config:
                family = {"optimizer": "optimizers", "loss": "losses"}.get(name, "metrics")
                try:
                    arguments[name] = deserialize(config[name], family)
                    if name == "optimizer":
                        arguments[name] = resolve(arguments[name], family)
                    elif name in ("loss", "metrics", "weighted_metrics"):
                        look_up(arguments[name], family)
                except UnknownObjectError as error:
                    arguments[name], unknown[name] = None, (config[name], str(error))
        self.compile(**arguments)
        self._compiled.unknown = unknown
        if self.optimizer is not None and self.built:
            self.optimizer.build(self.trainable_weights)

    def _require_compiled(self, method: str) -> None:
        if self._compiled is None:
            raise StateError(f"call compile() on the model {self.name!r} before {method}()")
        for name, (_, reason) in self._compiled.unknown.items():
            if name != "optimizer" or method in ("fit", "train_on_batch"):
                raise UnknownObjectError(
                    f"{method}() needs the {name} that the model was saved with: {reason} "
                    "Or call compile() again."
                )

    def _compiled_steps(self) -> CompiledSteps:
        if self._steps is None:
            self._steps = CompiledSteps()
        return self._steps

    def _layer_names(self) -> Any:
        return getattr(self, "output_names", None)

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not vars(Compilable)[method]

    @property
    def metrics(self) -> list[Metric]:
        """The loss's tracker, each output's, `compile`'s metrics as one, then the layers' own."""
        depends_on(self)
        own, compiled = remembered(self, _own_metrics), self._compiled
        if compiled is None:
            return list(own)
        given = [] if compiled.metrics is None else [compiled.metrics]
        inside = {id(each) for group in given for each in group.metrics}
        own = [metric for metric in own if id(metric) not in inside]
        return [compiled.tracker, *compiled.loss.trackers, *given, *own]

    @property
    def metrics_names(self) -> list[str]:
        """The names of what `evaluate` gives, once a batch has been run."""
        return list(self._metrics_by_key())

    @property
    def metrics_variables(self) -> list[Variable]:
        """The variables of all the metrics."""
        return [variable for metric in self.metrics for variable in metric.variables]

    def _metrics_by_key(self) -> dict[str, Metric]:
        found: dict[str, Metric] = {}
        for metric in self.metrics:
            is_group = isinstance(metric, CompiledMetrics)
            found.update(metric.by_key if is_group else {metric.name: metric})  # type: ignore[attr-defined]
        return found

    def _flat_metrics(self) -> list[Metric]:
        groups = [m.metrics if isinstance(m, CompiledMetrics) else [m] for m in self.metrics]
        return [metric for group in groups for metric in group]

    def reset_metrics(self) -> None:
        """Resets every metric."""
        for metric in self.metrics:
            metric.reset_state()
        if self._compiled is not None:
            self._compiled.resumed.clear()

    def get_metrics_result(self) -> dict[str, Any]:
        """Each metric's result by its name. A result that is a dict adds its own keys."""
        waiting = [(metric.name, metric.result()) for metric in reversed(self.metrics)]
        results = {}
        while waiting:
            name, result = waiting.pop()
            if isinstance(result, dict):
                waiting += reversed(result.items())
            else:
                results[name] = result
        return results

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Any:
        """The loss given to `compile`, plus the layers' `losses`. Subclasses may override it."""
        terms = [ops.sum(loss) if loss.ndim else loss for loss in map(as_float, self.losses)]
        if self._compiled is not None and self._compiled.arguments["loss"] is not None:
            value = self._compiled.loss(Outputs(y_pred, self._layer_names), y, sample_weight)
            terms = terms if value is None else [value, *terms]
        if not terms:
            raise StateError("there is no loss: pass one to compile(), or use add_loss in a layer")
        return functools.reduce(ops.add, terms)

    def compute_metrics(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> dict[str, Any]:
        """Updates `compile`'s metrics, and gives every metric's result."""
        self._update_metrics(y, y_pred, sample_weight)
        return self.get_metrics_result()

    def train_step(self, data: Any) -> dict[str, Any]:
        """Trains on one batch, and gives the logs. Subclasses may override it."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        return self.compute_metrics(x, y, *self._learn(x, y, sample_weight))

    def test_step(self, data: Any) -> dict[str, Any]:
        """Evaluates one batch, and gives the logs. Subclasses may override it."""
        x, y, sample_weight = unpack_x_y_sample_weight(data)
        return self.compute_metrics(x, y, self._score(x, y, sample_weight), sample_weight)

    def predict_step(self, data: Any) -> Any:
        """Gives the outputs for one batch. Subclasses may override it."""
        return self._forward(unpack_x_y_sample_weight(data)[0], training=False)

    def _forward(self, x: Any, training: bool) -> Any:
        if type(x) is AfterText:
            return self._call_after_text(x.tensors, training)
        return self(x, training=training)

    def _update_metrics(self, y: Any, y_pred: Any, sample_weight: Any) -> None:
        if self._compiled is not None and self._compiled.metrics is not None:
            self._compiled.metrics.update_state(y, y_pred, sample_weight)

    def _measure(self, x: Any, y: Any, y_pred: Any, sample_weight: Any) -> Any:
        """`compute_metrics`, less the results if nobody has a say in them."""
        if self._overrides("compute_metrics"):
            return self.compute_metrics(x, y, y_pred, sample_weight)
        self._update_metrics(y, y_pred, sample_weight)
        return ()

    def _loss_of(self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool) -> Any:
        method = self.compute_loss
        extra = (
            {"training": training} if _takes_training(getattr(method, "__func__", method)) else {}
        )
        loss = method(x, y, y_pred, sample_weight, **extra)
        if loss is None:
            raise ArgumentError("compute_loss must return the loss, got None")
        return as_float(loss)

    def _score(self, x: Any, y: Any, sample_weight: Any) -> Any:
        y_pred = self._forward(x, training=False)
        loss = self._loss_of(x, y, y_pred, sample_weight, training=False)
        self._compiled.tracker.update_state(mean_of(loss), sample_weight=rows_of(x))
        return y_pred

    def _learn(
        self, x: Any, y: Any, sample_weight: Any, class_weights: Any = None, guarded: bool = False
    ) -> tuple[Any, Any]:
        """One update of the weights. Gives the outputs and the sample weights that were used."""
        if self.optimizer is None:
            raise StateError("training needs an optimizer: pass one to compile()")
        thawed = [] if not self.built or self.trainable_weights else self._trainable_at_compile()
        with GradientTape() as tape:
            tape.watch(thawed)
            y_pred = self._forward(x, training=True)
            if class_weights is not None:
                sample_weight = weights_by_class(self, class_weights, y, y_pred)
            loss = self._loss_of(x, y, y_pred, sample_weight, training=True)
            for weight in thawed:  # `losses` has no penalties for frozen weights
                if weight.regularizer is not None and not weight.trainable:
                    loss = ops.add(loss, weight.regularizer(weight))
        mean = mean_of(loss)
        if guarded:
            check_loss(mean)
        self._compiled.tracker.update_state(mean, sample_weight=rows_of(x))
        if weights := self.trainable_weights or thawed:
            self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        else:
            self._notice("the model has no trainable weights, so training changes nothing")
        return y_pred, sample_weight

    def _trainable_at_compile(self) -> list[Variable]:
        """The classic GAN recipe freezes a compiled discriminator, and goes on training it."""
        compiled = self._compiled
        frozen = {id(w) for node in compiled.frozen for w in getattr(node, "weights", [node])}
        weights = [w for w in self.weights if w._made_trainable and id(w) not in frozen]
        if not (weights and compiled.was_trainable):
            return []
        self._notice(
            f"all of {self.name!r} was frozen after compile(), so it trains the weights that were "
            "trainable then. Call compile() again to keep them frozen."
        )
        return weights

    def _notice(self, message: str) -> None:
        if not self._compiled.noticed:
            self._compiled.noticed = True
            warn(message)
