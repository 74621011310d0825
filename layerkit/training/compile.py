"""`compile`, and the loss and the metrics that it sets up."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any

from layerkit import ops
from layerkit.core.context import depends_on, isolated
from layerkit.core.conversion import as_float
from layerkit.core.errors import ArgumentError, StateError, warn
from layerkit.core.pickling import Picklable, is_built_in
from layerkit.core.serialization import UnknownObjectError, deserialize, resolve, serialize
from layerkit.core.tracebacks import with_short_traceback
from layerkit.core.trackable import remembered, walk
from layerkit.core.tree import convert_sequences, flatten, map_nest
from layerkit.core.validation import one_of, refuse, whole_number
from layerkit.core.variable import Variable
from layerkit.layers.base.base_layer import BaseLayer, sublayers
from layerkit.layers.base.layer import Layer
from layerkit.losses.loss import function_name
from layerkit.metrics.metric import Metric, metrics_by_key
from layerkit.metrics.reduction import Mean
from layerkit.optimizers.optimizer import Optimizer, refuse_other_model
from layerkit.training.compiled_loss import CompiledLoss
from layerkit.training.compiled_metrics import CompiledMetrics
from layerkit.training.data_adapters.shuffling import Shuffling
from layerkit.training.outputs import Outputs
from layerkit.training.targets import is_config, look_up


class Compiled(Picklable):
    """What one call of `compile` set up."""

    frozen_layers: Sequence[BaseLayer] = ()

    def __init__(self, model: "Compilable", arguments: dict[str, Any]) -> None:
        self.arguments = arguments
        self.resumed: dict[str, Any] = {}  # by key, the totals of metrics that are yet to be made
        self.loss = CompiledLoss(arguments["loss"], arguments["loss_weights"], self.resumed)
        self.tracker = Mean(name="loss")
        plain, weighted = arguments["metrics"], arguments["weighted_metrics"]
        self.metrics: CompiledMetrics | None = None
        if plain or weighted:
            self.metrics = CompiledMetrics(plain, weighted, self.loss, output_names_of(model))
        self.unknown: dict[str, tuple[Any, str]] = {}  # entries of a config, and why they failed
        # Layers stand in for the weights that they have yet to make.
        self.frozen = [
            node
            for node, _, _ in walk(model)
            if isinstance(node, Variable) or (isinstance(node, BaseLayer) and not node.built)
            if node is not model and not node.trainable
        ]
        self.frozen_layers = [layer for layer in sublayers(model) if not layer.trainable]
        self.was_trainable = model.trainable
        self.noticed = self.warned_of_loss = False


def _own_metrics(model: "Compilable") -> list[Metric]:
    """Those of the model and its layers. A model within it keeps its own to itself."""
    nodes = list(walk(model, lambda node: not isinstance(node, Metric)))
    owners: dict[int, BaseLayer] = {id(model): model}
    for node, parent, _ in nodes[1:]:
        owners[id(node)] = node if isinstance(node, BaseLayer) else owners[id(parent)]
    found = [(node, owners[id(node)]) for node, _, _ in nodes if isinstance(node, Metric)]
    inner = [metric for metric, owner in found if not isinstance(owner, Compilable)]
    return [metric for metric, owner in found if owner is model] + inner


def _stored(given: Any) -> Any:
    """A callable with no config is stored by its name, for `custom_objects` to supply."""
    if isinstance(given, type):
        given = given()
    is_opaque = callable(given) and not (inspect.isroutine(given) or hasattr(given, "get_config"))
    return function_name(given) if is_opaque else serialize(given)


def _with_loss_scaling(optimizer: Optimizer) -> Optimizer:
    from layerkit.optimizers.loss_scale_optimizer import LossScaleOptimizer

    if isinstance(optimizer, LossScaleOptimizer):
        return optimizer
    return LossScaleOptimizer(optimizer, name="loss_scale_optimizer", is_automatic=True)


class Compilable(Layer):
    """A layer with a loss and metrics."""

    _lk_untracked = frozenset({"_lk_compiled", "run_eagerly", "steps_per_execution"})
    _lk_labels = {"_lk_shuffling": "_shuffling"}
    _lk_compiled: Compiled | None = None
    _lk_shuffling: Shuffling | None = None
    optimizer: Any = None
    loss: Any = None
    run_eagerly = False
    steps_per_execution = 1
    jit_compile: Any = "auto"

    @with_short_traceback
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
        *,
        sample_weight_mode: Any = None,
        target_tensors: Any = None,
        experimental_run_tf_function: bool = True,
        experimental_steps_per_execution: int | None = None,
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
            jit_compile: Keras's hint about speed. Steps are compiled whatever it says, and it is
                `layerkit.device` that chooses XLA for them.
            auto_scale_loss: Whether the optimizer is put in a LossScaleOptimizer if the model's
                dtype policy is "mixed_float16".
            sample_weight_mode: Keras 2's None or "temporal". The weights' shape already says which.
            target_tensors: Keras 2's, and refused unless it is None.
            experimental_run_tf_function: Keras 2's hint about speed.
            experimental_steps_per_execution: Keras 2's name for `steps_per_execution`.

        Example:
            ```python
            import layerkit as keras

            model = keras.Sequential([keras.layers.Dense(10)])
            model.compile(
                optimizer=keras.optimizers.Adam(1e-3),
                loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
                metrics=["accuracy"],
            )
            ```
        """
        if metrics is None and any(
            isinstance(x, str) or callable(x) for x in flatten(loss_weights)
        ):
            metrics, loss_weights = loss_weights, None  # Keras 2 took them in this place
        for mode in flatten(sample_weight_mode):
            one_of("sample_weight_mode", mode, (None, "temporal", "samplewise"))
        refuse("target_tensors", target_tensors is not None, "pass the targets to fit()")
        steps_per_execution = experimental_steps_per_execution or steps_per_execution
        steps_per_execution = 1 if steps_per_execution in (None, "auto") else steps_per_execution
        optimizer = resolve(optimizer, "optimizers")
        if optimizer is not None and not isinstance(optimizer, Optimizer):
            raise ArgumentError(f"expected an optimizer or its name, got {optimizer!r:.80}")
        if optimizer is not None and optimizer.built:
            refuse_other_model(optimizer, self.weights, self.name)
        if optimizer is not None and auto_scale_loss and self.dtype_policy.name == "mixed_float16":
            optimizer = _with_loss_scaling(optimizer)
        steps_per_execution = whole_number("steps_per_execution", steps_per_execution)
        jit_compile = one_of("jit_compile", jit_compile, ("auto", True, False, None))
        objective = {"loss": loss, "loss_weights": loss_weights, "metrics": metrics}
        with isolated():
            self._lk_compiled = Compiled(self, {**objective, "weighted_metrics": weighted_metrics})
        self.optimizer, self.loss, self._lk_shuffling = optimizer, loss, Shuffling()
        self.run_eagerly, self.steps_per_execution = bool(run_eagerly), steps_per_execution
        self.jit_compile = jit_compile

    @property
    def compiled(self) -> bool:
        """Whether `compile` has been called."""
        return self._lk_compiled is not None

    def get_compile_config(self) -> dict[str, Any]:
        """The arguments of `compile` as a config, or an empty dict."""
        if self._lk_compiled is None:
            return {}
        given = {"optimizer": self.optimizer, **self._lk_compiled.arguments}
        config = map_nest(_stored, convert_sequences(given, list, is_config), is_leaf=is_config)
        config.update({name: entry for name, (entry, _) in self._lk_compiled.unknown.items()})
        return {
            **config,
            "run_eagerly": self.run_eagerly,
            "steps_per_execution": self.steps_per_execution,
            "jit_compile": self.jit_compile,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Calls `compile`. If a loss or a metric is unknown, the model can still predict.

        Args:
            config: What `get_compile_config` gave.
        """
        if not is_built_in(type(self).compile):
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
        self.compile(**{**arguments, "auto_scale_loss": False})  # the config has any wrapper
        compiled_of(self).unknown = unknown
        if self.optimizer is not None and self.built:
            self.optimizer.build(self.trainable_weights)

    @property
    def metrics(self) -> list[Metric]:
        """The loss's tracker, each output's, `compile`'s metrics as one, then the layers' own."""
        depends_on(self)
        own, compiled = remembered(self, _own_metrics), self._lk_compiled
        if compiled is None:
            return list(own)
        given = [] if compiled.metrics is None else [compiled.metrics]
        inside = {id(each) for group in given for each in group.metrics}
        own = [metric for metric in own if id(metric) not in inside]
        return [compiled.tracker, *compiled.loss.trackers, *given, *own]

    @property
    def metrics_names(self) -> list[str]:
        """The names of what `evaluate` gives, once a batch has been run."""
        return list(metrics_by_key(self.metrics))

    @property
    def metrics_variables(self) -> list[Variable]:
        """The variables of all the metrics."""
        return [variable for metric in self.metrics for variable in metric.variables]

    def reset_metrics(self) -> None:
        """Resets every metric."""
        for metric in self.metrics:
            metric.reset_state()
        if self._lk_compiled is not None:
            self._lk_compiled.resumed.clear()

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
        """The loss given to `compile`, plus the layers' `losses`. Subclasses may override it.

        Args:
            x: One batch of inputs.
            y: Its targets.
            y_pred: The model's outputs for it.
            sample_weight: Its weights, or None.
            training: Whether this is a training step. Like `x`, it is there for a subclass to use.

        Returns:
            A scalar tensor.
        """
        terms = [ops.sum(loss) if loss.ndim else loss for loss in map(as_float, self.losses)]
        if self._lk_compiled is not None and self._lk_compiled.arguments["loss"] is not None:
            value = self._lk_compiled.loss(outputs_of(self, y_pred), y, sample_weight)
            terms = terms if value is None else [value, *terms]
        if not terms:
            raise StateError("there is no loss: pass one to compile(), or use add_loss in a layer")
        return functools.reduce(ops.add, terms)

    def stateless_compute_loss(
        self,
        trainable_variables: Sequence[Any],
        non_trainable_variables: Sequence[Any],
        metrics_variables: Sequence[Any],
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> tuple[Any, tuple[list[Any], ...]]:
        """`compute_loss` with other values for the model's variables, which stay as they are.

        Args:
            trainable_variables: A value for each of the model's.
            non_trainable_variables: A value for each of the model's.
            metrics_variables: A value for each of the model's.
            x: One batch of inputs.
            y: Its targets.
            y_pred: The outputs for it, as from `stateless_call`.
            sample_weight: Its weights, or None.
            training: Whether this is a training step.

        Returns:
            The loss, and a tuple of the three lists' new values.
        """
        from layerkit.graph.stateless import standing_in, values_of

        with standing_in(
            trainable_variables=(self.trainable_variables, trainable_variables),
            non_trainable_variables=(self.non_trainable_variables, non_trainable_variables),
            metrics_variables=(self.metrics_variables, metrics_variables),
        ):
            loss = self.compute_loss(
                x=x, y=y, y_pred=y_pred, sample_weight=sample_weight, training=training
            )
            state = self.trainable_variables, self.non_trainable_variables, self.metrics_variables
            return loss, values_of(state)

    def compute_metrics(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None
    ) -> dict[str, Any]:
        """Updates `compile`'s metrics, and gives every metric's result in a dict.

        Args:
            x: One batch of inputs.
            y: Its targets.
            y_pred: The model's outputs for it.
            sample_weight: Its weights, or None.
        """
        update_metrics(self, y, y_pred, sample_weight)
        return self.get_metrics_result()


def compiled_of(model: Compilable) -> Compiled:
    if model._lk_compiled is None:
        raise StateError(f"call compile() on the model {model.name!r} first")
    return model._lk_compiled


def require_compiled(model: Compilable, method: str) -> None:
    if model._lk_compiled is None:
        raise StateError(f"call compile() on the model {model.name!r} before {method}()")
    for name, (_, reason) in model._lk_compiled.unknown.items():
        if name != "optimizer" or method in ("fit", "train_on_batch"):
            raise UnknownObjectError(
                f"{method}() needs the {name} that the model was saved with: {reason} "
                "Or call compile() again."
            )


def output_names_of(model: Compilable) -> Sequence[str] | None:
    """A model with symbolic outputs has them, and a subclass may set them."""
    return getattr(model, "output_names", None)


def outputs_of(model: Compilable, y_pred: Any) -> Outputs:
    return Outputs(y_pred, lambda: output_names_of(model))


def flat_metrics(model: Compilable) -> list[Metric]:
    return [part for metric in model.metrics for part in metric._lk_by_key().values()]


def update_metrics(model: Compilable, y: Any, y_pred: Any, sample_weight: Any) -> None:
    if model._lk_compiled is not None and model._lk_compiled.metrics is not None:
        model._lk_compiled.metrics.update_state(y, y_pred, sample_weight)
